#!/usr/bin/python3
"""The wait from the end of a 5 s job to its profile with inlined frames, beside perf's.

The program is the distribution's CPython, which is built with link-time optimisation, and whose
debug info is compressed. It and its debug package are unpacked into a temporary folder, and shown
under /usr/lib/debug in a mount namespace, so nothing is installed.
"""

import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

from harness import HOTWALK, print_table, spread

PYTHON = f"python3.{sys.version_info.minor}"
RUNS = 3
PERF_LIMIT_SECONDS = 60
JOB = """
import argparse, ast, json, pathlib, re, time
source = pathlib.Path(argparse.__file__).read_text()
while time.process_time() < 5:
    compile(ast.parse(source), "source", "exec")
    json.loads(json.dumps(sorted(re.findall(r"\\w+", source))))
pathlib.Path("ended").write_text(str(time.monotonic()))
"""


def unpack(folder):
    subprocess.run(["apt-get", "download", f"{PYTHON}-minimal", f"{PYTHON}-dbg"], cwd=folder,
                   check=True, capture_output=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    (folder / "job.py").write_text(JOB)


def wait_after_job(folder, script):
    """Seconds from the job's last statement to the script's end, and the script's status."""
    mount = "mount -t overlay none -o lowerdir=usr/lib/debug:/usr/lib/debug /usr/lib/debug"
    job = f"env PYTHONHOME=/usr usr/bin/{PYTHON} job.py"
    status = subprocess.run(["unshare", "--mount", "sh", "-ec", f"{mount}; {script.format(job)}"],
                            cwd=folder, capture_output=True).returncode
    return time.monotonic() - float((folder / "ended").read_text()), status


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        unpack(folder)
        ours = []
        for _ in range(RUNS):
            seconds, status = wait_after_job(
                folder, f"{HOTWALK} record --frames native -o out.pb.gz -o out.folded -- {{}}")
            # A static inline function, which only debug info can name.
            assert status == 0 and ";Py_DECREF" in (folder / "out.folded").read_text()
            ours.append(seconds)
        theirs, status = wait_after_job(
            folder, "perf record -N -F 999 --call-graph dwarf -o perf.data -- {}; "
                    f"timeout {PERF_LIMIT_SECONDS} perf script --inline -i perf.data >/dev/null")
        assert status in (0, 124), "perf failed"
    over = "over " if status else ""
    print_table(["program", "hotwalk, s", "perf, s", "perf / hotwalk"],
                [[PYTHON, spread(ours), f"{over}{theirs:.1f}",
                  f"{over}{theirs / statistics.median(ours):.0f}"]])


if __name__ == "__main__":
    main()
