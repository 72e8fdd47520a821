#!/usr/bin/python3
"""Checks that includes point one way, and that each folder keeps to its powers."""

import pathlib
import re
import sys

MAY_USE = {
    "base": [],
    "profile": ["base"],
    "formats": ["profile"],
    "analysis": ["profile"],
    "view": ["formats", "analysis"],
    "binary": ["base"],
    "unwind": ["binary", "profile"],
    "symbols": ["unwind"],
    "process": ["unwind"],
    "arch": ["unwind"],
    "kernel": ["process"],
    "tally": ["process"],
    "runtime": ["kernel", "tally", "symbols", "arch"],
    "mode": ["tally", "kernel"],
    "record": ["runtime", "mode"],
    "serve": ["record", "view"],
    "cli": ["serve"],
}
ONLY_IN = {
    "cli": re.compile(r"(?<![\w.>])(exit|perror)\(|\bfprintf\(stderr|, stderr\)"),
}
# The headers that bpf/ shares, which are included without a folder, count as this folder's.
SHARED_WITH_BPF = "unwind"


def reach(folder):
    return {folder}.union(*(reach(below) for below in MAY_USE[folder]))


def faults_of(path):
    folder = path.parts[1]
    if folder not in MAY_USE:
        yield f"{path}: the folder {folder} has no place in {__file__}"
        return
    for number, line in enumerate(path.read_text().splitlines(), 1):
        included = re.match(r'#include "(([\w.]+)/)?[^"]+"', line)
        if included and "abi" not in included[0] and (
                included[2] or SHARED_WITH_BPF) not in reach(folder):
            yield f"{path}:{number}: {folder}/ may not include from {included[2] or 'bpf'}/"
        for owner, pattern in ONLY_IN.items():
            if folder != owner and pattern.search(line):
                yield f"{path}:{number}: only {owner}/ may do this: {line.strip()}"


def main():
    sources = sorted(pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else "src").rglob("*.[ch]"))
    sources = [path for path in sources if "generate" not in path.parts]
    faults = [fault for path in sources for fault in faults_of(path)]
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults or not sources else 0


if __name__ == "__main__":
    sys.exit(main())
