"""Runs a test suite under hotwalk's counts and under cProfile at once, and holds one to the other.

Usage: compare_cprofile.py HOTWALK [MODULE]
The suite is MODULE's unit tests, or else the standard library's own doctests.
"""

import collections
import cProfile
import ctypes
import doctest
import importlib
import inspect
import io
import os
import pickle
import re
import subprocess
import sys
import unittest

RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def load_suite(names):
    if names:
        return unittest.defaultTestLoader.discover(names[0])
    modules = "difflib statistics pickletools json collections _pydecimal _threading_local".split()
    return unittest.TestSuite(doctest.DocTestSuite(importlib.import_module(m)) for m in modules)


def key_of(code):
    """A path and a bare name; a built-in function has no path."""
    if isinstance(code, str):
        return "", re.match(r"<(?:built-in method |method '|function )?(?:\w+\.)*(\w*)", code)[1]
    return code.co_filename, code.co_name


def run_suite(names):
    """In a fork, whose counts have a PID of their own and so lack all that came before."""
    suite, runner = load_suite(names), unittest.TextTestRunner(io.StringIO())
    # The C library's own, which call nothing that cProfile would have to see.
    libc = ctypes.PyDLL(None)
    profile, fork, leave, wait = cProfile.Profile(), libc.fork, libc._exit, libc.wait
    pid = fork()
    if pid:
        sys.exit(os.waitpid(pid, 0)[1] != 0)
    profile.enable()
    result = runner.run(suite)
    profile.disable()
    if fork():
        wait(None)
        leave(0)
    calls, resumable = collections.Counter(), set()
    for entry in profile.getstats():
        calls[key_of(entry.code)] += entry.callcount
        if getattr(entry.code, "co_flags", 0) & RESUMABLE:
            resumable.add(key_of(entry.code))
    with open("cprofile.pickle", "wb") as file:
        pickle.dump((os.getppid(), result.testsRun, calls, resumable), file)
    leave(0)


def read_counts(hotwalk, pid):
    folded = subprocess.check_output(
        [hotwalk, "report", "suite.pb.gz", "--metric", "calls", "--where", f"pid={pid}", "--where",
         "thread=MainThread", "-f", "folded", "--frame-format", "{path}|{function}"], text=True)
    calls = collections.Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        path, _, name = stack.rsplit(";", 1)[1].rpartition("|")
        calls[path, name.rsplit(".", 1)[-1]] += int(count)
    return calls


def explain(key, ours, theirs, resumable):
    if ours == theirs:
        return "equal"
    if key in resumable and ours < theirs:
        return "cProfile counts each resumption of a generator"
    if not key[0] and ours > theirs:
        return "cProfile misses a built-in that C calls"
    if key in (("", "__new__"), ("", "__getstate__")):
        return "hotwalk leaves out the built-in __new__ and __getstate__"
    return None


def compare(hotwalk, names):
    subprocess.run([hotwalk, "record", "--count", ".", "-o", "suite.pb.gz", "--", sys.executable,
                    __file__, "--run", *names], check=True, capture_output=True)
    with open("cprofile.pickle", "rb") as file:
        pid, tests, theirs, resumable = pickle.load(file)
    ours = read_counts(hotwalk, pid)
    kinds = collections.defaultdict(list)
    for key in sorted({*ours, *theirs}):
        kinds[explain(key, ours[key], theirs[key], resumable)].append(key)
    print(f"{tests} tests")
    for kind, keys in kinds.items():
        print(f"{kind}: {len(keys)} functions, {sum(ours[key] for key in keys)} calls")
        if not kind:
            print("   ", [(*key, ours[key], theirs[key]) for key in keys[:40]])
    return None in kinds or len(kinds["equal"]) < 300


if sys.argv[1] == "--run":
    run_suite(sys.argv[2:])
sys.exit(compare(sys.argv[1], sys.argv[2:]))
