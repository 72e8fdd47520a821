"""What the benchmarks of the gate share: their options, the loop over trials, and rates.

Each trial is one whole command, and is appended to FOLDER/results.jsonl. A second call goes on
from there, and several calls may share a folder.
"""
import argparse
import collections
import fcntl
import itertools
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from gate import neighbour
from harness import HOTWALK, REPO
from together_programs import PROGRAMS, Program, prepare_inputs

MACHINES = ["quiet", "neighbour"]


def parse_options(description: str, folder: str, kinds: dict[str, str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--folder", type=lambda text: Path(text).resolve(),
                        default=REPO / "build/bench" / folder)
    parser.add_argument("--trials", type=int, default=7,
                        help="of each kind, for each program and machine; 0 only prepares")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no trial after this")
    parser.add_argument("--program", action="append", choices=[each.name for each in PROGRAMS])
    parser.add_argument("--kind", action="append", choices=kinds)
    parser.add_argument("--machine", action="append", choices=MACHINES)
    parser.add_argument("--cpu", type=int, help="keep everything on this CPU, the neighbour too")
    parser.add_argument("--option", action="append", default=[], help="one more word for compare")
    parser.add_argument("--report", action="store_true", help="only print the table")
    options = parser.parse_args()
    options.kind = options.kind or list(kinds)
    return options


def compare(words: list[str], env: dict[str, str] | None = None) -> tuple[dict, dict]:
    """Returns the JSON report, and what every kind of trial keeps of it."""
    start = time.monotonic()
    done = subprocess.run([HOTWALK, "compare", "-f", "json", *words], env=env, capture_output=True,
                          text=True)
    seconds = round(time.monotonic() - start, 1)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    report = json.loads(done.stdout)
    return report, {"verdict": report["verdict"], "runs": report["base"]["runs"],
                    "seconds": seconds, "run_seconds": report["cpu_time"]["base"] / 1e9,
                    "summary": report["summary"]}


def read_results(folder: Path) -> list[dict]:
    path = folder / "results.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def run_trials(options: argparse.Namespace, prepare: Callable[[Program, Path], None],
               run_trial: Callable[[Program, Path, str, list[str]], dict]) -> None:
    deadline = time.monotonic() + options.seconds
    programs = [each for each in PROGRAMS if each.name in (options.program or [each.name])]
    if options.cpu is not None:
        os.sched_setaffinity(0, {options.cpu})
    os.environ["INPUTS"] = str(options.folder / "inputs")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    options.folder.mkdir(parents=True, exist_ok=True)
    with open(options.folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        prepare_inputs(options.folder / "inputs")
        for program in programs:
            prepare(program, options.folder / program.name)

    cells = list(itertools.product(options.machine or MACHINES, programs, options.kind))
    while time.monotonic() < deadline:
        done = collections.Counter((each["machine"], each["program"], each["kind"])
                                   for each in read_results(options.folder))
        counts = [done[machine, program.name, kind] for machine, program, kind in cells]
        if min(counts) >= options.trials:
            return
        machine, program, kind = cells[counts.index(min(counts))]
        with neighbour(machine == "neighbour"):
            outcome = run_trial(program, options.folder / program.name, kind, options.option)
        trial = {"machine": machine, "program": program.name, "kind": kind, **outcome}
        with open(options.folder / "results.jsonl", "a") as file:
            file.write(json.dumps(trial) + "\n")
        print(*trial.values(), file=sys.stderr)


def rate(hits: int, trials: int) -> str:
    """With Wilson's 95% interval."""
    z = 1.96
    centre = (hits + z * z / 2) / (trials + z * z)
    margin = z * math.sqrt(hits * (trials - hits) / trials + z * z / 4) / (trials + z * z)
    return f"{hits} of {trials} ({max(0, centre - margin):.0%} to {centre + margin:.0%})"
