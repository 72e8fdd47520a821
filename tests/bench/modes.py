#!/usr/bin/python3
"""What the modes cost: wall time on 2,000 sleeping threads, and each mode on a busy redis."""

import collections
import json
import os
import pathlib
import signal
import socket
import statistics
import subprocess
import tempfile
import time

import workloads
from harness import HOTWALK, REPO, print_table, spread

THREADS, SECONDS = 2000, 10
ROUNDS = int(os.environ.get("ROUNDS", 30))
MODES = ("cpu", "wall", "memory", "network")


def sleeping_threads():
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", "-pthread", "-o", "waits",
                    REPO / "tests/workloads/record/waits.c"], check=True)
    with subprocess.Popen(["./waits", "sleep", str(THREADS)], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        folded = subprocess.run(
            [HOTWALK, "record", "--mode", "wall", "-d", str(SECONDS), "-p", str(process.pid),
             "--by-thread", "--show-ids", "-f", "folded", "--stats", "stats"],
            check=True, capture_output=True, text=True).stdout
        process.kill()
    sums = collections.Counter()
    for line in folded.splitlines():
        sums[line.split(";")[1]] += int(line.rpartition(" ")[2]) / 1e6
    stats = json.loads(pathlib.Path("stats").read_text())
    elapsed = stats["duration_seconds"]
    print_table(["Threads", "hotwalk's CPU, of one core", "Each thread's sum, % of the time"],
                [[f"{len(sums):,}", f"{stats['profiler_cpu_seconds'] / elapsed:.1%}",
                  spread(sums.values(), 2, 100 / elapsed)]])


def request_rate(client):
    def reading():
        client.sendall(b"INFO stats\r\n")
        text = client.recv(1 << 16).decode()
        return int(text.split("total_commands_processed:")[1].split()[0]), time.monotonic()

    first, start = reading()
    time.sleep(0.2)
    last, end = reading()
    return (last - first) / (end - start)


def slowdowns(mode, server_pid, client):
    """The machine's speed wanders, so each recorded stretch is set against its two neighbours."""
    results = []
    for _ in range(ROUNDS):
        before = request_rate(client)
        with subprocess.Popen([HOTWALK, "record", "--mode", mode, "-p", str(server_pid),
                               "--no-inline", "-o", "out.pb.gz"],
                              stderr=subprocess.DEVNULL) as recorder:
            time.sleep(0.4)
            during = request_rate(client)
            recorder.send_signal(signal.SIGTERM)
        if recorder.returncode:
            raise RuntimeError(f"--mode {mode} ended with {recorder.returncode}")
        results.append((before + request_rate(client)) / 2 / during - 1)
    return results


def busy_redis():
    with workloads.prepare("redis", 1) as job, socket.socket(socket.AF_UNIX) as client:
        path = job.command[job.command.index("-s") + 1]
        client.connect(path)
        # Without pipelining, each request is two socket calls: the worst case for network mode.
        with subprocess.Popen(["redis-benchmark", "-s", path, "-q", "-n", "2000000000", "-r",
                               "100000", "-t", "set"], stdout=subprocess.DEVNULL) as load:
            try:
                time.sleep(1)
                results = {mode: slowdowns(mode, job.server_pid, client) for mode in MODES}
            finally:
                load.kill()
    print_table(["Mode", f"Slowdown of redis, %: median of {ROUNDS}", "Quartiles"],
                [[mode, f"{statistics.median(values) * 100:.1f}",
                  " to ".join(f"{q * 100:.1f}" for q in statistics.quantiles(values)[::2])]
                 for mode, values in results.items()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sleeping_threads()
        busy_redis()
