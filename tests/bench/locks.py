#!/usr/bin/python3
"""Holds `blocking` against what programs measure themselves, and `gil=held` against py-spy."""

import collections
import os
import pathlib
import re
import shutil
import subprocess
import tempfile

from harness import HOTWALK, REPO, print_table, spread

ROUNDS = int(os.environ.get("ROUNDS", 10))
PYTHON = "/usr/bin/python3"
WORKLOADS = REPO / "tests" / "workloads"
PY_SPY = shutil.which("py-spy", path=f"{REPO}/build/bench/py-spy/bin:{os.environ['PATH']}")

# Threads of the standard library's work, of which zlib's and most of sqlite3's lets the GIL go.
MIXED = """
import difflib, inspect, json, sqlite3, threading, time, zlib
text = inspect.getsource(difflib)
def match():
    difflib.SequenceMatcher(None, text[:3000], text[1000:4000]).ratio()
def encode():
    json.dumps(text.split() * 3, indent=1)
def deflate():
    zlib.compress(text.encode() * 4, 9)
def query():
    sqlite3.connect(":memory:").execute("with recursive n(i) as (select 1 union all "
        "select i + 1 from n where i < 50000) select sum(i) from n").fetchall()
def repeat(step):
    while True:
        step()
        time.sleep(0.05 if step is encode else 0.005)
for step in match, encode, deflate, query:
    threading.Thread(target=repeat, args=[step]).start()
print(flush=True)
"""
STEPS = ("match", "encode", "deflate", "query")


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def shares(folded, names):
    """Of all the stacks, the percentage under each function."""
    sums = collections.Counter()
    for line in folded.splitlines():
        stack, _, count = line.rpartition(" ")
        for name in ("", *names):
            if not name or re.search(rf"(^|;){name}( |;|$)", stack):
                sums[name] += int(count)
    return {name: 100 * sums[name] / sums[""] for name in names}


def print_comparison(peer, rounds):
    """Each round is the peer's shares and ours."""
    print_table(["Function", f"{peer}, %", "hotwalk, %", "Difference, points"],
                [[f"`{name}`", spread([theirs[name] for theirs, _ in rounds], 1),
                  spread([ours[name] for _, ours in rounds], 1),
                  spread([ours[name] - theirs[name] for theirs, ours in rounds], 1)]
                 for name in rounds[0][0]])


def against_own_measure(*command):
    measured = output_of(HOTWALK, "record", "--mode", "wall", "--metric", "blocking",
                         "-o", "blocking.folded", "--", *command)
    names = [line.split()[0] for line in measured.splitlines()]
    return shares(measured, names), shares(pathlib.Path("blocking.folded").read_text(), names)


def cpu_ns_of_threads(pid):
    """In the order in which they were started."""
    tasks = sorted(pathlib.Path(f"/proc/{pid}/task").iterdir(), key=lambda task: int(task.name))
    return [int((task / "schedstat").read_text().split()[0]) for task in tasks]


def split_of_two(first, second, *others):
    return {STEPS[0]: 100 * first / (first + second)}


def against_py_spy():
    """The shares by py-spy and by hotwalk in the same seconds, and the threads' CPU times."""
    with subprocess.Popen([PYTHON, "-c", MIXED], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            before = cpu_ns_of_threads(process.pid)
            target = ["-d", "5", "-p", str(process.pid)]
            with subprocess.Popen([PY_SPY, "record", "--gil", "-r", "200", "-f", "raw",
                                   "-o", "spy", *target], stdout=subprocess.DEVNULL):
                ours = output_of(HOTWALK, "record", "-F", "499", "--where", "gil=held",
                                 "-f", "folded", *target)
            used = [end - start for start, end in zip(before, cpu_ns_of_threads(process.pid))]
        finally:
            process.kill()
    return shares(pathlib.Path("spy").read_text(), STEPS), shares(ours, STEPS), used[1:]


def main():
    compiler = ["gcc", "-O2", "-D_GNU_SOURCE"]
    output_of(*compiler, "-pthread", "-o", "locks", WORKLOADS / "record" / "locks.c")
    output_of(*compiler, "-shared", "-fPIC", "-o", "nap.so", WORKLOADS / "record" / "nap.c")
    for command in (["./locks", "contend", "400"],
                    [PYTHON, WORKLOADS / "python" / "gil.py", "contend", "100", "./nap.so"]):
        print_comparison("The program", [against_own_measure(*command) for _ in range(ROUNDS)])
    if PY_SPY:
        rounds = [against_py_spy() for _ in range(ROUNDS)]
        print_comparison("py-spy --gil", [(spy, ours) for spy, ours, _ in rounds])
        print("The first two never let the GIL go, so the kernel knows how they split it.\n")
        print_comparison("The kernel", [(split_of_two(*used), split_of_two(*ours.values()))
                                        for _, ours, used in rounds])
    else:
        print("py-spy is missing.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
