"""A busy machine: a program of every runtime, and native ones. Each works until it is killed."""

import contextlib
import os
import pathlib
import subprocess
import sys
import time
from collections.abc import Iterator

import workloads

FOREVER = 1e6  # seconds
WARM_UP_SECONDS = 1  # of CPU time for each, in which it starts and compiles its hot code

INTERPRETED = {
    "python": ["/usr/bin/python3", "-c",
               "import ast, inspect, typing\nsource = inspect.getsource(typing)\n"
               "while True: ast.unparse(ast.parse(source))"],
    "ruby": ["ruby", "-ryaml", "-e", "rows = (1..99).map { { 'id' => _1, 'tags' => %w[a b] } }\n"
             "loop { YAML.load(rows.to_yaml) }"],
    "php": ["php", "-r", "require 'Symfony/Component/Yaml/autoload.php';"
            "$text = str_repeat(\"- {name: 'an item', tags: [a, b, c]}\\n\", 30);"
            "for (;;) Symfony\\Component\\Yaml\\Yaml::parse($text);"],
    "perl": ["perl", "-MPod::Man", "-e",
             'Pod::Man->new->parse_from_file($INC{"Pod/Man.pm"}, "/dev/null") while 1'],
}
NATIVE = {
    "bash": ["bash", "-c", 'f() { local a=($1 x); s=${a[0]//1/2}; }; while :; do f $((++i)); done'],
    "gzip": ["gzip", "-c"],
    "mawk": ["mawk", 'BEGIN { for (;;) { split(i++ " b", f); n[f[1] % 999] += sqrt(f[1]) } }'],
    "zstd": ["zstd", "-q", "-c", "-15", "--single-thread"],
}


def enter_own_namespace() -> None:
    """Starts the script again as PID 1, so that all that it starts ends with it."""
    if os.getpid() != 1:
        os.execvp("unshare", ["unshare", "--pid", "--kill-child", "--mount-proc", *sys.orig_argv])


def cpu_seconds(pid: int) -> float:
    tasks = pathlib.Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def start(cleanup: contextlib.ExitStack, command: list[str]) -> subprocess.Popen[bytes]:
    with open("/dev/urandom", "rb") as noise:
        process = subprocess.Popen(command, stdin=noise, stdout=subprocess.DEVNULL)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    return process


@contextlib.contextmanager
def machine(copies: int = 1) -> Iterator[list[tuple[str, int]]]:
    """Gives the names and the PIDs of the programs, once they are warm."""
    with contextlib.ExitStack() as cleanup:
        commands = INTERPRETED | NATIVE
        for name in ("node", "java", "go"):
            commands[name] = cleanup.enter_context(workloads.prepare(name, FOREVER)).command
        running = [(name, start(cleanup, command))
                   for name, command in commands.items() for _ in range(copies)]
        for name, process in running:
            while name not in NATIVE and cpu_seconds(process.pid) < WARM_UP_SECONDS:
                if process.poll() is not None:
                    sys.exit(f"{name} ended")
                time.sleep(0.05)
        yield [(name, process.pid) for name, process in running]
