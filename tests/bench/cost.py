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
from harness import HOTWALK, REPO, measure, measuring, print_table, spread

HZ = "999"
WORK = os.environ.get("WORK", "g++,xz,postgresql,redis,python,shell").split(",")
ROUNDS = int(os.environ.get("ROUNDS", 3))
JOB_SECONDS = float(os.environ.get("JOB_SECONDS", 5))
PROFILERS = re.compile(os.environ.get("PROFILERS", ""))
OTHER_BUILDS = [os.path.abspath(path) for path in os.environ.get("OTHER_BUILDS", "").split()]
START_UP_RUNS = 41
RELEASE = shutil.which("hotwalk", path=f"{REPO}/build/bench/release-0.1.0/build")
PERF = shutil.which("perf")
BCC = shutil.which("profile-libbpf", path=f"{REPO}/build/bench/bcc:{os.environ['PATH']}")
PY_SPY = shutil.which("py-spy", path=f"{REPO}/build/bench/py-spy/bin:{os.environ['PATH']}")
SINGLE_PROCESS = {"xz", "redis", "python"}
JOB_START_SECONDS, PROFILER_START_SECONDS = 0.05, 0.5
COLUMNS = ["Whole", "Own CPU, s", "Wait, s", "Peak, MiB", "Bytes a sample", "Job, s"]

# A peer's stack counts as whole if it has a frame that only a root leads to, or no user part.
ROOT = re.compile(r"\b(__libc_start_\w+|start_thread|_dl_start\w*|_dl_init|do_exit|bprm_execve)\b")
PYTHON_ROOT = re.compile("^<module>")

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


def beside(command, job, holds_job=True, ends_with_target=False):
    """Runs a profiler that attaches to one PID, and ends on SIGINT. Unless it needs a target that
    runs, the job is stopped while it starts."""
    with (subprocess.Popen(job.command, stdout=subprocess.DEVNULL) as work,
          open("printed", "w") as printed):
        start = time.time()
        time.sleep(JOB_START_SECONDS)
        if holds_job:
            work.send_signal(signal.SIGSTOP)
        with measuring([*command, "-p", job.server_pid or work.pid], printed, process_group=0,
                       preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
                       ) as (group, usage):
            if holds_job:
                time.sleep(PROFILER_START_SECONDS)
                start += PROFILER_START_SECONDS
                work.send_signal(signal.SIGCONT)
            work.wait()
            end = time.time()
            if job.server_pid or not ends_with_target:
                os.killpg(group, signal.SIGINT)
    if work.returncode:
        raise RuntimeError(f"{job.command} failed")
    return Result(end - start, usage.cpu, time.time() - end, usage.peak_bytes)


def count_folded(result, path, root=ROOT):
    result.stored_bytes = os.path.getsize(path)
    for line in pathlib.Path(path).read_text(errors="replace").splitlines():
        stack, _, count = line.rpartition(" ")
        if count.isdigit():
            result.samples += int(count)
            result.whole += int(count) * bool(root.search(stack))
    return result


def hotwalk(work, job, program, *options):
    """Where bcc can take part, hotwalk attaches to the job as bcc does."""
    command = [program, "record", "-F", HZ, *options, "-o", "out.pb.gz", "--stats", "stats.json"]
    result = (beside(command, job, ends_with_target=True) if work in SINGLE_PROCESS
              else around([*command, *job.target, "--"], job))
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


def builds():
    """By name: the path of each build of hotwalk, or None if it is missing."""
    return {"hotwalk": HOTWALK, "release 0.1.0": RELEASE,
            **{os.path.basename(path): path for path in OTHER_BUILDS}}


