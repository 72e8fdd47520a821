#!/usr/bin/python3
"""What each profiler costs on real work: its own CPU, the wait, the slowdown, memory and disk.

Rounds are interleaved. WORK, ROUNDS and JOB_SECONDS in the environment choose less, and so does
PROFILERS, a regular expression. OTHER_BUILDS lists other builds of hotwalk to measure beside it.
"""

import dataclasses
import json
import os
import pathlib
import re
import shutil
import signal
import statistics
import subprocess
import tempfile
import time

import workloads
from harness import HOTWALK, REPO, measure, print_table, spread

HZ = "999"
WORK = os.environ.get("WORK", "g++,xz,postgresql,redis,python,shell").split(",")
ROUNDS = int(os.environ.get("ROUNDS", 3))
JOB_SECONDS = float(os.environ.get("JOB_SECONDS", 5))
PROFILERS = re.compile(os.environ.get("PROFILERS", ""))
OTHER_BUILDS = [os.path.abspath(path) for path in os.environ.get("OTHER_BUILDS", "").split()]
FLOOR = REPO / "build/tests/bench/floor"
PERF = shutil.which("perf")
BCC = shutil.which("profile-libbpf", path=f"{REPO}/build/bench/bcc:{os.environ['PATH']}")
PY_SPY = shutil.which("py-spy", path=f"{REPO}/build/bench/py-spy/bin:{os.environ['PATH']}")
SINGLE_PROCESS = {"xz", "redis", "python"}

# A peer's stack counts as whole if it has a frame that only a root leads to, or no user part.
ROOT = re.compile(r"\b(__libc_start_\w+|start_thread|_dl_start\w*|_dl_init|do_exit|bprm_execve)\b")

# The job is orphaned, so that its CPU time and memory are not added to the profiler's.
DETACHED = """setsid -f sh -c 'date +%s.%N >start; "$@" >/dev/null 2>&1; echo $? >status
    date +%s.%N >end; exec echo >finished' job "$@"; read -r _ <finished"""


@dataclasses.dataclass
class Result:
    job: float  # seconds of wall time
    cpu: float = 0
    wait: float = 0
    peak_bytes: int = 0
    stored_bytes: int = 0
    samples: int = 0
    whole: int = 0


def around(prefix, job):
    """Runs a profiler that takes the job as its command."""
    usage = measure([*prefix, "sh", "-c", DETACHED, "sh", *job.command])
    now = time.time()
    start, end, status = (float(pathlib.Path(name).read_text())
                          for name in ("start", "end", "status"))
    if status:
        raise RuntimeError(f"{job.command} failed")
    return Result(end - start, usage.cpu, now - end, usage.peak_bytes)


