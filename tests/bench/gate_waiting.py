#!/usr/bin/python3
"""Measures how often the default `compare --fail-above 2%` catches and names added waiting.

The programs are those of together.py.
"""
import collections
import itertools
import math
import os
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from gate_trials import MACHINES, compare, parse_options, rate, read_results, run_trials
from harness import measure, print_table
from together_programs import Program, PythonProgram, insert_after, unpack

KINDS = {"sleep": "An added sleep", "io": "Added blocking I/O", "lock": "Added lock waiting",
         "none": "No change"}
SHARE = 0.1  # of a run

# Both sides have this at the start of one function, where it acts once. A background thread holds a
# lock for $WAIT_US, which delays nothing until $WAIT_KIND has the function want that lock.
C_HEAD = """
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static pthread_mutex_t added_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t added_is_held;
static void *added_hold(void *unused)
{
    pthread_mutex_lock(&added_lock);
    sem_post(&added_is_held);
    usleep(atoi(getenv("WAIT_US")));
    pthread_mutex_unlock(&added_lock);
    return unused;
}
"""
C_WAIT = """
{
    static int added_calls;
    if (!added_calls++) {
        const char *kind = getenv("WAIT_KIND");
        pthread_t holder;
        sem_init(&added_is_held, 0, 0);
        pthread_create(&holder, NULL, added_hold, NULL);
        sem_wait(&added_is_held);
        int fd = open("journal", O_WRONLY | O_CREAT | O_DSYNC, 0600);
        if (!strcmp(kind, "sleep")) usleep(atoi(getenv("WAIT_US"))); /* waits: sleep */
        for (int n = strcmp(kind, "io") ? 0 : atoi(getenv("WAIT_WRITES")); n > 0; n--)
            write(fd, "entry", 5); /* waits: io */
        if (!strcmp(kind, "lock")) pthread_mutex_lock(&added_lock); /* waits: lock */
    }
}
"""
PYTHON_WAIT = """
import os, threading, time
if "WAIT_DONE" not in os.environ:
    os.environ["WAIT_DONE"], kind = "", os.environ["WAIT_KIND"]
    seconds, lock = int(os.environ["WAIT_US"]) / 1e6, threading.Lock()
    lock.acquire()
    threading.Thread(target=lambda: (time.sleep(seconds), lock.release())).start()
    fd = os.open("journal", os.O_WRONLY | os.O_CREAT | os.O_DSYNC)
    if kind == "sleep": time.sleep(seconds)  # waits: sleep
    for _ in range(int(os.environ["WAIT_WRITES"]) if kind == "io" else 0):
        os.write(fd, b"entry")  # waits: io
    if kind == "lock": lock.acquire()  # waits: lock
"""


def prepare(program: Program, folder: Path) -> None:
    if (folder / "built").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "download").mkdir(parents=True)
    unpack(program.fetch(folder / "download"), folder / "build")
    source = folder / "build" / program.file
    if isinstance(program, PythonProgram):
        insert_after(source, program.opening, PYTHON_WAIT.rstrip().replace("\n", "\n" + 8 * " "))
    else:
        insert_after(source, program.opening, C_WAIT)
        source.write_text(C_HEAD + source.read_text())
    program.build(folder / "build")
    (folder / "built").touch()


def command_of(program: Program, folder: Path, kind: str) -> str:
    return f"cd {shlex.quote(str(folder))} && WAIT_KIND={kind} {program.command}"


def seconds_blocked_by_a_write(folder: Path) -> float:
    """Off the CPU, and not waiting for one. A disk's speed drifts, so each trial measures it."""
    def active_seconds() -> float:
        queued_ns = int(Path("/proc/thread-self/schedstat").read_text().split()[1])
        return time.thread_time() + queued_ns / 1e9

    writes = 200
    fd = os.open(folder / "probe", os.O_WRONLY | os.O_CREAT | os.O_DSYNC)
    start = time.monotonic() - active_seconds()
    for _ in range(writes):
        os.write(fd, b"entry")
    blocked = time.monotonic() - active_seconds() - start
    os.close(fd)
    if blocked < writes * 5e-6:
        sys.exit(f"Writes to {folder} do not block; choose a --folder on a disk.")
    return blocked / writes


def size_waits(program: Program, copy: Path, kind: str) -> dict[str, str]:
    sizes = {"WAIT_US": "0", "WAIT_WRITES": "0"}
    run = measure(["sh", "-c", command_of(program, copy, "none")], env={**os.environ, **sizes})
    sizes["WAIT_US"] = str(round(SHARE * run.cpu * 1e6))
    if kind == "io":
        sizes["WAIT_WRITES"] = str(math.ceil(SHARE * run.cpu / seconds_blocked_by_a_write(copy)))
    return sizes


def names_the_line(finding: dict, program: Program, folder: Path, kind: str) -> bool:
    lines = (folder / "build" / program.file).read_text().split("\n")
    return (finding["metric"] == "waiting"
            and finding["function"].partition(" ")[0] == program.function
            and f"waits: {kind}" in lines[finding.get("line", 1) - 1])


def run_trial(program: Program, folder: Path, kind: str, options: list[str]) -> dict:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        old, new = Path(scratch, "old"), Path(scratch, "new")
        program.copy(folder / "build", old)
        # One round costs nothing, and makes it another build: a file that did not change is not
        # blamed.
        program.copy(folder / "build", new, rounds=int(kind != "none"))
        sizes = size_waits(program, old, kind)
        report, outcome = compare(["--fail-above", "2%", *options, command_of(program, old, "none"),
                                   command_of(program, new, kind)], {**os.environ, **sizes})
    named = [names_the_line(finding, program, folder, kind) for finding in report["regressions"]]
    return {**outcome, "named": any(named), "percent": report["waiting"]["percent"],
            "named_first": named[:1] == [True]}


def summarise(trials: list[dict]) -> list[str]:
    def middle(key: str) -> float:
        return statistics.median(each[key] for each in trials)

    verdicts = collections.Counter(each["verdict"] for each in trials)
    named = sum(each["named"] for each in trials)
    return [rate(verdicts["regression"], len(trials)),
            rate(named, len(trials)) if trials[0]["kind"] != "none" else "",
            str(sum(each["named_first"] for each in trials)),
            str(verdicts["inconclusive"]), f"{middle('percent'):+.1f}%",
            f"{middle('run_seconds'):.2f}", f"{middle('runs'):.0f}", f"{middle('seconds'):.0f}"]


def report(results: list[dict]) -> None:
    rows = []
    for (kind, title), machine in itertools.product(KINDS.items(), [*MACHINES, "both"]):
        trials = [each for each in results
                  if each["kind"] == kind and machine in (each["machine"], "both")]
        if trials:
            rows.append([title, machine, *summarise(trials)])
    print_table(["New build", "Machine", "Regression (95% interval)", "With the line named",
                 "Named first", "Inconclusive", "Waiting, median", "Seconds a run", "Runs, median",
                 "Seconds a trial, median"], rows)


def main() -> None:
    options = parse_options(__doc__, "waiting", KINDS)
    if not options.report:
        run_trials(options, prepare, run_trial)
    report(read_results(options.folder))


if __name__ == "__main__":
    main()
