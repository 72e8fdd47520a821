#!/usr/bin/python3
"""Measures how often the gate is right, next to a plain threshold on wall time.

    gate.py                       records a quiet pool and a noisy one, and evaluates both
    gate.py record DIR [--seconds N] [--neighbour]
    gate.py evaluate DIR... [--trials N]

A pool holds rounds of four real runs of each workload. Trials are drawn from it and decided by
the gate's own code; see gate_replay.c. Recording into a pool again adds to it.
"""
import argparse
import contextlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple

from harness import HOTWALK, REPO, print_table

REPLAY = "build/tests/bench/gate_replay"
PYTHON = "/usr/bin/python3"
CHANGE = 0.06  # of the whole
BLOCK_ROUNDS = 5  # the workloads take turns in blocks, so that each meets the machine's moods
OUTCOMES = ["passed", "caught", "alarmed", "open", "runs"]  # as gate_replay.c prints them

# The columns of the two tables: a method, and the outcomes that count.
UNCHANGED = {
    "`compare` alarms": ("compare", "caught", "alarmed"),
    "`compare` passes": ("compare", "passed"),
    "`compare` runs": ("compare", "runs"),
    "`diff` alarms": ("diff", "caught", "alarmed"),
    "`diff` passes": ("diff", "passed"),
    "Wall time alarms, 5 runs": ("wall5", "caught"),
    "Wall time alarms, as many runs": ("wall", "caught"),
}
SLOWER = {
    "`compare` catches": ("compare", "caught"),
    "`compare` passes": ("compare", "passed"),
    "`compare` runs": ("compare", "runs"),
    "`diff` catches": ("diff", "caught"),
    "`diff` inconclusive": ("diff", "open"),
    "`diff` passes": ("diff", "passed"),
    "Wall time catches, 5 runs": ("wall5", "caught"),
    "Wall time catches, as many runs": ("wall", "caught"),
}

# Thrashes the caches for a few seconds, rests for a few, and so on.
NEIGHBOUR = """
import random, time
block = bytearray(96 << 20)
while True:
    end = time.monotonic() + random.uniform(0.2, 4)
    while time.monotonic() < end:
        block[:48 << 20] = block[48 << 20:]
    time.sleep(random.uniform(0.2, 4))
"""


class Workload(NamedTuple):
    name: str
    title: str
    shares: dict[str, float]  # of about a second, by function
    slower: str
    faster: str


WORKLOADS = [
    Workload("compute", "Native, compute-bound",
             {"hash": .3, "checksum": .25, "iterate": .2, "sort": .15, "multiply": .1},
             "checksum", "hash"),
    Workload("memory", "Native, memory-bound",
             {"chase": .25, "stream": .15, "hash": .2, "sort": .15, "checksum": .2},
             "chase", "stream"),
    Workload("dominant", "Native, one function is 85%",
             {"hash": .85, "sort": .08, "checksum": .07}, "hash", "hash"),
    Workload("python", "Python",
             {"arithmetic": .25, "tokenize": .2, "render": .2, "rank": .15, "look_up": .15},
             "render", "arithmetic"),
]


def build(workload: Workload, units: dict[str, float], folder: Path) -> str:
    """Returns the command that runs this build."""
    folder.mkdir(parents=True, exist_ok=True)
    if workload.name == "python":
        script = folder / "stages.py"
        script.write_bytes((REPO / "tests/workloads/stages.py").read_bytes())
        return shlex.join([PYTHON, str(script), *(f"{k}={v}" for k, v in units.items())])
    program = str(folder / "stages")
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", "-o", program,
                    *(f"-D{name.upper()}={amount}" for name, amount in units.items()),
                    REPO / "tests/workloads/stages.c"], check=True)
    return shlex.quote(program)


