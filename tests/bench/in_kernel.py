#!/usr/bin/python3
"""The time that a tick spends in BPF, by the kernel's own statistics."""

import ctypes
import json
import pathlib
import re
import subprocess
import tempfile

import workloads
from harness import HOTWALK, print_table

SYS_BPF, BPF_ENABLE_STATS, PERF_EVENT_PROGRAM = 321, 32, 7


def tick_statistics(target, command):
    """The tick's nanoseconds and runs, and how many of those took a sample."""
    with tempfile.TemporaryDirectory() as folder:
        script = f'"$@" >/dev/null 2>&1; cat /proc/$PPID/fdinfo/* >{folder}/info 2>/dev/null; true'
        subprocess.run([HOTWALK, "record", "-F", "999", *target, "-o",
                        f"{folder}/out.pb.gz", "--stats", f"{folder}/stats", "--",
                        "sh", "-c", script, "sh", *command], check=True, capture_output=True)
        # The walkers have the tick's type, but their time counts as the tick's.
        programs = re.findall(rf"prog_type:\t{PERF_EVENT_PROGRAM}\n.*?run_time_ns:\t(\d+)\n"
                              r"run_cnt:\t(\d+)", pathlib.Path(folder, "info").read_text(), re.S)
        time_ns, runs = max((int(time_ns), int(runs)) for time_ns, runs in programs)
        taken = json.loads(pathlib.Path(folder, "stats").read_text())["taken"]
        return time_ns, runs, taken


def main():
    # The statistics stay on while this descriptor is open, so no setting is changed.
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.syscall(SYS_BPF, BPF_ENABLE_STATS, ctypes.byref(ctypes.c_uint32(0)), 4) < 0:
        raise OSError(ctypes.get_errno(), "cannot switch on the statistics of BPF programs")

    with subprocess.Popen(["sleep", "60"]) as idle, workloads.prepare("xz", 3) as job:
        time_ns, runs, _ = tick_statistics(["-p", str(idle.pid)], job.command)
        idle.kill()
    stranger_ns = time_ns / runs
    rows = [["no target", f"{runs:,}", f"{stranger_ns / 1000:.2f}"]]
    for name in ("xz", "g++", "redis", "postgresql", "python"):
        with workloads.prepare(name, 3) as job:
            time_ns, runs, taken = tick_statistics(job.target, job.command)
        rows.append([name, f"{taken:,}",
                     f"{(time_ns - (runs - taken) * stranger_ns) / taken / 1000:.2f}"])
    print_table(["Task", "Ticks", "Mean time in BPF, µs"], rows)


if __name__ == "__main__":
    main()
