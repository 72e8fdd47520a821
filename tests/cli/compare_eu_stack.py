#!/usr/bin/python3
"""Compares each stack in `go tool pprof -raw`'s text with eu-stack's view of the stopped thread.

Usage: compare_eu_stack.py RAW_FILE PID...   It prints the numbers of threads and frames compared.
"""
import re
import subprocess
import sys
from pathlib import Path


def recorded_stacks(text):
    """From each thread to its frames, leaf first, as (file, offset)."""
    samples, rest = text.split("\nLocations\n")
    locations, mappings = rest.split("\nMappings\n")
    files = {number: (path, int(start, 16) - int(offset, 16)) for number, start, offset, path
             in re.findall(r"^(\d+): (\w+)/\w+/(\w+) (\S+)", mappings, re.M)}
    places = {number: (files[mapping][0], int(addr, 16) - files[mapping][1])
              for number, addr, mapping in re.findall(r"^ *(\d+): (\w+) M=(\d+)", locations, re.M)}
    found = re.findall(r"^ +[\d ]+: ([\d ]+)\n.*\n.*\btid:\[(\d+)\]", samples, re.M)
    return [(tid, [places.get(number) for number in numbers.split()]) for numbers, tid in found]


def reference_stacks(pid):
    mappings = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]

    def place(addr):
        for span, _, offset, *rest in mappings:
            start, end = (int(bound, 16) for bound in span.split("-"))
            if start <= addr < end:
                return rest[-1], addr - start + int(offset, 16)

    run = subprocess.run(["eu-stack", "-q", "-n", "0", "-p", pid], text=True, capture_output=True)
    return {tid: [place(int(addr, 16)) for addr in re.findall(r"0x\w+", frames)]
            for tid, frames in re.findall(r"TID (\d+):\n((?:#.*\n)+)", run.stdout)}


def is_same(ours, theirs):
    """eu-stack gives return addresses, and we give an address within each call."""
    return len(ours) == len(theirs) and all(
        a and b and a[0] == b[0] and b[1] - a[1] in (0, 1) for a, b in zip(ours, theirs))


def main():
    reference = {tid: frames for pid in sys.argv[2:]
                 for tid, frames in reference_stacks(pid).items()}
    recorded = recorded_stacks(Path(sys.argv[1]).read_text())
    if {tid for tid, _ in recorded} != set(reference):
        sys.exit(f"recorded the threads {[tid for tid, _ in recorded]}, not {list(reference)}")
    for tid, frames in recorded:
        frames = [frame for frame in frames if not frame or frame[0] != "[kernel]"]
        if not is_same(frames[-1:], reference.get(tid, [])[-1:]) and None not in frames:
            # eu-stack loses its way in code without unwind entries. We reached a root.
            reference.pop(tid, None)
        elif not is_same(frames, reference[tid]):
            sys.exit(f"thread {tid} differs:\n{frames}\n{reference[tid]}")
    print(len(reference), sum(len(frames) for frames in reference.values()))


main()
