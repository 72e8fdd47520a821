"""Runs code that numba has compiled, which calls more such code, and the C library's pow."""
import math
import time

import numba


@numba.njit
def leaf(depth, x):
    if depth:
        return math.sqrt(leaf(depth - 1, x)) + x
    total = 0.0
    for i in range(20000):
        total += math.pow(x, i * 1e-5)
    return total


def drive():
    end = time.process_time() + 0.7
    while time.process_time() < end:
        leaf(3, 1.5)


leaf(0, 1.5)
drive()
