#!/usr/bin/python3
"""Measures how often `compare --together --fail-above 0.5%` is right, on real programs.

Each trial is one whole command, on fresh copies of the builds, and is appended to
FOLDER/results.jsonl. A second call goes on from there. Several calls may share a folder.
"""
import argparse
import collections
import fcntl
import itertools
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gate import neighbour
from harness import HOTWALK, REPO, print_table
from together_programs import PROGRAMS, Program, prepare, prepare_inputs

KINDS = {"slower": "A function slower by 1%", "second": "A second build",
         "unrelated": "An unrelated change"}
MACHINES = ["quiet", "neighbour"]
SLOWDOWN = 0.01
# No runs are added after this, which leaves time to end within two minutes.
GATE = ["--together", "--fail-above", "0.5%", "--max-time", "110s"]
CALIBRATION_SLOWDOWN = 0.2
CALIBRATION_PAIRS = 7


def command_in(program: Program, folder: Path) -> str:
    return f"cd {shlex.quote(str(folder))} && {program.command}"


def slowdown_of(program: Program, folder: Path, rounds: int) -> float:
    """What the extra work costs, by the kernel's CPU times of two runs that share one CPU."""
    cpu = {min(os.sched_getaffinity(0))}
    times = []
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copies = [Path(scratch, "old"), Path(scratch, "new")]
        program.copy(folder / "base", copies[0])
        program.copy(folder / "second", copies[1], rounds)
        for run in [subprocess.Popen(command_in(program, copy), shell=True,
                                     stdout=subprocess.DEVNULL,
                                     preexec_fn=lambda: os.sched_setaffinity(0, cpu))
                    for copy in copies]:
            _, run.returncode, usage = os.wait4(run.pid, 0)
            if run.returncode:
                sys.exit(f"{run.args} failed")
            times.append(usage.ru_utime + usage.ru_stime)
    return times[1] / times[0] - 1


def calibrate(program: Program, folder: Path) -> int:
    """The rounds of extra work that cost 1%, scaled down from an amount that is easy to measure."""
    saved = folder / "calibration.json"
    if not saved.exists():
        rounds = 1000
        while (slowdown := slowdown_of(program, folder, rounds)) < 0.1:
            rounds *= 2 if slowdown > 0.04 else 8
        rounds = round(rounds * CALIBRATION_SLOWDOWN / slowdown)
        seen = [slowdown_of(program, folder, rounds) for _ in range(CALIBRATION_PAIRS)]
        saved.write_text(json.dumps({"rounds": rounds, "slowdowns": seen}))
    calibration = json.loads(saved.read_text())
    return round(calibration["rounds"] * SLOWDOWN / statistics.median(calibration["slowdowns"]))


def run_trial(program: Program, folder: Path, kind: str, options: list[str]) -> dict:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        old, new = Path(scratch, "old"), Path(scratch, "new")
        program.copy(folder / "base", old)
        program.copy(folder / "second", new, calibrate(program, folder) if kind == "slower" else 0,
                     is_changed=kind == "unrelated")
        start = time.monotonic()
        done = subprocess.run([HOTWALK, "compare", *GATE, *options, "-f", "json",
                               command_in(program, old), command_in(program, new)],
                              capture_output=True, text=True)
        seconds = time.monotonic() - start
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    report = json.loads(done.stdout)
    first = report["regressions"][0]["function"] if report["regressions"] else None
    return {"verdict": report["verdict"], "first": first,
            "named": first is not None and first.partition(" ")[0] == program.function,
            "runs": report["base"]["runs"], "seconds": round(seconds, 1),
            "run_seconds": report["cpu_time"]["base"] / 1e9,
            "percent": report["cpu_time"]["percent"], "summary": report["summary"]}


