#!/usr/bin/python3
"""Java: javac and Tomcat beside async-profiler, and the slowdown beside that and the bare timer.

Usage: java.py [javac] [tomcat] [slowdown]. JDK names another JDK's folder than Debian's.
"""

import collections
import http.client
import json
import os
import pathlib
import random
import re
import signal
import subprocess
import sys
import tempfile
import zipfile

import slowdown
from harness import HOTWALK, REPO, print_table

JDK = pathlib.Path(os.environ.get("JDK", "/usr/lib/jvm/default-java"))
JARS = REPO / "build/bench/java"
CLASSPATH = f".:{JARS}/*"
REQUESTS = int(os.environ.get("REQUESTS", 6000))
PEER_OPTIONS = "event=cpu,interval=1001us"


def prepare():
    with zipfile.ZipFile(next(JARS.glob("commons-lang3-*.jar"))) as sources:
        sources.extractall("sources")
    with zipfile.ZipFile(next(JARS.glob("async-profiler-*.jar"))) as peer:
        peer.extract("linux-x64/libasyncProfiler.so")
    own = [REPO / "tests/workloads/java" / name for name in ("Site.java", "Chain.java")]
    subprocess.run([JDK / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-cp", CLASSPATH, "-d", ".",
                    *own], check=True)


def javac(recorder, options):
    subprocess.run([*recorder, JDK / "bin/javac", *(f"-J{option}" for option in options), "-d",
                    "classes", *pathlib.Path("sources").rglob("*.java")], check=True,
                   capture_output=True)


def tomcat(recorder, options):
    """Requests the small files and the folders of those sources."""
    paths = [f"/{path.relative_to('sources')}{'/' * path.is_dir()}"
             for path in sorted(pathlib.Path("sources/org").rglob("*"))
             if path.is_dir() or path.stat().st_size < 3000]
    with subprocess.Popen([*recorder, JDK / "bin/java", *options, "-cp", CLASSPATH, "Site",
                           "sources"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as server:
        port = next(int(line) for line in server.stdout if line.strip().isdigit())
        client = http.client.HTTPConnection("127.0.0.1", port)
        for number in range(REQUESTS):
            client.request("GET", paths[number % len(paths)])
            with client.getresponse() as response:
                assert response.status == 200 and response.read()
        server.communicate()


def stacks(path):
    for line in pathlib.Path(path).read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        yield stack.split(";"), int(count)


def innermost(path, pattern):
    """Counts samples by their innermost method, whose name the pattern gives."""
    counts = collections.Counter()
    for frames, count in stacks(path):
        if found := next(filter(None, map(re.compile(pattern).fullmatch, reversed(frames))), None):
            counts[re.sub(r"\$\$Lambda.*\.", "$$Lambda.", found[1].replace("/", "."))] += count
    return counts


def record(job, options):
    job([HOTWALK, "record", "-F", slowdown.HZ, "--frames", "java", "-o", "ours.folded", "--stats",
         "stats", "--"], options)
    return innermost("ours.folded", r"([^[ ]+\.[^ ]+)( \(.*)?")


def compare(job):
    """The peer has the compilers note every instruction, so hotwalk also runs without it."""
    alone = record(job, [])
    stats = json.loads(pathlib.Path("stats").read_text())
    named = collections.Counter()
    for frames, count in stacks("ours.folded"):
        for frame in frames[1:]:
            named[not frame.startswith("[")] += count * (frame != "[truncated]")
    print(f"{job.__name__}: {stats['whole']} of {stats['kept']} stacks are whole, and "
          f"{named[True]} of {named.total()} Java frames are named. hotwalk took "
          f"{stats['profiler_cpu_seconds']:.1f} CPU seconds, and the JVM "
          f"{stats['runs'][0]['cpu_seconds']:.1f}.\n")
    beside = record(job, [f"-agentpath:{os.getcwd()}/linux-x64/libasyncProfiler.so=start,"
                          f"{PEER_OPTIONS},ann,collapsed,file=theirs.folded"])
    theirs = innermost("theirs.folded", r"(.*)_\[[ij01]\]")
    columns = {"async-profiler": theirs, "hotwalk, same run": beside, "hotwalk alone": alone}
    print_table(["Method", *(f"{name}, % of {counts.total()}" for name, counts in columns.items())],
                [[name, *(f"{100 * counts[name] / counts.total():.1f}"
                          for counts in columns.values())]
                 for name, _ in (theirs + beside + alone).most_common(10)])


class Peer:
    """Starts and stops async-profiler in a Chain, at the signals that the others obey."""

    def __init__(self, program):
        self.program = program

    def send_signal(self, number):
        command = f"resume,{PEER_OPTIONS}" if number == signal.SIGUSR1 else "stop"
        self.program.stdin.write(f"{command}\n".encode())


def slowdowns():
    with (slowdown.running([JDK / "bin/java", "-cp", CLASSPATH, "Chain"], stdin=subprocess.PIPE,
                           bufsize=0) as program,
          slowdown.running([REPO / "build/tests/bench/floor", slowdown.HZ, "sleep", "1d"]) as floor,
          slowdown.running([HOTWALK, "record", "-F", slowdown.HZ, "--paused", "-p",
                            str(program.pid), "-f", "folded"]) as hotwalk):
        floor.send_signal(signal.SIGUSR2)
        rates = {None: [], floor: [], hotwalk: [], Peer(program): []}
        for _ in range(slowdown.ROUNDS):
            for profiler in random.sample(list(rates), len(rates)):
                rates[profiler].append(
                    slowdown.rate(lambda: slowdown.io_count([program.pid]), profiler))
    base, *others = rates.values()
    print(f"Slowdown in % at {slowdown.HZ} Hz, 30 calls deep: the mean and its 95% interval.\n")
    print_table(["Floor", "hotwalk", "async-profiler"],
                [[slowdown.excess(other, base, base) for other in others]])


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare()
        parts = {"javac": lambda: compare(javac), "tomcat": lambda: compare(tomcat),
                 "slowdown": slowdowns}
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
