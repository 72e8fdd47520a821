#!/usr/bin/python3
"""How much hotwalk slows real programs, beside an empty BPF program on the same timer.

A machine's speed wanders by more than either costs. So one job runs throughout, both profilers
wait paused, and they take turns with no profiler in short stretches. The job's progress is its
count of reads and writes.
"""

import contextlib
import os
import random
import signal
import statistics
import subprocess
import time
from pathlib import Path

import workloads
from harness import HOTWALK, REPO, print_table

HZ = "999"
ROUNDS = int(os.environ.get("TURNS", 700))
STRETCH, AFTERMATH = 0.025, 0.001  # in the second, hotwalk reads its last samples


@contextlib.contextmanager
def running(command, stderr=subprocess.DEVNULL, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr,
                          start_new_session=True, **options) as process:
        try:
            time.sleep(1)
            yield process
            if process.poll() is not None:
                raise RuntimeError(f"{command} ended early, with {process.returncode}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@contextlib.contextmanager
def endless(work):
    """Gives the PID of a program that works until the block ends."""
    if work == "xz":
        # On zeros it reads often enough to be measured in such short turns.
        with open("/dev/zero", "rb") as zeros, running(["xz", "-0", "-T1"], stdin=zeros) as xz:
            yield xz.pid
    else:
        with workloads.prepare(work, 100000 if work == "postgresql" else 5000) as job:
            with running(job.command):
                yield job.server_pid


def io_count(pids):
    lines = [line.split() for pid in pids for line in Path(f"/proc/{pid}/io").open()]
    return sum(int(count) for key, count in lines if key in ("syscr:", "syscw:"))


def rate(progress, profiler):
    first, start = progress(), time.monotonic()
    for number, seconds in ((signal.SIGUSR1, STRETCH), (signal.SIGUSR2, AFTERMATH)):
        if profiler:
            profiler.send_signal(number)
        time.sleep(seconds)
    return (progress() - first) / (time.monotonic() - start)


def excess(ours, others, base):
    """By how many points `ours` is slower than `others`, with its 95% interval."""
    points = [100 * (b - a) / statistics.mean(base) for a, b in zip(ours, others)]
    error = 1.96 * statistics.stdev(points) / len(points) ** 0.5
    return f"{statistics.mean(points):.1f} ± {error:.1f}"


def slowdowns(pid, progress, hz=HZ):
    """Of the floor, of hotwalk, and of hotwalk over the floor."""
    with (running([REPO / "build/tests/bench/floor", hz, "sleep", "1d"]) as floor,
          running([HOTWALK, "record", "-F", hz, "--paused", "-p", str(pid), "-f", "folded"])
          as hotwalk):
        floor.send_signal(signal.SIGUSR2)
        rates = {None: [], floor: [], hotwalk: []}
        for _ in range(ROUNDS):
            for profiler in random.sample(list(rates), len(rates)):
                rates[profiler].append(rate(progress, profiler))
    base = rates[None]
    return [excess(rates[floor], base, base), excess(rates[hotwalk], base, base),
            excess(rates[hotwalk], rates[floor], base)]


def of_peer(progress, sampling, turns=ROUNDS // 2, seconds=STRETCH):
    """The slowdown by a peer that cannot pause. It samples within `sampling()`, and its start and
    its end are left out."""
    rates = {contextlib.nullcontext: [], sampling: []}
    for _ in range(max(2, turns)):
        for block in random.sample(list(rates), len(rates)):
            with block():
                first, start = progress(), time.monotonic()
                time.sleep(seconds)
                rates[block].append((progress() - first) / (time.monotonic() - start))
    base, theirs = rates.values()
    return excess(theirs, base, base)


def row(work):
    with endless(work) as pid:
        pids = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        return [work, *slowdowns(pid, lambda: io_count(pids))]


if __name__ == "__main__":
    print(f"Slowdown in % at {HZ} Hz: the mean of {ROUNDS} rounds, and its 95% interval.\n")
    print_table(["Work", "Floor", "hotwalk", "hotwalk over the floor"],
                [row(work) for work in ("xz", "redis", "postgresql")])
