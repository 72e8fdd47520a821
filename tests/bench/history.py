#!/usr/bin/python3
"""Times the server's page on a week of windows.

One hour is filled with copies of a recorded window, and the server indexes it. Every other hour
gets a copy of that index, and empty files for windows, which would show as gaps if they were read.
"""

import contextlib
import gzip
import json
import os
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
PROCESSES = 40
ROUNDS = 2
PPROF_TIME, PPROF_DURATION = 9, 10

# Each has a name of its own, and so is a series of its own. Together they ask for one core.
SERVICES = f"""
import ast, json, os, pathlib, pprint, time
text = pathlib.Path(json.decoder.__file__).read_text()
end = time.monotonic() + {2 * WINDOW_SECONDS + 1}
for number in range({PROCESSES}):
    if os.fork() == 0:
        pathlib.Path("/proc/self/comm").write_text(f"service{{number}}")
        while time.monotonic() < end:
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


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def read_varint(data, at):
    end = next(i for i in range(at, len(data)) if data[i] < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(data[at:end])), end


def spell(moment, pattern="%FT%TZ"):
    return time.strftime(pattern, time.gmtime(moment))


def window_path(folder, start):
    return folder / f"hotwalk-{spell(start, '%Y%m%dT%H%M%S')}.000Z-{WINDOW_SECONDS * 1000}ms.pb.gz"


def index_path(folder, hour):
    return folder / ".index" / spell(hour, "%Y%m%dT%HZ.gz")


def write_window(folder, original, start):
    """A field that comes again, here in a second gzip member, replaces the first."""
    times = b"".join(varint(number << 3) + varint(seconds * 10**9)
                     for number, seconds in ((PPROF_TIME, start), (PPROF_DURATION, WINDOW_SECONDS)))
    window_path(folder, start).write_bytes(original + gzip.compress(times))


def shift_index(index, seconds):
    """The format is that of src/serve/hour_index.c."""
    count, at = read_varint(index, index.index(b"\n") + 1)
    for _ in range(count):
        size, at = read_varint(index, at)
        at += size
    parts = [index[:at]]
    while at < len(index):
        for _ in ("from", "to"):
            moment, at = read_varint(index, at)
            parts.append(varint(moment + seconds * 10**9))
        start = at
        for _ in ("duration", "metrics", "size"):
            size, at = read_varint(index, at)
        at += size
        parts.append(index[start:at])
    return gzip.compress(b"".join(parts), 1)


def usage_of(address):
    text = get(address + "metrics").decode()
    return float(re.search(r"^process_cpu_seconds_total (\S+)", text, re.M)[1])


def peak_mb(server):
    status = pathlib.Path(f"/proc/{server.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1000


def timed(address, route):
    """The answer, and the milliseconds of CPU time that it cost the server."""
    before = usage_of(address)
    answer = get(address + route)
    return answer, 1000 * (usage_of(address) - before)


def record_window(folder):
    """Also returns the server's share of one core."""
    with serving(folder, sys.executable, "-c", SERVICES) as (server, address):
        time.sleep(WINDOW_SECONDS)
        before = usage_of(address)
        time.sleep(WINDOW_SECONDS)
        share = (usage_of(address) - before) / WINDOW_SECONDS
        server.wait()
    return sorted(folder.glob("hotwalk-*"))[1].read_bytes(), share


def fill_week(folder, original, full_hour):
    folder.mkdir()
    for start in range(full_hour, full_hour + 3600, WINDOW_SECONDS):
        write_window(folder, original, start)
    with serving(folder, "sleep", "infinity") as (_, address):
        while json.loads(get(address + "history"))["unread"] or not index_path(
                folder, full_hour).exists():
            time.sleep(1)
    index = gzip.decompress(index_path(folder, full_hour).read_bytes())
    empty = folder / "empty"
    empty.touch()
    present = int(time.time()) // 3600 * 3600
    for hour in set(range(present - DAYS * 86400, present, 3600)) - {full_hour}:
        index_path(folder, hour).write_bytes(shift_index(index, hour - full_hour))
        for start in range(hour, hour + 3600, WINDOW_SECONDS):
            os.link(empty, window_path(folder, start))
    return len(index)


def main():
    subprocess.run([REPO / "tests" / "setup" / "npm"], check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        original, recording_share = record_window(pathlib.Path(name, "recorded"))
        week, hour = pathlib.Path(name, "week"), (int(time.time()) // 3600 - 72) * 3600
        index_bytes = fill_week(week, original, hour)
        query = f"from={spell(hour)}&to={spell(hour + 3600)}"
        with serving(week, "sleep", "infinity") as (server, address):
            command = ["node", REPO / "tests" / "browser" / "measure_history.js", address]
            drawn = json.loads(subprocess.check_output([*command, *[query] * ROUNDS]))
            history, week_ms = timed(address, f"history?from={DAYS}d+ago")
            if json.loads(history)["missingMs"] > 2 * 3600_000:
                raise RuntimeError("windows were read that the index has")
            print_table([f"{DAYS} days of windows", "In the browser, ms", "The server's CPU, ms"], [
                ["The week's history", spread(drawn["weeks"], 0), f"{week_ms:.0f}"],
                ["An hour's graph", spread(drawn["hours"], 0),
                 f"{timed(address, 'flame?' + query)[1]:.0f}"],
            ])
            print(f"A window has {len(original)} bytes, and {index_bytes * WINDOW_SECONDS // 3600} "
                  f"in the index before compression. Peak memory was {peak_mb(server):.0f} MB. "
                  f"Recording took {100 * recording_share:.2f}% of one core.")


if __name__ == "__main__":
    main()