def beside(command, job, head_start):
    """Runs a profiler that attaches to one PID, and gives up on SIGINT."""
    with subprocess.Popen(["sh", "-c", 'read -r _; exec "$@"', "sh", *job.command], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as work:
        if not head_start:
            work.stdin.write("\n")
            work.stdin.flush()
        start = time.time()
        time.sleep(0 if head_start else 0.05)
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", "usage", *command,
                 "-p", str(job.server_pid or work.pid)]
        with open("printed", "w") as printed, subprocess.Popen(
                timed, stdout=printed, stderr=subprocess.DEVNULL, process_group=0,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as profiler:
            if head_start:
                time.sleep(head_start)
                start = time.time()
            work.communicate("\n" if head_start else None)
            end = time.time()
            os.killpg(profiler.pid, signal.SIGINT)
    user, system, peak = map(float, pathlib.Path("usage").read_text().split()[-3:])
    return Result(end - start, user + system, time.time() - end, int(peak) * 1024)


def count_folded(result, path, root=ROOT):
    result.stored_bytes = os.path.getsize(path)
    for line in pathlib.Path(path).read_text(errors="replace").splitlines():
        stack, _, count = line.rpartition(" ")
        if count.isdigit():
            result.samples += int(count)
            result.whole += int(count) * bool(root.search(stack))
    return result


def hotwalk(job, *options, program=HOTWALK):
    result = around([program, "record", "-F", HZ, *options, *job.target, "-o", "out.pb.gz",
                     "--stats", "stats.json", "--"], job)
    stats = json.loads(pathlib.Path("stats.json").read_text())
    result.samples, result.whole = stats["taken"], stats["whole"]
    result.stored_bytes = os.path.getsize("out.pb.gz")
    return result


def perf(job, call_graph):
    result = around([PERF, "record", "-q", "-N", "-e", "cpu-clock", "-F", HZ, "--call-graph",
                     call_graph, *job.target, "-o", "perf.data", "--"], job)
    with open("script", "w") as script:
        usage = measure([PERF, "script", "--no-inline", "-i", "perf.data"], stdout=script)
    stacks = pathlib.Path("script").read_text(errors="replace").strip().split("\n\n")
    result.cpu += usage.cpu
    result.wait += usage.wall
    result.peak_bytes = max(result.peak_bytes, usage.peak_bytes)
    result.samples, result.whole = len(stacks), sum(bool(ROOT.search(s)) for s in stacks)
    result.stored_bytes = os.path.getsize("perf.data")
    os.remove("perf.data")
    return result


def profilers(work):
    """By name: a function from a job to its result, or the reason why there is none."""
    table = {
        "none": lambda job: around([], job),
        "floor": lambda job: around([FLOOR, HZ], job),
        "hotwalk": lambda job: hotwalk(job, "--no-inline"),
        **{os.path.basename(path): lambda job, path=path: hotwalk(job, "--no-inline", program=path)
           for path in OTHER_BUILDS},
        "hotwalk, inlines": hotwalk,
        "perf DWARF": (lambda job: perf(job, "dwarf")) if PERF else "missing",
        "perf -g": (lambda job: perf(job, "fp")) if PERF else "missing",
        "bcc profile": "missing" if not BCC else "follows no children" if work not in SINGLE_PROCESS
        else lambda job: count_folded(beside([BCC, "-f", "-F", HZ], job, 0.5), "printed"),
    }
    if work == "python":
        spy = [PY_SPY, "record", "-r", HZ, "-f", "raw", "-o", "spy"]
        table["py-spy"] = "missing" if not PY_SPY else \
            lambda job: count_folded(beside(spy, job, 0), "spy", re.compile("^<module>"))
    return {name: how for name, how in table.items() if name == "none" or PROFILERS.search(name)}


def median(results, field):
    return statistics.median(getattr(result, field) for result in results)


def row(name, results, everyone):
    slowdown = spread([ours.job / plain.job - 1 for ours, plain in zip(results, everyone["none"])],
                      1, 100)
    samples = sum(result.samples for result in results)
    if not samples:
        return [name, "", slowdown, "", "", "", "", ""]
    peer = everyone.get("perf DWARF", results)
    ratios = ", ".join(f"{median(results, field) / median(peer, field):.2f}"
                       for field in ("cpu", "wait", "peak_bytes"))
    return [name, f"{sum(result.whole for result in results) / samples:.1%}", slowdown,
            spread([result.cpu for result in results]), spread([result.wait for result in results]),
            f"{median(results, 'peak_bytes') / 2**20:.0f}",
            f"{sum(result.stored_bytes for result in results) / samples:,.0f}", ratios]


def size_of(work):
    """The size at which the job takes JOB_SECONDS on this machine."""
    with workloads.prepare(work, JOB_SECONDS / 2) as job:
        return JOB_SECONDS / 2 * JOB_SECONDS / around([], job).job


def compare_on(work):
    table = profilers(work)
    usable = [name for name, profiler in table.items() if callable(profiler)]
    results = {name: [] for name in usable}
    with workloads.prepare(work, size_of(work)) as job:
        for number in range(ROUNDS):
            for name in usable[::-1] if number % 2 else usable:
                results[name].append(table[name](job))
    print(f"### {work}: {median(results['none'], 'job'):.1f} s without a profiler\n")
    print_table(["Profiler", "Whole", "Slowdown, %", "Own CPU, s", "Wait, s", "Peak, MiB",
                 "Bytes a sample", "CPU, wait and peak over perf DWARF's"],
                [row(name, results[name], results) if name in usable else [name, table[name]]
                 for name in list(table)[1:]])


def compare_start_up():
    commands = {os.path.basename(path): [path, "record", "-o", "out.pb.gz", "--", "true"]
                for path in (HOTWALK, *OTHER_BUILDS)}
    if PERF and PROFILERS.search("perf DWARF"):
        commands["perf DWARF"] = ["sh", "-c", f"{PERF} record -q -N -e cpu-clock --call-graph dwarf"
                                  f" -o perf.data true && {PERF} script --no-inline -i perf.data"]
    times = {name: [] for name in commands}
    for _ in range(max(ROUNDS, 5)):
        for name, command in commands.items():
            times[name].append(measure(command).wall)
    print_table(["Profiler", "`record -- true`, s"],
                [[name, spread(values, 3)] for name, values in times.items()])


def main():
    print(f"At {HZ} Hz: the median of {ROUNDS} rounds, and the range.\n")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.mkfifo("finished")
        compare_start_up()
        for work in WORK:
            compare_on(work)


if __name__ == "__main__":
    main()
