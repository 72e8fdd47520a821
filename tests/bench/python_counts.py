#!/usr/bin/python3
"""What counting costs a request handler, beside cProfile. Usage: python_counts.py [VERSION...]"""

import os
import statistics
import subprocess
import sys

from harness import HOTWALK, REPO, print_table

VERSIONS = "debian 3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15".split()
PYTHONS = REPO / "build/pythons"
ROUNDS = int(os.environ.get("ROUNDS", 5))
HANDLER = REPO / "tests/workloads/python/handler.py"
REQUESTS = os.environ.get("REQUESTS", "12000")


def recorded(*words):
    """Sampling is all but off, since its cost is measured elsewhere."""
    return [HOTWALK, "record", "-F", "1", "-o", "/dev/null", "-f", "pprof", *words, HANDLER]


def counting(pattern):
    return lambda python: recorded("--count", pattern, "--", python)


WAYS = {
    "one function": counting(r"^Item\.render$|^render$"),
    "one built-in": counting(r"^Connection\.execute$"),
    "every call": counting("."),
    "cProfile": lambda python: recorded("--", python, "-m", "cProfile", "-o", "/dev/null"),
}


def cpu_seconds(command, plain, requests):
    """The two take turns on one CPU, so that a machine's changing speed is the same for both."""
    cpu = str(max(os.sched_getaffinity(0)))
    runs = [subprocess.Popen(["taskset", "-c", cpu, *words, requests], stdout=subprocess.PIPE,
                             stderr=subprocess.DEVNULL) for words in (command, plain)]
    return [float(run.communicate()[0]) for run in runs]


def slowdown(command, plain):
    slowed, usual = cpu_seconds(command, plain, REQUESTS)
    return slowed / usual


def start_ms(command, plain):
    slowed, usual = cpu_seconds(command, plain, "0")
    return 1000 * (slowed - usual)


def measure(version):
    python = "/usr/bin/python3" if version == "debian" else f"{PYTHONS}/{version}/bin/python3"
    plain = recorded("--", python)
    medians = (statistics.median(slowdown(way(python), plain) for _ in range(ROUNDS))
               for way in WAYS.values())
    start = statistics.median(start_ms(counting("^$")(python), plain) for _ in range(ROUNDS))
    return [version, *(f"{median:.2f}" for median in medians), f"{start:.0f}"]


print_table(["Python", *WAYS, "start, ms"], map(measure, sys.argv[1:] or VERSIONS))
