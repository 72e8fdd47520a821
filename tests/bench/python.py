#!/usr/bin/python3
"""How much hotwalk and py-spy slow a Python program, beside an empty BPF program on the same timer.

One program runs throughout, on a CPU of its own, and counts its work in shared memory. Each
profiler attaches in turn, and is compared with the stretches just before and after it.
"""

import contextlib
import mmap
import os
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import time

from harness import HOTWALK, REPO, print_table, spread

FREQUENCY = 999
ROUNDS = int(os.environ.get("ROUNDS", 15))
WINDOW, SETTLING = 0.4, 0.5
FLOOR = REPO / "build" / "tests" / "bench" / "floor"
PY_SPY = REPO / "build" / "bench" / "py-spy" / "bin" / "py-spy"
NEWEST = REPO / "build" / "pythons" / "3.14" / "bin" / "python3"

# Each frame is of another function, as in an application: recursion is far cheaper to sample.
PROGRAM = """
import mmap, struct, sys, threading
counter = mmap.mmap(int(sys.argv[1]), 8)
def call_0():
    for count in range(1 << 62):
        sum(len(str(number)) for number in range(500))
        struct.pack_into("Q", counter, 0, count)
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


def profilers(pid, output):
    spy = [PY_SPY, "record", "--pid", pid, "--rate", FREQUENCY, "--format", "raw", "-o", output]
    commands = {
        "empty BPF program": [FLOOR, FREQUENCY, "sleep", 60],
        "hotwalk": [HOTWALK, "record", "-p", pid, "-F", FREQUENCY, "-o", output],
    }
    if PY_SPY.exists():
        commands.update({"py-spy": spy, "py-spy --nonblocking": [*spy, "--nonblocking"]})
    return commands


def rate(counter):
    def reading():
        return struct.unpack_from("Q", counter)[0], time.monotonic()

    first, start = reading()
    time.sleep(WINDOW)
    last, end = reading()
    return (last - first) / (end - start)


def slowdowns(python, depth):
    """For each profiler, the extra time that the same work took in each round, as a share."""
    *others, own = sorted(os.sched_getaffinity(0))
    results = {}
    with tempfile.TemporaryFile() as file, tempfile.TemporaryDirectory() as folder:
        file.truncate(8)
        counter = mmap.mmap(file.fileno(), 8)
        command = [python, "-c", PROGRAM, file.fileno(), depth]
        with running(command, {own}, pass_fds=[file.fileno()]) as program:
            before = rate(counter)
            for _ in range(ROUNDS):
                for name, profiler in profilers(program.pid, f"{folder}/out.folded").items():
                    with running(profiler, others or {own}):
                        during = rate(counter)
                    after = rate(counter)
                    results.setdefault(name, []).append((before + after) / 2 / during - 1)
                    before = after
    return results


def main():
    if not PY_SPY.exists():
        print("py-spy is left out: tests/bench/setup needs micromamba for it.", file=sys.stderr)
    cases = [("/usr/bin/python3", 5), ("/usr/bin/python3", 30)]
    cases += [(NEWEST, 30)] if NEWEST.exists() else []
    rows = []
    for python, depth in cases:
        results = slowdowns(python, depth)
        version = subprocess.check_output([python, "--version"], text=True).strip()
        extra = [ours - least for ours, least in zip(results["hotwalk"],
                                                     results["empty BPF program"])]
        rows.append([version, depth, *(spread(values, 1, 100) for values in results.values()),
                     f"{statistics.median(extra) * 100:.1f}"])
    print(f"Slowdown in % at {FREQUENCY} Hz: the median of {ROUNDS} rounds, and the range.\n")
    print_table(["Interpreter", "Frames", *results, "hotwalk over empty, in points"], rows)


if __name__ == "__main__":
    main()
