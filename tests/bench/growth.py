#!/usr/bin/python3
"""How hotwalk's own cost grows when a process has ten times as much of one thing, and works ten
times as long. A recording with only one of that thing shows what start-up costs.

Usage: growth.py [KIND...]. ROUNDS says of how many recordings a figure is the least.
"""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

import workloads
from harness import HOTWALK, REPO, print_table

HZ = 4999
ROUNDS = int(os.environ.get("ROUNDS", 3))


def many(kind):
    return lambda folder, count: [folder / "many", kind, count]


def assemble(path, text, *flags):
    subprocess.run(["gcc", "-g", "-Wa,--noexecstack", "-x", "assembler", "-", "-o", path, *flags],
                   input=text, text=True, check=True)


def function(name, body):
    return (f".globl {name}\n.type {name}, @function\n{name}: .cfi_startproc\n{body}\nret\n"
            f".cfi_endproc\n.size {name}, . - {name}\n")


def loop(rounds):
    return f"mov ${rounds}, %ecx\n1: dec %ecx\njnz 1b"


def libraries(folder, count):
    assemble(folder / "0", function("work", loop(1000000)), "-shared")
    for number in range(1, count):
        shutil.copy(folder / "0", folder / str(number))
    return [folder / "many", "libraries", count, folder]


def native_functions(folder, count):
    calls = "".join(f"call f{number}\n" for number in range(count))
    assemble(folder / "functions", function("main", calls + "xor %eax, %eax") +
             "".join(function(f"f{number}", loop(40000)) for number in range(count)))
    return [folder / "functions"]


def python_functions(folder, count):
    return ["/usr/bin/python3", "-S", "-c",
            f"for i in range({count}):\n"
            "    exec(f'def f{i}():\\n for _ in range(2000): pass\\nf{i}()')"]


# The smaller count, and what makes the command for a count.
KINDS = {
    "mappings": (6000, many("mappings")),
    "unmapped mappings": (20000, many("dead")),
    "libraries": (300, libraries),
    "threads": (1000, many("threads")),
    "native functions": (20000, native_functions),
    "generated functions": (20000, many("generated")),
    "Python functions": (8000, python_functions),
}


def cost(folder, command):
    """CPU seconds, and peak bytes."""
    stats = folder / "stats.json"
    printed = subprocess.run(
        workloads.words([HOTWALK, "record", "-F", HZ, "--stats", stats, "-o", folder / "out.pb.gz",
                         "--", *command]), capture_output=True, text=True, check=True).stdout
    for perf_map in printed.split():
        os.unlink(perf_map)
    figures = json.loads(stats.read_text())
    if figures["lost"] or figures["lost_mapping_records"]:
        print(f"{command[1:3]} lost something: {figures['notices']}", file=sys.stderr)
    return figures["profiler_cpu_seconds"], figures["profiler_peak_memory_bytes"]


def least_cost(folder, command):
    return [min(each) for each in zip(*(cost(folder, command) for _ in range(ROUNDS)))]


def row(folder, kind):
    count, make = KINDS[kind]
    cpu, peak = zip(*(least_cost(folder, make(folder, each)) for each in (1, count, 10 * count)))
    return [kind, f"{count:,}", *(f"{each:.3f}" for each in cpu), f"{cpu[2] / cpu[1]:.1f}",
            f"{(cpu[2] - cpu[0]) / max(cpu[1] - cpu[0], 1e-3):.1f}",
            f"{(peak[2] - peak[0]) / 1e6:.0f}"]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        subprocess.run(["gcc", "-O2", "-pthread", "-o", folder / "many",
                        REPO / "tests/workloads/many.c"], check=True)
        print_table(["A process with many", "N", "Own CPU with 1, s", "With N", "With 10 N",
                     "10 N over N", "Without start-up", "MB for 10 N"],
                    [row(folder, kind) for kind in sys.argv[1:] or KINDS])


if __name__ == "__main__":
    main()
