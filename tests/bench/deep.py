#!/usr/bin/python3
"""A thread with 900 KiB of stack: how much hotwalk slows it, and whether its share stays true."""

import json
import pathlib
import subprocess
import tempfile

import slowdown
from harness import HOTWALK, REPO, print_table

KIB = "900"
RATES = (99, 999, 9999)
SECONDS = "5"


def shares(folder, hz):
    """Of a thread that is deep for half of the time."""
    stats, folded = folder / "stats.json", folder / "out.folded"
    measured = subprocess.run([HOTWALK, "record", "-F", str(hz), "--stats", stats, "-o", folded,
                               "--", folder / "depths", KIB, SECONDS, "50"],
                              capture_output=True, check=True).stdout
    lines = folded.read_text().splitlines()
    deep, shallow = (sum(int(line.rsplit(" ", 1)[1]) for line in lines if f";{name}_work" in line)
                     for name in ("deep", "shallow"))
    figures = json.loads(stats.read_text())
    return [figures["max_weight"], f"{float(measured):.1%}", f"{deep / (deep + shallow):.1%}",
            figures["lost"] + figures["truncated"]]


def row(folder, hz):
    with slowdown.running([folder / "depths", KIB, "1e6", "100"]) as job:
        slowdowns = slowdown.slowdowns(job.pid, lambda: slowdown.io_count([job.pid]), str(hz))
    return [f"{hz:,}", *slowdowns, *shares(folder, hz)]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        subprocess.run(["gcc", "-O2", "-DTURN_LENGTH=100000", "-o", folder / "depths",
                        REPO / "tests/workloads/record/depths.c"], check=True)
        print_table(["Hz", "Floor", "hotwalk", "hotwalk over the floor", "Weight",
                     "Deep share by the clock", "By the samples", "Lost or cut"],
                    [row(folder, hz) for hz in RATES])


if __name__ == "__main__":
    main()
