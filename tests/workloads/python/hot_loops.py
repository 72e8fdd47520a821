"""Loops that are hot enough for the JIT, and that call Python functions, also through C."""
import os
import sys
import time


def leaf(number):
    return number * number + 1


def rank(item):
    total = 0
    for number in range(50):
        total += leaf(number)
    return total


def inner():
    names = {}
    for number in range(10000):
        names[number & 255] = str(leaf(number))
        if number % 100 == 0:
            sorted([1, 2, 3], key=rank)


def outer(seconds=0.15):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        inner()


def switched_off():
    """Its own trampoline stays on the stack."""
    sys.deactivate_stack_trampoline()
    outer(0.05)


def forked():
    if os.fork() == 0:
        outer(0.05)
        os._exit(0)
    os.wait()


def naps():
    time.sleep(0.1)


def switched_on():
    sys.activate_stack_trampoline("perf")
    outer(0.05)
    forked()
    switched_off()


globals()[sys.argv[1]]()
