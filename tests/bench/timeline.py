#!/usr/bin/python3
"""The memory that --timeline takes for each sample, over that of a recording without it."""

import json
import os
import pathlib
import subprocess
import tempfile
import time

import busy
import slowdown
from harness import HOTWALK, print_table

SECONDS = float(os.environ.get("SECONDS_EACH", 20))  # of CPU time
HZ = 9999
RESET_PEAK = "5"


def heap_bytes(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.split("RssAnon:")[1].split()[0])


def record(pid, folder, *options):
    """Gives the samples, the most heap while recording, and the peak of all memory.
    Start-up has a peak of its own, which is left out."""
    stats = folder / "stats.json"
    with subprocess.Popen([HOTWALK, "record", "-F", str(HZ), "-p", str(pid), "--stats", stats,
                           "--no-inline", "-o", folder / "out.pb.gz", *options],
                          stderr=subprocess.DEVNULL) as hotwalk:
        most, until = 0, busy.cpu_seconds(pid) + SECONDS
        while busy.cpu_seconds(pid) < until - SECONDS / 2:
            time.sleep(0.05)
        pathlib.Path(f"/proc/{hotwalk.pid}/clear_refs").write_text(RESET_PEAK)
        while busy.cpu_seconds(pid) < until:
            most = max(most, heap_bytes(hotwalk.pid))
            time.sleep(0.05)
        hotwalk.terminate()
    figures = json.loads(stats.read_text())
    return figures["kept"], most, figures["profiler_peak_memory_bytes"]


def main():
    rows = []
    with tempfile.TemporaryDirectory() as name, slowdown.endless("xz") as pid:
        _, *base = record(pid, pathlib.Path(name))
        for checkpoint in ("off", "2s"):
            samples, *used = record(pid, pathlib.Path(name), "--timeline",
                                    "--checkpoint", checkpoint)
            rows.append([checkpoint, f"{samples:,}",
                         *(f"{(ours - plain) / samples:.0f}" for ours, plain in zip(used, base))])
    print_table(["--checkpoint", "Samples", "Bytes a sample, while recording",
                 "At the peak, while writing"], rows)


if __name__ == "__main__":
    main()