def profilers(work):
    """By name: a function from a job to its result, or the reason why there is none."""
    table = {
        "none": lambda job: around([], job),
        **{name: (lambda job, path=path: hotwalk(work, job, path)) if path else "missing"
           for name, path in builds().items()},
        "hotwalk --no-inline": lambda job: hotwalk(work, job, HOTWALK, "--no-inline"),
        "perf DWARF": (lambda job: perf(job, "dwarf")) if PERF else "missing",
        "perf -g": (lambda job: perf(job, "fp")) if PERF else "missing",
    }
    if work in SINGLE_PROCESS:  # bcc follows no children
        table["bcc profile"] = "missing" if not BCC else lambda job: count_folded(
            beside([BCC, "-f", "-F", HZ], job), "printed")
    if work == "python":
        spy = [PY_SPY, "record", "-r", HZ, "-f", "raw", "-o", "spy"]
        table["py-spy"] = "missing" if not PY_SPY else lambda job: count_folded(
            beside(spy, job, holds_job=False, ends_with_target=True), "spy", PYTHON_ROOT)
    return {name: how for name, how in table.items() if PROFILERS.search(name)}


def median(results, field):
    return statistics.median(getattr(result, field) for result in results)


def cells(results):
    """Under the titles of COLUMNS."""
    job_seconds = spread([result.job for result in results], 1)
    samples = sum(result.samples for result in results)
    if not samples:
        return [""] * (len(COLUMNS) - 1) + [job_seconds]
    return [f"{sum(result.whole for result in results) / samples:.1%}",
            spread([result.cpu for result in results], 3), f"{median(results, 'wait'):.2f}",
            f"{median(results, 'peak_bytes') / 2**20:.0f}",
            f"{sum(result.stored_bytes for result in results) / samples:,.0f}", job_seconds]


def size_of(work):
    """The size at which the job takes JOB_SECONDS on this machine."""
    with workloads.prepare(work, JOB_SECONDS / 2) as job:
        return JOB_SECONDS / 2 * JOB_SECONDS / around([], job).job


def rows_of(work):
    table = profilers(work)
    usable = [name for name, profiler in table.items() if callable(profiler)]
    results = {name: [] for name in usable}
    with workloads.prepare(work, size_of(work)) as job:
        for number in range(ROUNDS):
            for name in usable[::-1] if number % 2 else usable:
                results[name].append(table[name](job))
    own_cpu = {name: median(results[name], "cpu") for name in usable}
    for name, profiler in table.items():
        if name not in usable:
            yield [work, name, profiler, *[""] * len(COLUMNS)]
            continue
        has_ratio = name != "hotwalk" and "hotwalk" in usable and results[name][0].samples
        yield [work, name, *cells(results[name]),
               f"{own_cpu['hotwalk'] / own_cpu[name]:.2f}" if has_ratio else ""]


def compare_start_up():
    """A shell may start any runtime, so for one hotwalk loads all its walkers."""
    usages = {(command, name): [] for command in ("true", "sh -c true")
              for name, path in builds().items() if path}
    for _ in range(START_UP_RUNS):
        for (command, name), used in usages.items():
            used.append(measure([builds()[name], "record", "-o", "out.pb.gz", "--",
                                 *command.split()]))
    if PERF and PROFILERS.search("perf DWARF"):
        script = (f"{PERF} record -q -N -e cpu-clock --call-graph dwarf -o perf.data true && "
                  f"{PERF} script --no-inline -i perf.data")
        usages["true", "perf DWARF"] = [measure(["sh", "-c", script]) for _ in range(ROUNDS)]
    print_table(["Command", "Profiler", "Time, ms", "CPU, ms"],
                [[f"`{command}`", name, spread([usage.wall for usage in used], 0, 1000),
                  spread([usage.cpu for usage in used], 0, 1000)]
                 for (command, name), used in usages.items()])


def main():
    print(f"Median and range of {START_UP_RUNS} starts, and of {ROUNDS} rounds at {HZ} Hz.\n")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.mkfifo("finished")
        compare_start_up()
        print_table(["Work", "Profiler", *COLUMNS, "hotwalk's CPU over this one's"],
                    (row for work in WORK for row in rows_of(work)))


if __name__ == "__main__":
    main()