def read_results(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def run_trials(options: argparse.Namespace) -> None:
    deadline = time.monotonic() + options.seconds
    programs = [each for each in PROGRAMS if each.name in (options.program or [each.name])]
    os.environ["INPUTS"] = str(options.folder / "inputs")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with open(options.folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        prepare_inputs(options.folder / "inputs")
        for program in programs:
            prepare(program, options.folder / program.name)
            calibrate(program, options.folder / program.name)

    results = options.folder / "results.jsonl"
    cells = list(itertools.product(options.machine or MACHINES, programs, options.kind or KINDS))
    while time.monotonic() < deadline:
        done = collections.Counter((each["machine"], each["program"], each["kind"])
                                   for each in read_results(results))
        counts = [done[machine, program.name, kind] for machine, program, kind in cells]
        if min(counts) >= options.trials:
            return
        machine, program, kind = cells[counts.index(min(counts))]
        with neighbour(machine == "neighbour"):
            outcome = run_trial(program, options.folder / program.name, kind, options.option)
        trial = {"machine": machine, "program": program.name, "kind": kind, **outcome}
        with open(results, "a") as file:
            file.write(json.dumps(trial) + "\n")
        print(*trial.values(), file=sys.stderr)


def rate(hits: int, trials: int) -> str:
    """With Wilson's 95% interval."""
    z = 1.96
    centre = (hits + z * z / 2) / (trials + z * z)
    margin = z * math.sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return f"{hits} of {trials} ({max(0, centre - margin):.0%} to {centre + margin:.0%})"


def summarise(trials: list[dict]) -> list[str]:
    def count(verdict: str) -> int:
        return sum(each["verdict"] == verdict for each in trials)

    def middle(key: str) -> float:
        return statistics.median(each[key] for each in trials)

    named = sum(each["named"] for each in trials)
    return [rate(count("regression"), len(trials)),
            rate(named, len(trials)) if trials[0]["kind"] == "slower" else "",
            str(count("inconclusive")), f"{middle('percent'):+.2f}%",
            f"{middle('run_seconds'):.2f}", f"{middle('runs'):.0f}",
            f"{middle('seconds'):.0f} ({max(each['seconds'] for each in trials):.0f})"]


def report(results: list[dict]) -> None:
    rows = []
    for kind, title in KINDS.items():
        of_kind = [each for each in results if each["kind"] == kind]
        for machine, program in itertools.product(MACHINES, PROGRAMS):
            trials = [each for each in of_kind
                      if (each["machine"], each["program"]) == (machine, program.name)]
            if trials:
                rows.append([title, machine, program.title, *summarise(trials)])
        if of_kind:
            rows.append([title, "all", "all", *summarise(of_kind)])
    print_table(["New build", "Machine", "Program", "Regression (95% interval)", "Named first",
                 "Inconclusive", "CPU time, median", "Seconds a run", "Runs, median",
                 "Seconds a trial, median (most)"], rows)


def trial_parser(description: str, folder: str, kinds: dict[str, str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--folder", type=lambda text: Path(text).resolve(),
                        default=REPO / "build/bench" / folder)
    parser.add_argument("--trials", type=int, default=7,
                        help="of each kind, for each program and machine; 0 only prepares")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no trial after this")
    parser.add_argument("--program", action="append", choices=[each.name for each in PROGRAMS])
    parser.add_argument("--kind", action="append", choices=kinds)
    parser.add_argument("--machine", action="append", choices=MACHINES)
    parser.add_argument("--report", action="store_true", help="only print the table")
    return parser


def main() -> None:
    parser = trial_parser(__doc__, "together", KINDS)
    parser.add_argument("--cpu", type=int, help="keep everything on this CPU, the neighbour too")
    parser.add_argument("--option", action="append", default=[], help="one more word for compare")
    options = parser.parse_args()
    if options.cpu is not None:
        os.sched_setaffinity(0, {options.cpu})
    if not options.report:
        options.folder.mkdir(parents=True, exist_ok=True)
        run_trials(options)
    report(read_results(options.folder / "results.jsonl"))


if __name__ == "__main__":
    main()
