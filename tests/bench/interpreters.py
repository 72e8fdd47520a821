#!/usr/bin/python3
"""Ruby, PHP and Perl: real work beside each one's peer, and the slowdown beside the bare timer.

The peers are rbspy and Excimer, which sample, and Devel::NYTProf, which times every call.
Usage: interpreters.py [ruby|php|fpm|perl|slowdown]...
"""

import collections
import contextlib
import csv
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time

import slowdown
from harness import HOTWALK, REPO, print_table

DEPTH = 30
# Each frame is of another function, as in an application: recursion is far cheaper to sample.
CHAINS = {
    "Ruby": ["ruby", "--disable-gems", "-e",
             "def c0 = while true do i = 0; i += 1 while i < 2000; STDOUT.syswrite 1 end\n" +
             "".join(f"def c{n + 1} = c{n}\n" for n in range(DEPTH)) + f"c{DEPTH}"],
    "PHP": ["php", "-n", "-d", "extension=excimer", "-r",
            "$peer = new ExcimerProfiler(); $peer->setPeriod(1 / 999); pcntl_async_signals(true);"
            "$peer->setEventType(EXCIMER_CPU); pcntl_signal(SIGUSR1, fn() => $peer->start());"
            "pcntl_signal(SIGUSR2, fn() => $peer->stop());"
            "function c0() { for (;;) { for ($i = 0; $i < 5000; $i++); echo 1; } }" +
            "".join(f"function c{n + 1}() {{ c{n}(); }}" for n in range(DEPTH)) + f"c{DEPTH}();"],
    "Perl": ["perl", "-e", "sub c0 { while (1) { 1 for 1 .. 1000; syswrite STDOUT, 1 } }" +
             "".join(f"sub c{n + 1} {{ c{n}() }}" for n in range(DEPTH)) + f"c{DEPTH}()"],
}
RBSPY = shutil.which("rbspy", path=f"{REPO}/build/bench/rbspy/bin:{os.environ['PATH']}")
# rbspy takes a while to attach, so the job waits for it.
RDOC = ["ruby", "-e", 'sleep 4; require "rdoc/rdoc"\n'
        'files = %w[set fileutils pp time uri/generic].map { "#{RbConfig::CONFIG["rubylibdir"]}'
        '/#{_1}.rb" }; RDoc::RDoc.new.document(%w[--quiet --dry-run] + files)']
TEMPLATES = ["php", str(REPO / "tests/workloads/php/templates.php")]
MANUALS = ["-MPod::Man", "-MMath::BigFloat", "-e",
           'Pod::Man->new->parse_from_file($INC{"Math/BigInt.pm"}, "/dev/null") for 1 .. 6']


def leaves(folded, spell):
    """`spell` gives a frame's name, or None for one that the peer does not know."""
    counts = collections.Counter()
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        if names := [name for name in map(spell, stack.split(";")) if name]:
            counts[names[-1]] += int(count)
    return counts


def function_with_source(frame):
    found = re.match(r"([^(].*) \(", frame)
    return found and found[1]


def ruby_label(frame):
    """On Ruby 3.1 rbspy knows no classes, and in a stripped one no C methods. Nor does it know
    the path of evaluated code, as RubyGems' `require` is."""
    frame = frame.replace("require - unknown", "require - kernel_require.rb")
    found = (re.fullmatch(r"(.*) - (?:.*/)?([^/>]*)>?:\d+", frame) or
             re.fullmatch(r"(.*) \(([^(>]*)>?\)", frame))
    if not found or "[c function]" in frame:
        return None
    return re.sub(r"[A-Z][\w:]*[#.]", "", found[1]) + f" ({found[2]})"


def with_hotwalk(command, folder, spell=function_with_source):
    """The functions with source by their own samples, and the statistics."""
    subprocess.run([HOTWALK, "record", "-o", folder / "out.pb.gz", "--stats", folder / "stats",
                    "--", *command], check=True, capture_output=True)
    folded = subprocess.check_output(
        [HOTWALK, "report", folder / "out.pb.gz", "-f", "folded", "--frames", "runtime"], text=True)
    return leaves(folded, spell), json.loads((folder / "stats").read_text())


def say_whole(name, stats):
    cut = {reason: count for reason, count in stats["truncated_by_reason"].items() if count}
    print(f"{name}: {stats['whole']} of {stats['kept']} stacks are whole. Cut: {cut or 'none'}.\n")


def print_shares(ours, peer, theirs):
    print_table(["Function", f"hotwalk, % of {ours.total()}", f"{peer}, % of {theirs.total()}"],
                [[name, f"{100 * count / ours.total():.1f}",
                  f"{100 * theirs[name] / theirs.total():.1f}"]
                 for name, count in ours.most_common(10)])


def beside_rbspy(folder):
    """Both sample one run, since garbage is collected in other places each time."""
    if not RBSPY:
        print("rbspy is missing.\n")
        return
    rbspy = [RBSPY, "record", "--silent", "--no-drop-root", "--on-cpu", "--rate", "499",
             "--format", "collapsed", "--file", folder / "rbspy", "--raw-file", folder / "raw"]
    ours, stats = with_hotwalk([*rbspy, "--", *RDOC], folder, ruby_label)
    say_whole("RDoc and rbspy", stats)
    print_shares(ours, "rbspy", leaves((folder / "rbspy").read_text(), ruby_label))


