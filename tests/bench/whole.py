#!/usr/bin/python3
"""Prints the share of whole stacks in real programs, and why the others were cut short."""
import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import workloads

HOTWALK = os.environ.get("HOTWALK", str(Path(__file__).resolve().parents[2] / "build" / "hotwalk"))


def record(name: str, seconds: float, frequency: int, folder: Path) -> Any:
    """Leaves NAME.folded and NAME.json in the folder, and returns the latter's contents."""
    stats = folder / f"{name}.json"
    with workloads.prepare(name, seconds) as job:
        run = subprocess.run(
            [HOTWALK, "record", "--as-root", "-F", str(frequency), "--no-inline",
             "--stats", str(stats), "-o", str(folder / f"{name}.folded"),
             *job.target, "--", *job.command],
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace")
    if run.returncode:
        sys.exit(f"recording {name} failed:\n{run.stderr}")
    return json.loads(stats.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(workloads.WORKLOADS))
    parser.add_argument("--seconds", type=float, default=4, help="of CPU time for each program")
    parser.add_argument("--frequency", type=int, default=4999)
    parser.add_argument("--folder", type=Path, default=Path(HOTWALK).parent / "whole",
                        help="where the profiles are left")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)

    print("| Program | Samples | Whole | Cut short by |\n|---|--:|--:|---|")
    for name in options.names:
        samples = record(name, options.seconds, options.frequency, options.folder)
        reasons = ", ".join(f"`{reason}` {count}"
                            for reason, count in samples["truncated_by_reason"].items() if count)
        share = samples["whole"] / samples["kept"]
        print(f"| {name} | {samples['kept']:,} | {share:.2%} | {reasons} |", flush=True)


if __name__ == "__main__":
    main()
