#!/usr/bin/env python3
"""Writes windows of ten seconds at 100 Hz, as `hotwalk serve --dir` does, with known counts."""

import argparse
import gzip
import pathlib
import time

ORIGIN = 1738332000  # 2025-01-31T14:00:00Z
SECONDS = 10


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    return b"".join(
        varint(tag * 8 + 2) + varint(len(value)) + value
        if isinstance(value, bytes)
        else varint(tag * 8) + varint(value)
        for tag, value in fields
    )


def encode(start, counts, missed, has_wall):
    names = ["main", *counts]
    strings = ["", *names, "samples", "count", "cpu", "nanoseconds", "whole", "version", *missed]
    strings.append("wall")
    text = strings.index
    wall = [(2, SECONDS * 10**9)] if has_wall else []
    ids = range(1, len(names) + 1)
    return message(
        (1, message((1, text("samples")), (2, text("count")))),
        *((1, message((1, text("wall")), (2, text("nanoseconds")))) for _ in wall),
        *((2, message((1, text(name)), (1, 1), (2, n), *wall)) for name, n in counts.items()),
        *((4, message((1, i), (4, message((1, i))))) for i in ids),
        *((5, message((1, i), (2, i))) for i in ids),
        *((6, string.encode()) for string in strings),
        (9, start * 10**9),
        (10, SECONDS * 10**9),
        (11, message((1, text("cpu")), (2, text("nanoseconds")))),
        (12, 10**7),
        (1000, 1),
        (1003, message((1, text("version")), (2, text("version")))),
        (1008, message((1, text("whole")), (3, sum(counts.values())))),
        *((1023, message((1, text(cause)), (3, count))) for cause, count in missed.items()),
    )


def pair(word):
    name, count = word.split("=")
    return name, int(count)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=pathlib.Path)
parser.add_argument("first", type=int, help="the minute after 14:00 at which they start")
parser.add_argument("end", type=int)
parser.add_argument("counts", type=pair, nargs="*", help="FUNCTION=SAMPLES in each window")
parser.add_argument("--missed", type=pair, action="append", default=[], help="CAUSE=SAMPLES")
parser.add_argument("--wall", action="store_true", help="each function also has a thread's time")
options = parser.parse_args()
options.folder.mkdir(exist_ok=True)
for start in range(ORIGIN + 60 * options.first, ORIGIN + 60 * options.end, SECONDS):
    name = time.strftime(f"hotwalk-%Y%m%dT%H%M%S.000Z-{SECONDS}000ms.pb.gz", time.gmtime(start))
    window = encode(start, dict(options.counts), dict(options.missed), options.wall)
    (options.folder / name).write_bytes(gzip.compress(window))
