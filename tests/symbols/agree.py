#!/usr/bin/python3
"""Compares names, inlined frames and lines with llvm-symbolizer's, on addresses all over a file.

agree.py SYMBOLIZE FILE COUNT [FILE_FOR_LLVM]

Prints how many addresses agree, and how many differ in each of the ways that docs/symbols.md
explains. Any other difference is shown, and makes the status 1.
"""
import collections
import json
import os
import re
import subprocess
import sys

CLONE = re.compile(r'(?<=.)\.(cold|part|isra|constprop|lto_priv|localalias|llvm)(\..*)?$')


def output(command: list[str], text: str = '') -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def functions(path: str) -> list[tuple[int, int, str]]:
    """Start, size and name, from the file or its installed debug file."""
    found = []
    listing = subprocess.run(['nm', '-S', '--defined-only', path], capture_output=True, text=True)
    for fields in map(str.split, listing.stdout.splitlines()):
        if len(fields) == 4 and fields[2] in 'tTwWi':
            found.append((int(fields[0], 16), int(fields[1], 16), fields[3].split('@')[0]))
    if found:
        return found
    build_id = output(['readelf', '-n', path]).split('Build ID: ')[1].split()[0]
    return functions(f'/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug')


def spread(symbols: list[tuple[int, int, str]], count: int) -> dict[int, int]:
    """Addresses at even steps through all functions, each with its function's start."""
    ranges = sorted({(start, size) for start, size, _ in symbols})
    step = max(1, sum(size for _, size in ranges) // count)
    return {address: start for start, size in ranges
            for address in range(start + -start % step, start + size, step)}


def demangle(names: set[str]) -> dict[str, str]:
    """By binutils, since LLVM spells templates otherwise and cannot leave out parameters."""
    ordered = sorted(names)
    bare = '\n'.join(CLONE.sub('', name.split('@')[0]) or '??' for name in ordered)
    plain = output(['c++filt', '--no-params', '--no-verbose', '--no-recurse-limit'], bare)
    return {name: re.sub(r'\[abi:\w+\]|^__GI_', '', text).replace(';', ':')
            for name, text in zip(ordered, plain.splitlines())}


def place(path: str, line: int) -> tuple[str, int]:
    return (os.path.normpath(path), line) if line else ('', 0)


def compare_name(ours: str, theirs: str, aliases: set[str]) -> str:
    if ours == theirs:
        return ''
    if ours in aliases:
        return 'alias'
    if ours.endswith('::' + theirs):
        return 'qualified'
    if 'thunk to ' in ours and theirs.startswith(ours + '('):
        return 'thunk'
    return 'UNEXPLAINED name'


def compare(line: str, frames: list[dict[str, str]], plain: dict[str, str],
            aliases: set[str]) -> set[str]:
    ours = [frame.split('\t') for frame in line.split(';')]
    if len(ours) != len(frames):
        return {'UNEXPLAINED depth'}
    kinds = set()
    for depth, ((name, where), frame) in enumerate(zip(ours, reversed(frames))):
        path, number = where.rsplit(':', 1)
        mine, other = place(path, int(number)), place(frame['FileName'], int(frame['Line']))
        if mine != other:
            doubled = mine[1] == other[1] and other[0].endswith('/' + mine[0])
            kinds.add('relative folder' if doubled else 'UNEXPLAINED line')
        kinds.add(compare_name(name, plain[frame['FunctionName']], set() if depth else aliases))
    return kinds - {''}


def main() -> int:
    symbolize, path, count = sys.argv[1:4]
    reference = sys.argv[4] if len(sys.argv) > 4 else path
    symbols = functions(reference)
    starts = spread(symbols, int(count))
    addresses = sorted(starts)
    text = ''.join(f'{address:#x}\n' for address in addresses)
    ours = output([symbolize, '-i', '-l', path], text).splitlines()
    llvm = ['llvm-symbolizer', '--no-demangle', '--output-style=JSON', '--obj', reference]
    theirs = [json.loads(line)['Symbol'] for line in output(llvm, text).splitlines()]
    assert len(ours) == len(theirs) == len(addresses)

    plain = demangle({frame['FunctionName'] for frames in theirs for frame in frames}
                     | {name for _, _, name in symbols})
    aliases = collections.defaultdict(set)
    for start, _, name in symbols:
        aliases[start].add(plain[name])

    tally = collections.Counter({'addresses': len(addresses),
                                 'inlined': sum(len(frames) > 1 for frames in theirs)})
    for address, line, frames in zip(addresses, ours, theirs):
        for kind in compare(line, frames, plain, aliases[starts[address]]) or {'same'}:
            tally[kind] += 1
            if kind.startswith('UNEXPLAINED') and tally[kind] <= 3:
                other = ';'.join(f"{plain[f['FunctionName']]}\t{f['FileName']}:{f['Line']}"
                                 for f in reversed(frames))
                print(f'{address:#x} {kind}\n  ours {line}\n  llvm {other}', file=sys.stderr)
    print(json.dumps(tally))
    return any(kind.startswith('UNEXPLAINED') for kind in tally)


if __name__ == '__main__':
    sys.exit(main())
