#!/usr/bin/python3
"""Heap mode beside heaptrack and memray: planted leaks, and the slowdown of the programs."""

import collections
import dataclasses
import glob
import os
import pathlib
import re
import subprocess
import tempfile

from harness import HOTWALK, REPO, measure, print_table, spread

ROUNDS = int(os.environ.get("ROUNDS", 10))
LIBRARY = REPO / "build/libhotwalk.so"
SOURCES = REPO / "tests/workloads/heap"
PYTHON = REPO / "build/pythons/3.12/bin/python3"
MEMRAY = os.environ.get("MEMRAY", str(REPO / "build/bench/memray"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}


@dataclasses.dataclass
class Program:
    """It leaks in the function `remember` if given `leak`. A second argument repeats its work."""

    name: str
    command: list
    build: list = None

    def peer(self):
        if self.build:
            return ["heaptrack", "-o", "peer", *self.command]
        return ["env", f"PYTHONPATH={MEMRAY}", PYTHON, "-m", "memray", "run", "-q", "-f",
                "--trace-python-allocators", "-o", "peer.bin", *self.command[1:]]


PROGRAMS = [
    Program("C: expat", ["./feed"],
            ["gcc", "-O2", "-g", "-o", "feed", SOURCES / "feed.c", "-lexpat"]),
    Program("C++: regex and map", ["./logs"],
            ["g++", "-O2", "-g", "-o", "logs", SOURCES / "logs.cc"]),
    Program("Rust: collections", ["./words"], ["rustc", "-O", "-g", SOURCES / "words.rs"]),
    Program("Python: json, sqlite3, logging", [PYTHON, SOURCES / "orders.py"]),
]


def output_of(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True,
                          **options).stdout


def sum_by_blame(folded):
    """Bytes by whether their stack is the leak's."""
    sums = collections.Counter()
    for line in folded.splitlines():
        stack, _, count = line.rpartition(" ")
        sums[bool(re.search(r"\bremember\b", stack))] += int(count)
    return sums


def hotwalk_finds(program, argument):
    return sum_by_blame(output_of(HOTWALK, "record", "--mode", "heap", "--no-inline",
                                  "-f", "folded", "--", *program.command, argument))


def peer_finds(program):
    subprocess.run([*program.peer(), "leak"], **QUIET)
    if program.build:
        output_of("heaptrack_print", "--flamegraph-cost-type", "leaked", "-F", "peer.folded",
                  *glob.glob("peer.zst") + glob.glob("peer.gz"))
        return sum_by_blame(pathlib.Path("peer.folded").read_text())[True]
    return int(output_of(PYTHON, "-c", """
import memray
records = memray.FileReader("peer.bin").get_leaked_allocation_records()
print(sum(r.size for r in records if any(f[0] == "remember" for f in r.stack_trace())))
""", env={"PYTHONPATH": MEMRAY}))


def leaks():
    rows = []
    for program in PROGRAMS:
        truth = peer_finds(program)
        found = [hotwalk_finds(program, "leak") for _ in range(ROUNDS)]
        rows.append([program.name, f"{truth / 1e6:.2f}",
                     spread([sums[True] / truth for sums in found]),
                     spread([sums[False] for sums in found], scale=1e-6),
                     hotwalk_finds(program, "none")[True]])
    print_table(["Program", "Peer's MB", "hotwalk's, as a ratio", "Other live MB",
                 "Blamed without the leak"], rows)


def beside_plain(program, way, repeats=1):
    """A CPU's speed wanders, so both run at once on one CPU, and meet the same speeds."""
    timed = ["taskset", "-c", "0", "bash", "-c",
             'TIMEFORMAT="%3U %3S"; { time "${@:2}" >/dev/null 2>&1; } 2>"$1"', "-"]
    prefix, command = way
    wait_for_start = ["sh", "-c", 'echo >start; exec "$@"', "-"]
    wait_for_other = ["sh", "-c", 'read -r line <start; exec "$@"', "-"]
    arguments = ["none", str(repeats)]
    with subprocess.Popen([*wait_for_other, *timed, "plain", *program.command, *arguments]):
        subprocess.run([*prefix, *wait_for_start, *timed, "other", *command, *arguments], **QUIET)
    plain, other = (sum(map(float, pathlib.Path(name).read_text().split()))
                    for name in ("plain", "other"))
    return other / plain


def slowdowns():
    os.mkfifo("start")
    rows = []
    for program in PROGRAMS:
        idle = [], ["env", f"LD_PRELOAD={LIBRARY}", *program.command]
        recorded = ([HOTWALK, "record", "--mode", "heap", "--no-inline", "-o", "out.pb.gz", "--"],
                    program.command)
        ours = [spread([beside_plain(program, way, repeats) for _ in range(ROUNDS)], 3)
                for way, repeats in ((idle, 1), (recorded, 1), (recorded, 10))]
        rows.append([program.name, *ours,
                     f"{beside_plain(program, ([], program.peer())):.1f}"])
    print_table(["CPU time, to a plain run", "Idle library", "Recorded",
                 "Recorded, ten times the work", "The peer"], rows)


def own_memory():
    rows = []
    for repeats in (1, 10):
        usage = measure([HOTWALK, "record", "--mode", "heap", "--no-inline", "-o", "out.pb.gz",
                         "--", "./feed", "none", repeats])
        rows.append([f"{usage.cpu:.1f}", f"{usage.peak_bytes / 2**20:.1f}"])
    print_table(["Seconds of CPU", "hotwalk's peak, MiB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for each in PROGRAMS:
            if each.build:
                subprocess.run(each.build, check=True)
        leaks()
        slowdowns()
        own_memory()
