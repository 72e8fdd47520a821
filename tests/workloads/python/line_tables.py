"""Prints each code object of some modules: its line table, and the line of each instruction."""
import argparse
import dis
import json.decoder
import sys
import types


def lines_of(code):
    if hasattr(code, "co_lines"):
        return [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts, lines = dict(dis.findlinestarts(code)), [0]
    for offset in range(0, len(code.co_code), 2):
        lines.append(starts.get(offset, lines[-1]))
    return lines[1:]


def show(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    lines = lines_of(code)
    print(sys.version_info.minor, code.co_firstlineno, len(table), *table, len(lines), *lines)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            show(constant)


for module in argparse, json.decoder:
    with open(module.__file__) as source:
        show(compile(source.read(), module.__file__, "exec"))
# Jumps of lines and of bytes that are too long for one entry, in both directions.
show(compile("f(" + "\n" * 5000 + "a, " * 200 + ")\nlambda: 0", "<far>", "exec"))
