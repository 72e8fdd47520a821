#!/usr/bin/python3
"""PHP and Perl: the slowdown beside an empty BPF program, and real work beside each one's peer.

The peers are Excimer, which samples, and Devel::NYTProf, which times every call.
"""

import collections
import csv
import json
import os
import pathlib
import re
import subprocess
import tempfile

import slowdown
from harness import HOTWALK, REPO, print_table

DEPTH = 30
# Each frame is of another function, as in an application: recursion is far cheaper to sample.
CHAINS = {
    "PHP": ["php", "-n", "-r",
            "function c0() { for (;;) { for ($i = 0; $i < 5000; $i++); echo 1; } }" +
            "".join(f"function c{n + 1}() {{ c{n}(); }}" for n in range(DEPTH)) + f"c{DEPTH}();"],
    "Perl": ["perl", "-e", "sub c0 { while (1) { 1 for 1 .. 1000; syswrite STDOUT, 1 } }" +
             "".join(f"sub c{n + 1} {{ c{n}() }}" for n in range(DEPTH)) + f"c{DEPTH}()"],
}
TEMPLATES = ["php", str(REPO / "tests/workloads/php/templates.php")]
MANUALS = ["-MPod::Man", "-MMath::BigFloat", "-e",
           'Pod::Man->new->parse_from_file($INC{"Math/BigInt.pm"}, "/dev/null") for 1 .. 6']


def cpu_seconds(command, **variables):
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as job:
        usage = os.wait4(job.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime


def leaves(folded, spell):
    """`spell` gives a frame's name, or None for one that the peer does not know."""
    counts = collections.Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        if names := [name for name in map(spell, stack.split(";")) if name]:
            counts[names[-1]] += int(count)
    return counts


def with_hotwalk(command, folder):
    """The functions with source by their own samples, and the statistics."""
    subprocess.run([HOTWALK, "record", "--frames", "runtime", "-o", folder / "out.folded",
                    "--stats", folder / "stats", "--", *command], check=True, capture_output=True)
    counts = leaves((folder / "out.folded").read_text(),
                    lambda frame: (found := re.match(r"([^(].*) \(", frame)) and found[1])
    return counts, json.loads((folder / "stats").read_text())


def with_excimer(folder):
    seconds = cpu_seconds(TEMPLATES, EXCIMER=str(folder / "excimer"))
    return leaves((folder / "excimer").read_text(), str), seconds


def with_nytprof(folder):
    seconds = cpu_seconds(["perl", "-d:NYTProf", *MANUALS],
                          NYTPROF=f"file={folder}/nyt:stmts=0:slowops=0:clock=2")
    report = subprocess.check_output(
        ["perl", "-MDevel::NYTProf::Data", "-e", 'printf qq("%s",%f\\n), $_->subname, $_->excl_time'
         ' for values %{Devel::NYTProf::Data->new({filename => shift, quiet => 1})'
         '->subname_subinfo_map}', folder / "nyt"], text=True)
    counts = {name: float(time) for name, time in csv.reader(report.splitlines())}
    return collections.Counter(counts), seconds


def compare(command, peer, with_peer):
    with tempfile.TemporaryDirectory() as name:
        ours, stats = with_hotwalk(command, pathlib.Path(name))
        theirs, seconds = with_peer(pathlib.Path(name))
    print(f"\n{command[0]}: {stats['whole']} of {stats['kept']} stacks are whole. Under {peer} "
          f"it takes {seconds / stats['runs'][0]['cpu_seconds']:.2f} times the CPU time.\n")
    print_table(["Function", "hotwalk, %", f"{peer}, %"],
                [[name, f"{100 * count / ours.total():.1f}",
                  f"{100 * theirs[name] / theirs.total():.1f}"]
                 for name, count in ours.most_common(10)])


def slowdowns(command):
    with slowdown.running(command) as program:
        return slowdown.slowdowns(program.pid, lambda: slowdown.io_count([program.pid]))


def main():
    compare(TEMPLATES, "Excimer", with_excimer)
    compare(["perl", *MANUALS], "NYTProf", with_nytprof)
    print(f"\nSlowdown in % at {slowdown.HZ} Hz, {DEPTH} calls deep: the mean and its 95% "
          "interval.\n")
    print_table(["Interpreter", "Floor", "hotwalk", "hotwalk over the floor"],
                [[name, *slowdowns(command)] for name, command in CHAINS.items()])


if __name__ == "__main__":
    main()
