"""Does a fixed amount of Python work in stages that take turns faster than samples are taken.

Usage: stages.py STAGE=UNITS... A unit is roughly a millisecond.
"""
import re
import sys

ROUNDS = 1000
WORD = re.compile(r"[a-z]+|\d+")
TABLE = list(range(1000, 1000 + (1 << 20)))


def arithmetic(steps):
    total = 0
    for i in range(steps):
        total = (total * 31 + i) % 1000003
    return total


def tokenize(steps):
    for _ in range(steps):
        WORD.findall("the 12 quick brown foxes jump over 345 lazy dogs")


def render(steps):
    for i in range(steps):
        f"{i:08d} {i / 7:.3f}".upper().split()


def rank(steps):
    for i in range(steps):
        sorted({(j * 37 + i) % 101 for j in range(12)})


def look_up(steps, at=[0]):
    index = at[0]
    for _ in range(steps):
        index = (TABLE[index] * 1664525 + 12346) & 0xFFFFF
    at[0] = index


STEPS_PER_UNIT = {arithmetic: 25000, tokenize: 900, render: 2500, rank: 900, look_up: 5000}


def main():
    units = dict(word.split("=") for word in sys.argv[1:])
    steps = {stage: rate * float(units.get(stage.__name__, 0)) / ROUNDS
             for stage, rate in STEPS_PER_UNIT.items()}
    for turn in range(ROUNDS):
        for stage, each in steps.items():
            stage(int(each * (turn + 1)) - int(each * turn))


main()
