#!/usr/bin/python3
"""What it costs to leave `hotwalk serve` running: CPU with all runtimes, then memory over a soak.

Everything runs in a PID namespace of its own, so the server's "whole machine" is the benchmark.
"""

import argparse
import contextlib
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator, Sequence

import busy
from harness import HOTWALK, REPO, print_table

PROCESSES_PER_SECOND = 30
PROCESSES_PER_BINARY = 10
DEFAULT_HZ = 19
# The second takes as many samples as the first would on a larger machine.
SOAK_RATES = (DEFAULT_HZ, 499)
REPORT_ROWS = 5
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))

Command = list[str | pathlib.Path]


@contextlib.contextmanager
def running(command: Command, log: pathlib.Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def wait_for(path: pathlib.Path, pattern: str, process: subprocess.Popen[bytes]) -> str:
    while not (path.exists() and (found := re.search(pattern, path.read_text()))):
        if process.poll() is not None:
            sys.exit(f"{process.args!r} ended: {path.exists() and path.read_text()}")
        time.sleep(0.05)
    return found[1]


class Server:
    """It stores its windows, and pushes them."""

    def __init__(self, stack: contextlib.ExitStack, folder: pathlib.Path, hz: int,
                 options: Sequence[str] = ()) -> None:
        folder.mkdir()
        store = stack.enter_context(running([REPO / "tests/standins/pyroscope.py", folder],
                                            folder / "store.log"))
        port = wait_for(folder / "port", r"(\d+)\n", store)
        self.hz = hz
        self.process = stack.enter_context(running(
            [HOTWALK, "serve", *([] if hz == DEFAULT_HZ else ["-F", str(hz)]), *options,
             "--listen", "127.0.0.1:0",
             "--dir", folder / "windows", "--push", f"http://127.0.0.1:{port}"],
            folder / "serve.log"))
        self.url = wait_for(folder / "serve.log", r"listening on (\S+)/\n", self.process)

    def get(self, path: str) -> bytes:
        with OPENER.open(self.url + path) as answer:
            return bytes(answer.read())

    def metrics(self) -> dict[str, float]:
        """Sums each metric over its labels."""
        sums: dict[str, float] = {}
        for name, value in re.findall(r"^(\w+)\S* (\S+)$", self.get("/metrics").decode(), re.M):
            sums[name] = sums.get(name, 0) + float(value)
        return sums

    def megabytes(self, field: str) -> str:
        status = pathlib.Path(f"/proc/{self.process.pid}/status").read_text()
        return f"{int(status.split(field + ':')[1].split()[0]) * 1024 / 1e6:.1f}"


def measure_cpu(folder: pathlib.Path, seconds: float, modes: str) -> None:
    cores = len(os.sched_getaffinity(0))
    with contextlib.ExitStack() as stack:
        workers = [pid for _, pid in stack.enter_context(busy.machine(1 + cores // 11))]
        listed = ",".join(map(str, workers))
        server = Server(stack, folder / "busy", DEFAULT_HZ, ["--mode", modes, "-p", listed])
        perf = stack.enter_context(running(
            ["perf", "record", "-F", "19", "-e", "cpu-clock", "--call-graph", "dwarf", "-N", "-B",
             "-o", folder / "perf.data", "-p", listed], folder / "perf.log"))
        time.sleep(12)  # past the start and the first window
        watched = [server.process.pid, perf.pid, *workers]
        before = [busy.cpu_seconds(pid) for pid in watched]
        time.sleep(seconds)
        ours, perfs, *work = (busy.cpu_seconds(pid) - start for pid, start in zip(watched, before))
        peak = server.megabytes("VmHWM")
    machine = seconds * cores
    print_table(
        ["Machine busy", "serve's share of it", "Peak MB",
         "Ratio to perf record, which only copies stacks"],
        [[f"{sum(work) / machine:.0%}", f"{ours / machine:.3%}", peak, f"{ours / perfs:.1f}"]])


class Churn:
    """Runs short processes from binaries that keep changing, and now and then a real program."""

    REAL: list[Command] = [["/usr/bin/python3", "-S", "-c", "import json"],
                           ["ls", "-lR", "/etc/apt"],
                           ["bash", "-c", "for ((i = 0; i < 999; i++)); do :; done"],
                           ["git", "--version"], ["unshare", "--mount", "sleep", "0.01"]]

    def __init__(self, folder: pathlib.Path) -> None:
        self.folder = folder
        self.path = folder / "job"
        self.processes = self.binaries = 0
        subprocess.run(["gcc", "-O2", "-Wl,--build-id=0x" + b"job_00000000job_".hex(), "-o",
                        self.path, REPO / "tests/workloads/short_job.c"], check=True)
        self.template = self.path.read_bytes()

    def replace_binary(self) -> None:
        self.binaries += 1
        self.path.unlink()
        self.path = self.folder / f"job{self.binaries % 100}"
        self.path.write_bytes(self.template.replace(b"job_00000000", b"job_%08d" % self.binaries))
        self.path.chmod(0o755)

    def run_until(self, deadline: float) -> None:
        due = time.monotonic()
        while due < deadline:
            if self.processes % PROCESSES_PER_BINARY == 0:
                self.replace_binary()
            second, within = divmod(self.processes, PROCESSES_PER_SECOND)
            command = [self.path] if within else self.REAL[second % len(self.REAL)]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            self.processes += 1
            due = max(due + 1 / PROCESSES_PER_SECOND, time.monotonic())
            time.sleep(max(0, due - time.monotonic()))


def visit(server: Server, done: threading.Event) -> None:
    """A collector, someone who opens the page, and totals that nobody resets."""
    while not done.is_set():
        for path in ["/debug/pprof/profile?seconds=14"] * 4 + ["/", "/flame"]:
            if not done.is_set():
                server.get(path)


def soak(folder: pathlib.Path, minutes: float, rates: list[int]) -> None:
    churn = Churn(folder)
    rows: dict[int, list[list[object]]] = {hz: [] for hz in rates}
    done = threading.Event()
    with contextlib.ExitStack() as stack:
        servers = [Server(stack, folder / str(hz), hz) for hz in rates]
        visitors = [threading.Thread(target=visit, args=(server, done)) for server in servers]
        for visitor in visitors:
            visitor.start()
            stack.callback(visitor.join)
        stack.callback(done.set)
        start = time.monotonic()
        for step in range(1, REPORT_ROWS + 1):
            churn.run_until(start + 60 * minutes * step / REPORT_ROWS)
            for server in servers:
                metrics = server.metrics()
                rows[server.hz].append(
                    [server.hz, f"{minutes * step / REPORT_ROWS:g}", churn.processes,
                     churn.binaries, server.megabytes("VmRSS"), server.megabytes("VmHWM"),
                     *(int(metrics[name]) for name in (
                         "process_open_fds", "hotwalk_samples_kept_total",
                         "hotwalk_samples_truncated_total", "hotwalk_samples_lost_total"))])
        if not all(visitor.is_alive() for visitor in visitors):
            sys.exit("a request failed during the soak")
    print_table(["Hz", "Minute", "Processes", "Binaries", "Resident MB", "Peak MB", "Descriptors",
                 "Samples", "Truncated", "Lost"], [row for hz in rates for row in rows[hz]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=20,
                        help="of the soak; 0 for none")
    parser.add_argument("--rates", type=int, nargs="+", default=SOAK_RATES, metavar="HZ",
                        help="one server for each")
    parser.add_argument("--busy-seconds", type=float, default=60, help="0 leaves the CPU part out")
    parser.add_argument("--mode", default="cpu", help="of the server in the CPU part")
    options = parser.parse_args()
    busy.enter_own_namespace()
    os.environ["no_proxy"] = "*"
    os.environ.pop("SUDO_UID", None)
    with tempfile.TemporaryDirectory() as name:
        if options.busy_seconds:
            measure_cpu(pathlib.Path(name), options.busy_seconds, options.mode)
        if options.minutes:
            soak(pathlib.Path(name), options.minutes, options.rates)


if __name__ == "__main__":
    main()
