#!/usr/bin/python3
"""How much hotwalk and py-spy slow a Python program, beside an empty BPF program on the same timer.

One program runs throughout, on a CPU of its own, and counts its work in shared memory. hotwalk and
the empty program take short turns, as in slowdown.py. py-spy cannot pause, so it attaches anew
each round, and is compared with the stretches just before and after it.
"""

import contextlib
import mmap
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time

import slowdown
from harness import REPO, print_table, spread

FREQUENCY = 999
ROUNDS = int(os.environ.get("ROUNDS", 7))
WINDOW, SETTLING = 0.4, 0.5
PY_SPY = REPO / "build" / "bench" / "py-spy" / "bin" / "py-spy"
NEWEST = REPO / "build" / "pythons" / "3.14" / "bin" / "python3"

# Each frame is of another function, as in an application: recursion is far cheaper to sample.
PROGRAM = """
import mmap, sys, threading
counter = memoryview(mmap.mmap(int(sys.argv[1]), 8)).cast("Q")
def call_0():
    for count in range(1 << 62):
        sum(len(str(number)) for number in range(500))
        counter[0] = count
depth = int(sys.argv[2]) - 2
source = "".join(f"def call_{n}(): call_{n - 1}()\\n" for n in range(1, depth))
exec(compile(source, "/application/calls.py", "exec"))
globals()[f"call_{depth - 1}"]()
"""


@contextlib.contextmanager
def running(command, cpus, **options):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL, start_new_session=True,
                               preexec_fn=lambda: os.sched_setaffinity(0, cpus), **options)
    try:
        time.sleep(SETTLING)
        yield process
        if process.poll() is not None:
            raise RuntimeError(f"{command} ended early, with {process.returncode}")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def spies(pid, output):
    spy = [PY_SPY, "record", "--pid", pid, "--rate", FREQUENCY, "--format", "raw", "-o", output]
    return {"py-spy": spy, "py-spy --nonblocking": [*spy, "--nonblocking"]} \
        if PY_SPY.exists() else {}


def work_done(counter):
    return struct.unpack_from("Q", counter)[0]


def rate(counter):
    def reading():
        return work_done(counter), time.monotonic()

    first, start = reading()
    time.sleep(WINDOW)
    last, end = reading()
    return (last - first) / (end - start)


def slowdowns(python, depth):
    """The cells of one row, by their titles."""
    *others, own = sorted(os.sched_getaffinity(0))
    results = {}
    with tempfile.TemporaryFile() as file, tempfile.TemporaryDirectory() as folder:
        file.truncate(8)
        counter = mmap.mmap(file.fileno(), 8)
        command = [python, "-c", PROGRAM, file.fileno(), depth]
        with running(command, {own}, pass_fds=[file.fileno()]) as program:
            cells = dict(zip(["Empty BPF program", "hotwalk", "hotwalk over empty"],
                             slowdown.slowdowns(program.pid, lambda: work_done(counter))))
            before = rate(counter)
            for _ in range(ROUNDS):
                for name, profiler in spies(program.pid, f"{folder}/out.folded").items():
                    with running(profiler, others or {own}):
                        during = rate(counter)
                    after = rate(counter)
                    results.setdefault(name, []).append((before + after) / 2 / during - 1)
                    before = after
    return cells | {name: spread(values, 0, 100) for name, values in results.items()}


def main():
    if not PY_SPY.exists():
        print("py-spy is left out: tests/bench/setup needs micromamba for it.", file=sys.stderr)
    cases = [("/usr/bin/python3", 5), ("/usr/bin/python3", 30)]
    cases += [(NEWEST, 30)] if NEWEST.exists() else []
    rows = []
    for python, depth in cases:
        results = slowdowns(python, depth)
        version = subprocess.check_output([python, "--version"], text=True).strip()
        rows.append([version, depth, *results.values()])
    print(f"Slowdown in % at {FREQUENCY} Hz: the mean and its 95% interval, or for py-spy the "
          f"median of {ROUNDS} rounds and the range.\n")
    print_table(["Interpreter", "Frames", *results], rows)


if __name__ == "__main__":
    main()
