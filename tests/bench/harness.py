"""What the benchmarks share: measuring a command, and printing tables."""

import contextlib
import dataclasses
import itertools
import os
import pathlib
import statistics
import subprocess
import tempfile
import time

REPO = pathlib.Path(__file__).resolve().parents[2]
HOTWALK = os.environ.get("HOTWALK", str(REPO / "build" / "hotwalk"))


@dataclasses.dataclass
class Usage:
    """Of a command, and of the children that it waited for."""

    wall: float = 0
    cpu: float = 0
    peak_bytes: int = 0


@contextlib.contextmanager
def measuring(command, stdout=subprocess.DEVNULL, **options):
    """Runs a command, which must succeed, beside the block, and then waits for it. Gives its PID,
    and a Usage that is filled in after that."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        # A process's peak starts at its parent's size, so a small parent stands between.
        timed = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
        usage = Usage()
        start = time.monotonic()
        process = subprocess.Popen(timed, stdout=stdout, stderr=errors, **options)
        yield process.pid, usage
        _, status, used = os.wait4(process.pid, 0)
        usage.wall = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{command} ended with {process.returncode}: {errors.read()}")
        usage.cpu, usage.peak_bytes = used.ru_utime + used.ru_stime, int(peak.read()) * 1024


def measure(command, **options):
    """Runs a command, which must succeed."""
    with measuring(command, **options) as (_, usage):
        pass
    return usage


def spread(values, digits=2, scale=1):
    """The median, then the range."""
    low, middle, high = (f(values) * scale for f in (min, statistics.median, max))
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def print_table(header, rows):
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
