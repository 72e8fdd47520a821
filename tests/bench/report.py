#!/usr/bin/python3
"""hotwalk report beside go tool pprof -top, on 100,000 distinct stacks."""

import pathlib
import random
import subprocess
import tempfile

from harness import HOTWALK, measure, print_table, spread

STACKS = 100_000
FUNCTIONS = 20_000
ROUNDS = 5


def write_stacks(path):
    """Walks of 10 to 50 calls through a graph in which each function calls four others."""
    chance = random.Random(1)
    names = [f"module_{n % 97}::function_{n}" for n in range(FUNCTIONS)]
    callees = [chance.sample(range(FUNCTIONS), 4) for _ in names]
    stacks = {}
    while len(stacks) < STACKS:
        walk = [0]
        for turn in chance.choices(range(4), (27, 9, 3, 1), k=chance.randint(10, 50)):
            walk.append(callees[walk[-1]][turn])
        stacks[";".join(names[n] for n in walk)] = chance.randint(1, 20)
    path.write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))


def main():
    # The tool itself, so that the go command's own start-up is not counted.
    pprof = subprocess.check_output(["go", "tool", "-n", "pprof"], text=True).strip()
    with tempfile.TemporaryDirectory() as name:
        folded, stored = pathlib.Path(name, "a.folded"), pathlib.Path(name, "a.pb.gz")
        write_stacks(folded)
        subprocess.run([HOTWALK, "report", folded, "-o", stored], check=True)
        commands = {
            "go tool pprof -top": [pprof, "-top", stored],
            "report a.pb.gz": [HOTWALK, "report", stored],
            "report a.folded": [HOTWALK, "report", folded],
            **{f"report a.pb.gz -f {format}": [HOTWALK, "report", stored, "-f", format]
               for format in ("folded", "pprof", "tree", "speedscope")},
        }
        rounds = [[measure(command) for command in commands.values()] for _ in range(ROUNDS)]
    print_table(
        ["100,000 stacks", "Seconds", "Times as fast", "Peak MiB", "Share of the memory"],
        [[f"`{title}`",
          spread([runs[i].wall for runs in rounds]),
          spread([runs[0].wall / runs[i].wall for runs in rounds], 1),
          spread([runs[i].peak_bytes for runs in rounds], 0, 2**-20),
          spread([runs[i].peak_bytes / runs[0].peak_bytes for runs in rounds])]
         for i, title in enumerate(commands)])


if __name__ == "__main__":
    main()
