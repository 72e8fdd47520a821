#!/usr/bin/python3
"""The user-space pipeline at the rates of big machines, fed from memory by replay.c.

A program of each runtime gives its own samples. Those of the native programs are dealt out over
copies of their files, which to hotwalk are different programs, and get half of all samples.

Usage: scale.py [ROW...], where the first row is 0.
"""

import json
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import tempfile

import busy
import workloads
from harness import REPO, print_table

PROGRAMS = 1000
# CPUs, Hz, seconds, seconds in a window
MACHINES = ((256, 99, 30, 30), (256, 99, 30, 10), (64, 999, 10, 10))


def copy_program(pid, folder, count):
    folder.mkdir()
    for number in range(count):
        shutil.copy(f"/proc/{pid}/exe", folder / str(number))


def replay(programs, folder, machine):
    sources = [f"{pid}:{folder / name}" if name in busy.NATIVE else pid for name, pid in programs]
    for _, pid in programs:
        os.kill(pid, signal.SIGCONT)
    # Its recorder is paused, and so would give up the priority that a real one keeps.
    result = json.loads(subprocess.check_output(workloads.words(
        ["nice", "-n", -20, REPO / "build/tests/bench/replay", *machine, *sources])))
    cpus, hz, seconds, window = machine
    return [f"{cpus} CPUs at {hz} Hz", f"{seconds // window} of {window} s", f"{result['sent']:,}",
            f"{result['lost']:,}", f"{result['whole'] / result['kept']:.2%}",
            f"{result['bytes'] / result['sent'] / 1024:.1f}", f"{result['distinct']:,}",
            f"{result['cpu'] / seconds:.1%}",
            *(f"{result[key] * 1024 / 1e6:.0f}" for key in ("heap_kb", "resident_kb", "rings_kb"))]


def main():
    busy.enter_own_namespace()
    chosen = [MACHINES[int(number)] for number in sys.argv[1:]] or MACHINES
    with tempfile.TemporaryDirectory() as folder_name, busy.machine() as programs:
        folder = pathlib.Path(folder_name)
        for name, pid in programs:
            os.kill(pid, signal.SIGSTOP)
        for name, pid in programs:
            if name in busy.NATIVE:
                copy_program(pid, folder / name, PROGRAMS // len(busy.NATIVE))
        rows = [replay(programs, folder, machine) for machine in chosen]
    print_table(["Machine", "Profiles", "Samples", "Lost", "Whole", "KiB a sample", "Distinct",
                 "Of one core", "Peak heap, MB", "With mapped files, MB", "Rings, MB"], rows)


if __name__ == "__main__":
    main()
