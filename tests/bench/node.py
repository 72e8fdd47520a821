#!/usr/bin/python3
"""node: TypeScript's compiler beside `node --cpu-prof`, and the slowdown beside that and the bare
timer.

Usage: node.py [compiler] [slowdown]. NODE names another node than the one on PATH.
"""

import collections
import contextlib
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile

import interpreters
import slowdown
from harness import HOTWALK, REPO, print_table

NODE = os.environ.get("NODE", "node")
COMPILE = [REPO / "tests/node_modules/typescript/lib/tsc.js", "-p", REPO / "tests/tsconfig.json"]
# The profiler of --cpu-prof. A worker gives it each command on the input, and then answers.
PEER = """const fs = require("fs"), session = new (require("inspector").Session)();
session.connectToMainThread();
session.post("Profiler.enable");
session.post("Profiler.setSamplingInterval", { interval: 1001 });
setInterval(() => {}, 1e9);
fs.createReadStream("", { fd: 0 }).on("data", (word) =>
  session.post(`Profiler.${word}`, (error) => fs.writeSync(2, error ? "!" : ".")));"""
CHAIN = [NODE, "-e",
         f"new worker_threads.Worker({json.dumps(PEER)}, {{ eval: true }});"
         "function c0() { for (let x = 0;;) { for (let i = 0; i < 5e4; i++) x = x * 31 + i | 0;"
         "fs.writeSync(1, '' + (x & 1)); } }" +
         "".join(f"function c{n + 1}() {{ c{n}(); }}" for n in range(interpreters.DEPTH)) +
         f"c{interpreters.DEPTH}();"]
COLLECTOR = "(garbage collector)"


def stacks_of(profile, *shaping):
    folded = subprocess.check_output([HOTWALK, "report", profile, "-f", "folded", *shaping],
                                     text=True, stderr=subprocess.DEVNULL)
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        yield stack.split(";")[1:], int(count)


def own_samples(profile):
    """By innermost function, but for the collector's, as the peer counts them."""
    counts = collections.Counter()
    for frames, count in stacks_of(profile):
        names = [found[1] for frame in frames if (found := re.match(r"(.*) \(.*\)$", frame))]
        if any("ProfilerConnection" in frame for frame in frames):
            continue  # the peer writes its file
        if any("Heap::CollectGarbage" in frame for frame in frames):
            counts[COLLECTOR] += count
        elif names:
            counts[names[-1]] += count
    return counts


def peer_samples(path):
    profile = json.loads(path.read_text())
    names = {node["id"]: node["callFrame"]["functionName"] or "(anonymous)"
             for node in profile["nodes"]}
    return collections.Counter(names[sample] for sample in profile["samples"]
                               if names[sample] not in ("(program)", "(idle)"))


def print_coverage(profile, stats):
    frames = collections.Counter()
    for stack, count in stacks_of(profile, "--frames", "javascript", "--lines"):
        for frame in stack:
            if frame != "[truncated]":
                frames.update({"all": count, "named": count * ("[JavaScript" not in frame),
                               "lined": count * bool(re.search(r":\d+\)$", frame))})
    print(f"{100 * stats['whole'] / stats['kept']:.2f}% of {stats['kept']} stacks are whole. Of "
          f"{frames['all']} JavaScript frames, {100 * frames['named'] / frames['all']:.2f}% have "
          f"a name and {100 * frames['lined'] / frames['all']:.2f}% a line.\n")


def compare(folder):
    """Both watch one run, since what is compiled and inlined differs from run to run. The peer
    makes V8 note more positions, so the coverage is that of a run without it."""
    def record(*options):
        subprocess.run([HOTWALK, "record", "-o", folder / "out.pb.gz", "--stats", folder / "stats",
                        "--", NODE, *options, *COMPILE], check=True, capture_output=True)

    record()
    print_coverage(folder / "out.pb.gz", json.loads((folder / "stats").read_text()))
    record("--cpu-prof", f"--cpu-prof-dir={folder}", "--cpu-prof-name=peer")
    ours, theirs = own_samples(folder / "out.pb.gz"), peer_samples(folder / "peer")
    print_table(["Function", "hotwalk, %", "--cpu-prof, %"],
                [[name, f"{100 * count / ours.total():.1f}",
                  f"{100 * theirs[name] / theirs.total():.1f}"]
                 for name, count in ours.most_common(10)])


def under_peer(program, progress):
    def send(word):
        program.stdin.write(word)
        assert program.stderr.read(1) == b"."

    @contextlib.contextmanager
    def sampling():
        send(b"start")
        yield
        send(b"stop")

    return slowdown.of_peer(progress, sampling)


def print_slowdowns(_folder):
    print(f"Slowdown in % at {slowdown.HZ} Hz, {interpreters.DEPTH} calls deep: the mean and its "
          "95% interval.\n")
    print_table(["Floor", "hotwalk", "hotwalk over the floor", "--cpu-prof"],
                [interpreters.slowdowns(CHAIN, under_peer, stdin=subprocess.PIPE,
                                        stderr=subprocess.PIPE, bufsize=0)])


PARTS = {"compiler": compare, "slowdown": print_slowdowns}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](pathlib.Path(scratch))
