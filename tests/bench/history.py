#!/usr/bin/python3
"""Times the server's page on a week of windows, which are copies of a few that were recorded."""

import contextlib
import datetime
import gzip
import json
import pathlib
import re
import subprocess
import sys
import tempfile
import time
import urllib.request

from harness import HOTWALK, REPO, print_table, spread

DAYS = 7
WINDOW_SECONDS = 10
RECORDED_WINDOWS = 3
PROCESSES = 40
PPROF_TIME, PPROF_DURATION = 9, 10

# Each has a name of its own, and so is a series of its own. Together they keep a core busy.
SERVICES = f"""
import ast, difflib, json, os, pathlib, pprint, time
text = pathlib.Path(difflib.__file__).read_text()[:20000].rpartition("\\n    def ")[0]
for number in range({PROCESSES}):
    if os.fork() == 0:
        pathlib.Path("/proc/self/comm").write_text(f"service{{number}}")
        for _ in range({(RECORDED_WINDOWS + 1) * WINDOW_SECONDS + 2}):
            start = time.process_time()
            while time.process_time() < start + 1 / {PROCESSES}:
                pprint.pformat(json.loads(json.dumps(ast.dump(ast.parse(text)).split(",")[:300])))
            time.sleep(1 - 1 / {PROCESSES})
        os._exit(0)
for _ in range({PROCESSES}):
    os.wait()
"""


@contextlib.contextmanager
def serving(folder, *command):
    options = ["--mode", "cpu,wall", "--listen", "127.0.0.1:0", "--dir", folder, "--max-size", "8G"]
    with subprocess.Popen([HOTWALK, "serve", *options, "--", *command], stderr=subprocess.PIPE,
                          text=True) as server:
        try:
            yield server, re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.terminate()


def get(address):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read()


def field(number, value):
    encoded = bytearray([number << 3])
    while value >= 128:
        encoded.append(value & 127 | 128)
        value >>= 7
    return bytes([*encoded, value])


def fill(folder, originals, end):
    """A field that comes again, here in a second gzip member, replaces the first."""
    for count in range(1, DAYS * 86400 // WINDOW_SECONDS + 1):
        start = end - count * WINDOW_SECONDS
        times = field(PPROF_TIME, start * 10**9) + field(PPROF_DURATION, WINDOW_SECONDS * 10**9)
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(start))
        path = folder / f"hotwalk-{stamp}.000Z-{WINDOW_SECONDS * 1000}ms.pb.gz"
        path.write_bytes(originals[count % len(originals)] + gzip.compress(times, 1))


def hour_before(moment):
    start, end = (datetime.datetime.fromtimestamp(moment - ago, datetime.timezone.utc)
                  for ago in (3600, 0))
    return f"from={start:%FT%TZ}&to={end:%FT%TZ}"


def usage_of(address):
    text = get(address + "metrics").decode()
    return float(re.search(r"^process_cpu_seconds_total (\S+)", text, re.M)[1])


def peak_mb(server):
    status = pathlib.Path(f"/proc/{server.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1000


def megabytes(paths):
    return sum(path.stat().st_size for path in paths) / 1e6


def main():
    subprocess.run([REPO / "tests" / "setup" / "npm"], check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        recorded, week = pathlib.Path(name, "recorded"), pathlib.Path(name, "week")
        with serving(recorded, sys.executable, "-c", SERVICES) as (server, address):
            time.sleep(WINDOW_SECONDS)
            before = usage_of(address)
            time.sleep(RECORDED_WINDOWS * WINDOW_SECONDS)
            recording_share = (usage_of(address) - before) / (RECORDED_WINDOWS * WINDOW_SECONDS)
            server.wait()
        originals = [path.read_bytes() for path in sorted(recorded.glob("hotwalk-*"))]
        week.mkdir()
        end = int(time.time())
        fill(week, originals[1:RECORDED_WINDOWS + 1], end)

        with serving(week, "sleep", "infinity") as (server, address):
            while json.loads(get(address + f"history?from={DAYS}d+ago&where=service=-"))["unread"]:
                time.sleep(30)
            indexing_seconds = usage_of(address)
        with serving(week, "sleep", "infinity") as (server, address):
            hours = [hour_before(end - day * 86400 - 1234) for day in (0, 3, 6)]
            command = ["node", REPO / "tests" / "browser" / "measure_history.js", address, *hours]
            drawn = json.loads(subprocess.check_output(command))
            print_table([f"{DAYS} days of windows", ""], [
                ["Windows, MB", f"{megabytes(week.glob('hotwalk-*')):.0f}"],
                ["Index, MB", f"{megabytes(week.glob('.index/*')):.1f}"],
                ["Indexing all of it, CPU seconds", f"{indexing_seconds:.0f}"],
                ["The week's history, ms", spread(drawn["weeks"], 0)],
                ["An hour's graph, ms", spread(drawn["hours"], 0)],
                ["Peak resident, MB", f"{peak_mb(server):.0f}"],
                ["Recording, % of one core", f"{100 * recording_share:.2f}"],
            ])


if __name__ == "__main__":
    main()
