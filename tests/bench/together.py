#!/usr/bin/python3
"""Measures how often `compare --together --fail-above 0.5%` is right, on real programs.

Each trial runs on fresh copies of the builds.
"""
import itertools
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from gate_trials import MACHINES, compare, parse_options, rate, read_results, run_trials
from harness import print_table
from together_programs import PROGRAMS, Program, prepare

KINDS = {"slower": "A function slower by 1%", "second": "A second build",
         "unrelated": "An unrelated change"}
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
        report, outcome = compare([*GATE, *options, command_in(program, old),
                                   command_in(program, new)])
    first = report["regressions"][0]["function"] if report["regressions"] else None
    return {**outcome, "first": first, "percent": report["cpu_time"]["percent"],
            "named": first is not None and first.partition(" ")[0] == program.function}


def prepare_and_calibrate(program: Program, folder: Path) -> None:
    prepare(program, folder)
    calibrate(program, folder)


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


def main() -> None:
    options = parse_options(__doc__, "together", KINDS)
    if not options.report:
        run_trials(options, prepare_and_calibrate, run_trial)
    report(read_results(options.folder))


if __name__ == "__main__":
    main()