def record(command: str, runs: int, output: Path) -> None:
    done = subprocess.run([HOTWALK, "record", "--as-root", "--repeat", str(runs), "-o", output,
                           "--", "sh", "-c", command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def seconds_by_function(profile: Path, runs: int) -> dict[str, float]:
    """Inclusive CPU time per run; the key "" has the total."""
    folded = subprocess.run([HOTWALK, "report", profile, "--metric", "cpu", "-f", "folded"],
                            check=True, capture_output=True, text=True).stdout
    seconds: dict[str, float] = {}
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        for name in {"", *(re.split(r"[ .]", frame)[0] for frame in stack.split(";"))}:
            seconds[name] = seconds.get(name, 0) + float(count) / 1e6 / runs
    return seconds


def prepare(workload: Workload, folder: Path) -> None:
    """Sizes the work to this machine, and writes the script that runs the builds in turn."""
    guess = {name: 1000 * share for name, share in workload.shares.items()}
    probe = folder / "probe.pprof"
    record(build(workload, guess, folder / "probe"), 2, probe)
    seconds = seconds_by_function(probe, 2)
    units = {name: guess[name] * share / seconds[name] for name, share in workload.shares.items()}
    whole = sum(workload.shares.values()) + seconds[""] - sum(seconds[name] for name in guess)

    def changed(name: str, sign: int) -> dict[str, float]:
        return {**units, name: units[name] * (1 + sign * CHANGE * whole / workload.shares[name])}

    variants = [units, changed(workload.slower, 1), units, changed(workload.faster, -1)]
    commands = [build(workload, each, folder / str(i)) for i, each in enumerate(variants)]
    turn = shlex.quote(str(folder / "turn"))
    cases = "".join(f"{i}) exec {command};;\n" for i, command in enumerate(commands))
    (folder / "next.sh").write_text(
        f"read -r turn <{turn}\necho $(((turn + 1) % 4)) >{turn}\ncase $turn in\n{cases}esac\n")


@contextlib.contextmanager
def neighbour(wanted: bool) -> Iterator[None]:
    process = subprocess.Popen([PYTHON, "-c", NEIGHBOUR]) if wanted else None
    try:
        yield
    finally:
        if process:
            process.kill()
            process.wait()


def record_pool(pool: Path, seconds: float, noisy: bool, names: list[str]) -> None:
    deadline = time.monotonic() + seconds
    workloads = [each for each in WORKLOADS if not names or each.name in names]
    for workload in workloads:
        if not (pool / workload.name / "next.sh").exists():
            prepare(workload, pool / workload.name)
    round_seconds = 4.2
    with neighbour(noisy):
        while rounds := min(BLOCK_ROUNDS, int(max(0, deadline - time.monotonic())
                                              / round_seconds / len(workloads))):
            start = time.monotonic()
            for workload in workloads:
                folder = pool / workload.name
                (folder / "turn").write_text("0\n")
                block = folder / f"{len(list(folder.glob('*.pb.gz'))):04}.pb.gz"
                record(f". {shlex.quote(str(folder / 'next.sh'))}", 4 * rounds, block)
            round_seconds = (time.monotonic() - start) / rounds / len(workloads)


class Result(NamedTuple):
    """Of one workload in one pool."""

    names: list[str]
    rounds: str
    seconds: float
    growth: float
    counts: dict[tuple[str, str], dict[str, float]]  # by change and method, then by outcome


def replay(pool: Path, workload: Workload, trials: int) -> Result:
    blocks = sorted((pool / workload.name).glob("*.pb.gz"))
    done = subprocess.run([REPO / REPLAY, workload.slower, str(trials), *blocks],
                          capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{pool / workload.name}: {done.stderr}")
    (rounds, seconds, growth), *lines = map(str.split, done.stdout.splitlines())
    counts = {(change, method): dict(zip(OUTCOMES, map(float, rest)))
              for change, method, *rest in lines}
    return Result([pool.name, workload.title], rounds, float(seconds), float(growth), counts)


def rates(results: list[Result], trials: int, changes: list[str],
          columns: dict[str, tuple[str, ...]]) -> list[str]:
    def mean(method: str, *outcomes: str) -> str:
        found = sum(result.counts[change, method][outcome]
                    for result in results for change in changes for outcome in outcomes)
        found /= len(results) * len(changes)
        return f"{found:.0f}" if outcomes == ("runs",) else f"{found / trials:.1%}"

    return [str(len(results) * len(changes) * trials), *(mean(*each) for each in columns.values())]


def evaluate(pools: list[Path], trials: int) -> None:
    subprocess.run(["make", "-s", "-C", REPO, REPLAY], check=True, stdout=subprocess.DEVNULL)
    jobs = [(pool, workload, trials) for pool in pools for workload in WORKLOADS
            if (pool / workload.name).is_dir()]
    if not jobs:
        sys.exit("there is no recording to evaluate; run 'gate.py record DIR' first")
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        results = list(executor.map(lambda job: replay(*job), jobs))

    print("A second build of the same source, or one function made faster:\n")
    changes = ["same", "faster"]
    print_table(["Machine", "Workload", "Rounds", "Trials", *UNCHANGED], [
        *([*each.names, each.rounds, *rates([each], trials, changes, UNCHANGED)]
          for each in results),
        ["all", "", "", *rates(results, trials, changes, UNCHANGED)]])
    print("One function made slower:\n")
    print_table(["Machine", "Workload", "Slowdown", "Trials", *SLOWER], [
        *([*each.names, f"{each.growth:.1%} of {each.seconds:.2f} s",
           *rates([each], trials, ["slower"], SLOWER)] for each in results),
        ["all", "", "", *rates(results, trials, ["slower"], SLOWER)]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", nargs="?", choices=["record", "evaluate"])
    parser.add_argument("pools", nargs="*", type=lambda text: Path(text).resolve())
    parser.add_argument("--seconds", type=float, default=540, help="to record each pool for")
    parser.add_argument("--neighbour", action="store_true", help="record beside a noisy process")
    parser.add_argument("--workload", action="append", default=[],
                        choices=[each.name for each in WORKLOADS], help="record only these")
    parser.add_argument("--trials", type=int, default=300)
    options = parser.parse_args()
    if options.action and not options.pools:
        parser.error(f"{options.action} needs the pool's folder")
    if options.action == "record":
        for pool in options.pools:
            record_pool(pool, options.seconds, options.neighbour, options.workload)
    elif options.action == "evaluate":
        evaluate(options.pools, options.trials)
    else:
        with tempfile.TemporaryDirectory() as folder:
            pools = [Path(folder, "quiet"), Path(folder, "neighbour")]
            for pool in pools:
                record_pool(pool, options.seconds, pool.name == "neighbour", options.workload)
            evaluate(pools, options.trials)


if __name__ == "__main__":
    main()
