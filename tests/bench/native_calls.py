#!/usr/bin/python3
"""Prints what counting native calls costs, beside strace -c and callgrind in the same run."""
import argparse

from harness import HOTWALK, measure, print_table, spread

COPY = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=10000"]
QUERY = ["jq", "-n", "[range(5000) | {name: tostring}] | length"]
CASES = [
    ("syscall:.*", COPY, ["strace", "-c", "-o", "/dev/null"]),
    ("^jv_object_set$", QUERY, ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"]),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    rows = []
    for pattern, command, peer in CASES:
        ours = [HOTWALK, "record", "--as-root", "--mode", "calls", "--count", pattern,
                "--no-inline", "-f", "folded", "-o", "-", "--"]
        ratios = [measure(ours + command).cpu / measure(peer + command).cpu for _ in range(rounds)]
        rows.append([f"`{pattern}`", command[0], peer[0], spread(ratios)])
    print_table(["Counted", "In", "Peer", "CPU time of tool and program, to the peer's"], rows)


if __name__ == "__main__":
    main()
