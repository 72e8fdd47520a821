#!/usr/bin/python3
"""What an empty span costs in C and in Python, in CPU time, without a recorder and with one."""

import os
import pathlib
import subprocess
import sys
import tempfile

from harness import HOTWALK, REPO, print_table

# Each prints the nanoseconds of a span, and of its peer, in the best of five rounds.
C_PROGRAM = r"""
#include <hotwalk.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noipa)) void nothing(void) {}

#define MEASURE(body) {                                                         \
    double best = 1e18;                                                         \
    for (int round = 0; round < 5; round++) {                                   \
        clock_t start = clock();                                                \
        for (long i = 0; i < count; i++) { body; }                              \
        double ns = (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / count;   \
        best = ns < best ? ns : best;                                           \
    }                                                                           \
    printf("%f\n", best); }

int main(int argc, char **argv)
{
    long count = atol(argv[1]);
    MEASURE(hotwalk_span_begin("checkout"); hotwalk_span_end())
    count = 10000000;
    MEASURE(nothing())
}
"""
PYTHON_PROGRAM = """
import contextlib, sys, time, timeit, hotwalk
for block in 'hotwalk.span("checkout", user=7)', 'contextlib.nullcontext()':
    count = int(sys.argv[1])
    print(min(timeit.repeat(f"with {block}: pass", timer=time.process_time, number=count,
                            globals=globals())) * 1e9 / count)
"""


def nanoseconds(*command):
    return [float(line) for line in subprocess.check_output(
        list(map(str, command)), stderr=subprocess.DEVNULL).split()]


def row(name, command, count, limit_ns):
    idle, peer = nanoseconds(*command, count)
    recorded = nanoseconds(HOTWALK, "record", "-o", "profile.pb.gz", "--", *command, 3000)[0]
    return [name, f"{idle:.1f}", f"{idle / peer:.1f}", f"{recorded:,.0f}",
            "yes" if idle < limit_ns else "NO"]


def main():
    os.environ["PYTHONPATH"] = str(REPO / "clients/python")
    pathlib.Path("spans.c").write_text(C_PROGRAM)
    subprocess.run(["gcc", "-O2", "-I", REPO / "clients/c", "-o", "spans", "spans.c"], check=True)
    rows = [row("C", ["./spans"], 10_000_000, 5)]
    for version in sys.argv[1:] or ("3.8", "3.11", "3.13", "3.14t", "3.15"):
        python = REPO / "build/pythons" / version / "bin/python3"
        rows.append(row(f"Python {version}", [python, "-c", PYTHON_PROGRAM], 50_000, 1000))
    print_table(["Client", "Unrecorded, ns", "Times an empty call or `nullcontext`", "Recorded, ns",
                 "Within 5 ns or 1 µs"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
