#!/usr/bin/python3
"""Holds the BPF objects to those limits of the oldest supported kernels that newer ones have
lifted, so that a fault shows without a guest. Usage: bpf_limits.py OBJECT..."""

import dataclasses
import functools
import pathlib
import re
import subprocess
import sys

MAX_FRAMES = 8
MAX_STACK_BYTES = 512  # of all frames together, each rounded up
STACK_ROUNDING = 32
TAIL_CALL_HELPER = 12
MAX_BYTES_ABOVE_TAIL_CALL = 255
# Helpers are numbered in the order in which they came: 5.15 ends with bpf_task_pt_regs, and 5.18
# with bpf_ima_file_hash.
LAST_HELPER = 175
LAST_HELPER_OF = {"wall.bpf.o": 193}
INSTRUCTION_BYTES = 8


@dataclasses.dataclass
class Function:
    name: str
    section: str
    start: int  # in instructions
    stack_bytes: int = 0
    helpers: set = dataclasses.field(default_factory=set)
    calls: list = dataclasses.field(default_factory=list)  # a name, or a place in .text


def read_functions(path):
    listing = subprocess.check_output(["llvm-objdump", "-dr", path], text=True)
    functions, section, offset, copy_of_r10 = [], None, 0, None
    for line in listing.splitlines():
        if found := re.match(r"Disassembly of section (.*):", line):
            section = found[1]
        elif (found := re.match(r"(\w+) <(\w+)>:", line)) and not found[2].startswith("LBB"):
            functions.append(Function(found[2], section, int(found[1], 16) // INSTRUCTION_BYTES))
        elif found := re.search(r"(R_BPF_64_\d+)\s+(\S+)", line):
            target = offset if found[2] == ".text" else found[2]
            if found[1] == "R_BPF_64_32":
                functions[-1].calls.pop()
            functions[-1].calls.append(target)
        elif found := re.match(r"\s*(\d+):\s+((?:\w\w )+)\s*(.*)", line):
            function, code, text = functions[-1], bytes.fromhex(found[2]), found[3]
            number = int.from_bytes(code[4:8], "little", signed=True)
            offset = number + 1 if code[0] == 0x85 else number // INSTRUCTION_BYTES
            if code[:2] == b"\x85\x00":
                function.helpers.add(number)
            elif code[0] == 0x85:
                function.calls.append(int(found[1]) + offset)
            if slot := re.search(rf"r10 - (\w+)|^{copy_of_r10} \+= -(\w+)", text):
                function.stack_bytes = max(function.stack_bytes, int(slot[1] or slot[2], 0))
            if copy := re.match(r"(r\d) = r10", text):
                copy_of_r10 = copy[1]
            elif text.startswith(f"{copy_of_r10} "):
                copy_of_r10 = None
    return functions


def faults_of(path):
    functions = read_functions(path)
    callable_by = {key: function for function in functions if function.section == ".text"
                   for key in (function.name, function.start)}
    by_name = {function.name: function for function in functions}

    def stack_bytes(chain):
        return sum(-(-max(1, by_name[name].stack_bytes) // STACK_ROUNDING) * STACK_ROUNDING
                   for name in chain)

    @functools.cache
    def worst_chain(name, measure):
        below = [worst_chain(callable_by[key].name, measure) for key in by_name[name].calls
                 if key in callable_by]
        return (name, *max(below, key=measure, default=()))

    @functools.cache
    def bytes_above_tail_call(name):
        """None if it leads to none."""
        if TAIL_CALL_HELPER in by_name[name].helpers:
            return 0
        below = [bytes_above_tail_call(callable_by[key].name) for key in by_name[name].calls
                 if key in callable_by]
        below = [size for size in below if size is not None]
        return stack_bytes([name]) + max(below) if below else None

    last_helper = LAST_HELPER_OF.get(path.name, LAST_HELPER)
    for function in functions:
        yield from (f"{function.name} calls helper {number}, which is too new"
                    for number in function.helpers if number > last_helper)
        if (size := bytes_above_tail_call(function.name) or 0) > MAX_BYTES_ABOVE_TAIL_CALL:
            yield f"{function.name} has {size} bytes of stack above a tail call"
        for measure, limit, unit in ((len, MAX_FRAMES, "frames"),
                                     (stack_bytes, MAX_STACK_BYTES, "bytes of stack")):
            chain = worst_chain(function.name, measure)
            if function.section != ".text" and measure(chain) > limit:
                yield f"{measure(chain)} {unit}, of {limit} allowed: {' > '.join(chain)}"


def main():
    paths = [pathlib.Path(argument) for argument in sys.argv[1:]]
    faults = [f"{path}: {fault}" for path in paths for fault in faults_of(path)]
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
