"""Keeps small objects in a global, beside more that it drops, and prints how many bytes it kept.

With a file's name, it first makes NAME.reached and waits for that file."""

import os
import sys
import time

COUNT = 40000
kept = [None] * COUNT


def remember(i):
    kept[i] = b"%200d" % i  # the leak


def handle(i):
    for _ in range(5):
        b"%200d" % i
    remember(i)


if len(sys.argv) > 1:
    open(sys.argv[1] + ".reached", "w").close()
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.002)
    bytearray(10000)
for number in range(COUNT):
    handle(number)
print(COUNT * sys.getsizeof(kept[0]))
