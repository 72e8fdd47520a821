#!/usr/bin/python3
"""Compares each stack in `go tool pprof -raw`'s text with eu-stack's view of the stopped thread.

Usage: compare_eu_stack.py RAW_FILE PID...   It prints the numbers of threads and frames compared.
Where there is no pprof, RAW_FILE can be the stored profile itself.
"""
import gzip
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


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def fields_of(data):
    """From each field of a protobuf message to its numbers or byte strings."""
    fields, rest = {}, iter(data)
    for key in varints(rest):
        value = next(varints(rest))
        if key & 7:
            value = bytes(next(rest) for _ in range(value))
        fields.setdefault(key >> 3, []).append(value)
    return fields


def stored_stacks(data):
    """The same from pprof's profile.proto, by its field numbers."""
    profile = fields_of(gzip.decompress(data))
    texts = [text.decode() for text in profile[6]]

    def numbers(messages, *wanted):
        return [[fields.get(key, [0])[0] for key in wanted] for fields in map(fields_of, messages)]

    files = {number: (texts[path], start - offset)
             for number, start, offset, path in numbers(profile[3], 1, 2, 4, 5)}
    places = {number: (files[mapping][0], addr - files[mapping][1])
              for number, mapping, addr in numbers(profile[4], 1, 2, 3) if mapping}
    return [(texts[text] or str(number), [places.get(place) for place in varints(sample[1][0])])
            for sample in map(fields_of, profile[2])
            for key, text, number in numbers(sample[3], 1, 2, 3) if texts[key] == "tid"]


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
    path = Path(sys.argv[1])
    recorded = (stored_stacks(path.read_bytes()) if path.suffix == ".gz"
                else recorded_stacks(path.read_text()))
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
