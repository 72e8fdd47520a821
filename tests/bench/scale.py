#!/usr/bin/python3
"""The user-space pipeline at the rates of big machines, fed from memory by replay.c."""

import contextlib
import json
import os
import signal
import subprocess

import workloads
from harness import REPO, print_table

PYTHON = ("import json\nrows = [{'id': i} for i in range(2000)]\n"
          "while True: json.loads(json.dumps(sorted(rows, key=lambda row: -row['id'])))")
CXX = "#include <regex>\n" + "".join(
    f"bool f{i}(const {char} *s) {{ return std::regex_match(s, std::basic_regex<{char}>(s)); }}\n"
    for i, char in enumerate(["char", "wchar_t"]))


def start(cleanup, command, **options):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    return process


def replay(cpus, hz, seconds, processes):
    with contextlib.ExitStack() as cleanup:
        redis = cleanup.enter_context(workloads.prepare("redis", 60))
        cleanup.callback(os.kill, redis.server_pid, signal.SIGCONT)
        start(cleanup, redis.command)
        cc1plus = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
        compiler = start(cleanup, [cc1plus, "-quiet", "-imultiarch", "x86_64-linux-gnu", "-O3",
                                   "-D_GNU_SOURCE", "-o", "-"], stdin=subprocess.PIPE)
        compiler.stdin.write(CXX.encode())
        compiler.stdin.close()
        pids = [redis.server_pid, compiler.pid,
                start(cleanup, ["xz", "-c", "-T1"], stdin=cleanup.enter_context(
                    open("/dev/urandom", "rb"))).pid,
                start(cleanup, ["/usr/bin/python3", "-c", PYTHON]).pid]
        command = [REPO / "build/tests/bench/replay", cpus, hz, seconds, processes, *pids]
        return json.loads(subprocess.check_output(workloads.words(command)))


def main():
    rows = []
    for cpus, hz, seconds, forks in ((256, 99, 5, 64), (64, 999, 5, 16),
                                     (256, 99, 1, 5), (256, 99, 10, 50)):
        result = replay(cpus, hz, seconds, forks)
        rows.append([
            f"{cpus} CPUs at {hz} Hz", f"{seconds} s", 4 * forks, f"{result['sent']:,}",
            result["lost"], f"{result['whole'] / result['sent']:.2%}",
            f"{result['bytes'] / result['sent'] / 1024:.1f}", f"{result['distinct']:,}",
            f"{result['cpu'] / seconds:.1%}", f"{result['heap_kb'] / 1024:.0f}"])
    print_table(["Machine", "Time", "Processes", "Samples", "Lost", "Whole", "KiB a sample",
                 "Distinct", "Of one core", "Heap, MiB"], rows)


if __name__ == "__main__":
    main()
