#!/usr/bin/python3
"""Times the page on 100,000 distinct stacks, beside pprof's flame graph in the same browser."""

import json
import pathlib
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request

from harness import HOTWALK, REPO, print_table, spread

STACKS = 100_000
FUNCTIONS = 20_000
ROUNDS = 3


def write_profile(path):
    """Each stack branches off an earlier one, as in a large program. They are about 30 deep."""
    choose = random.Random(1)
    stacks = [("main",)]
    seen = set(stacks)
    while len(stacks) < STACKS:
        earlier = choose.choice(stacks)
        stack = earlier[:max(1, len(earlier) - choose.randrange(4))] + tuple(
            f"module_{n % 97}::function_{n}"
            for n in choose.choices(range(FUNCTIONS), k=choose.randrange(2, 7)))
        if stack not in seen:
            seen.add(stack)
            stacks.append(stack)
    path.write_text("".join(f"{';'.join(s)} {choose.randrange(1, 20)}\n" for s in stacks))


def save_pprof_page(profile, path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    pprof = subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [pprof, "-no_browser", "-symbolize=none", f"-http={address}", profile]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    return path.write_bytes(direct.open(f"http://{address}/ui/flamegraph").read())
                except urllib.error.URLError as error:
                    if not isinstance(error.reason, ConnectionRefusedError):
                        raise
                    time.sleep(0.1)
            raise RuntimeError("pprof ended without serving its page")
        finally:
            server.terminate()


def time_page(path):
    command = ["node", REPO / "tests" / "browser" / "measure.js", path]
    return json.loads(subprocess.check_output(command))


def main():
    subprocess.run([REPO / "tests" / "setup" / "npm"], check=True, stdout=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        folded, stored, ours, theirs = (
            pathlib.Path(name, file) for file in ("in.folded", "in.pb.gz", "a.html", "b.html"))
        write_profile(folded)
        subprocess.run([HOTWALK, "report", folded, "-o", ours, "-o", stored], check=True)
        save_pprof_page(stored, theirs)
        runs = [time_page(ours) for _ in range(ROUNDS)]
        peer_runs = [time_page(theirs)]
        sizes = [[path.stat().st_size / 1e6] for path in (ours, theirs)]

    def row(title, values, peer=None, digits=0):
        if not peer:
            return [title, spread(values, digits), "", ""]
        ratio = statistics.median(values) / statistics.median(peer)
        return [title, spread(values, digits), spread(peer, digits), f"{ratio:.2f}"]

    print_table(["100,000 stacks", "hotwalk", "pprof's flame graph", "Ratio"], [
        row("File, MB", *sizes, digits=1),
        row("Open and draw, ms", *([run["draw"] for run in side] for side in (runs, peer_runs))),
        row("Zoom in or out, ms", [ms for run in runs for ms in run["zoom"]]),
        row("Invert, ms", [run["invert"] for run in runs]),
        row("Search, ms", [run["search"] for run in runs]),
    ])


if __name__ == "__main__":
    main()