def beside_excimer(folder):
    ours, stats = with_hotwalk(["env", f"EXCIMER={folder}/excimer", *TEMPLATES], folder)
    say_whole("Twig and Symfony's YAML", stats)
    print_shares(ours, "Excimer", leaves((folder / "excimer").read_text(), str))


def beside_nytprof(folder):
    """It slows every call, so it gets a run of its own. Its counts are milliseconds."""
    ours, stats = with_hotwalk(["perl", *MANUALS], folder)
    say_whole("Pod::Man", stats)
    subprocess.run(["env", f"NYTPROF=file={folder}/nyt:stmts=0:slowops=0:clock=2", "perl",
                    "-d:NYTProf", *MANUALS], check=True)
    report = subprocess.check_output(
        ["perl", "-MDevel::NYTProf::Data", "-e", 'printf qq("%s",%f\\n), $_->subname, $_->excl_time'
         ' for values %{Devel::NYTProf::Data->new({filename => shift, quiet => 1})'
         '->subname_subinfo_map}', folder / "nyt"], text=True)
    theirs = collections.Counter()
    for function, seconds in csv.reader(report.splitlines()):
        theirs[function.split("@")[0]] += round(1000 * float(seconds))
    print_shares(ours, "NYTProf", theirs)


def serve_pages(folder):
    """New workers run what earlier ones have left in opcache."""
    fpm = "/usr/sbin/php-fpm" + os.path.realpath("/usr/bin/php").rsplit("php", 1)[1]
    (folder / "conf").write_text(
        f"[global]\nerror_log = {folder}/log\n[www]\nlisten = {folder}/socket\n"
        "pm = static\npm.max_children = 2\npm.max_requests = 1000\n")
    script = f"""{fpm} -R -F -y {folder}/conf -d opcache.jit=tracing \
        -d opcache.jit_buffer_size=32M &
        trap "kill $!; wait" EXIT
        until [ -S {folder}/socket ] || ! kill -0 $!; do sleep 0.02; done
        python3 "$0/fastcgi_client.py" {folder}/socket 10000 "$0/page.php" """
    stats = with_hotwalk(["bash", "-c", script, REPO / "tests/workloads/php"], folder)[1]
    say_whole("php-fpm with opcache and its JIT, and its client", stats)
    places = frames_with_paths(folder)
    wrong = [place for place in places if not is_in_its_file(*place)]
    print(f"Of {len(places)} lines, these lie in another function: {wrong or 'none'}.\n")


def frames_with_paths(folder):
    folded = subprocess.check_output(
        [HOTWALK, "report", folder / "out.pb.gz", "-f", "folded", "--frames", "php", "--lines",
         "--frame-format", "{function}|{path}|{line}"], text=True)
    return set(re.findall(r"(\w+)\|(/[^|:]*)\|([1-9]\d*)", folded))


def is_in_its_file(function, path, line):
    """Whether it is the last named function that starts at or before that line."""
    before = "".join(pathlib.Path(path).read_text().splitlines(keepends=True)[:int(line)])
    return re.findall(r"^[ a-z]*function &?(\w+)\(", before, re.M)[-1:] == [function]


def stops_of(program):
    status = pathlib.Path(f"/proc/{program.pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.M)[1])


def under_rbspy(program, progress):
    """It takes seconds to attach, so it gets a few long turns. Each sample stops the program."""
    @contextlib.contextmanager
    def sampling():
        before = stops_of(program)
        with slowdown.running([RBSPY, "record", "--silent", "--rate", slowdown.HZ, "--pid",
                               str(program.pid), "--format", "summary", "--file", os.devnull,
                               "--raw-file", os.devnull]) as rbspy:
            while stops_of(program) < before + 50 and rbspy.poll() is None:
                time.sleep(0.05)
            yield

    if not RBSPY:
        return "rbspy is missing"
    return f"rbspy: {slowdown.of_peer(progress, sampling, slowdown.ROUNDS // 100, 1)}"


def under_excimer(program, progress):
    @contextlib.contextmanager
    def sampling():
        program.send_signal(signal.SIGUSR1)
        time.sleep(slowdown.AFTERMATH)
        yield
        program.send_signal(signal.SIGUSR2)
        time.sleep(slowdown.AFTERMATH)

    return f"Excimer: {slowdown.of_peer(progress, sampling)}"


def slowdowns(command, under_peer, **options):
    with slowdown.running(command, **options) as program:
        def progress():
            return slowdown.io_count([program.pid])

        return [*slowdown.slowdowns(program.pid, progress),
                under_peer(program, progress) if under_peer else ""]


def print_slowdowns(_folder):
    print(f"Slowdown in % at {slowdown.HZ} Hz, {DEPTH} calls deep: the mean and its 95% "
          "interval.\n")
    peers = {"Ruby": under_rbspy, "PHP": under_excimer}
    print_table(["Interpreter", "Floor", "hotwalk", "hotwalk over the floor", "Peer"],
                [[name, *slowdowns(command, peers.get(name))] for name, command in CHAINS.items()])


PARTS = {"ruby": beside_rbspy, "php": beside_excimer, "fpm": serve_pages, "perl": beside_nytprof,
         "slowdown": print_slowdowns}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](pathlib.Path(scratch))
