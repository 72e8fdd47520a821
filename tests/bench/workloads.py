"""Real programs, set up and put under load, for the benchmarks and the tests to profile.

    with prepare("redis", seconds=2) as job:
        subprocess.run([hotwalk, "record", *job.target, "--", *job.command])

Everything lies in a temporary folder. Servers listen on loopback or on a Unix socket.
"""
import contextlib
import dataclasses
import glob
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, Optional, Sequence, Union

SOURCES = Path(__file__).resolve().parents[1] / "workloads" / "unwind"
NOBODY = 65534

Arguments = Sequence[Union[str, Path, int, float]]


@dataclasses.dataclass
class Job:
    command: list[str]  # does the work, or loads the server, and then ends
    server_pid: Optional[int] = None  # with its descendants, what to profile in place of `command`

    @property
    def target(self) -> list[str]:
        return ["-p", str(self.server_pid)] if self.server_pid else []


def words(arguments: Arguments) -> list[str]:
    return [str(argument) for argument in arguments]


class Bench:
    """What a workload is set up with. `seconds` is roughly how much CPU time it should take."""

    def __init__(self, folder: Path, seconds: float, cleanup: contextlib.ExitStack) -> None:
        self.folder = folder
        self.seconds = seconds
        self.cleanup = cleanup

    def scaled(self, per_second: float) -> int:
        return max(1, round(per_second * self.seconds))

    def run(self, arguments: Arguments, user: Optional[int] = None) -> None:
        run = subprocess.run(words(arguments), cwd=self.folder, user=user, capture_output=True)
        if run.returncode:
            raise RuntimeError(f"{arguments[0]} failed: {run.stderr.decode(errors='replace')}")

    def serve(self, arguments: Arguments, is_ready: Callable[[], bool],
              user: Optional[int] = None) -> int:
        server = subprocess.Popen(words(arguments), cwd=self.folder, user=user,
                                  stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.cleanup.callback(server.wait)
        self.cleanup.callback(server.terminate)
        deadline = time.monotonic() + 60
        while not is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{arguments[0]} did not start")
            time.sleep(0.02)
        return server.pid

    def shell(self, script: str) -> Job:
        return Job(["sh", "-ec", f'cd "$0"; {script}', str(self.folder)])

    def write_text_file(self, size: int) -> None:
        generator = random.Random(1)
        vocabulary = [generator.randbytes(4).hex() for _ in range(5000)]
        (self.folder / "text").write_text(" ".join(generator.choices(vocabulary, k=size // 9)))


def succeeds(arguments: Arguments) -> bool:
    return subprocess.run(words(arguments), capture_output=True).returncode == 0


def accepts(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def xz(bench: Bench) -> Job:
    bench.write_text_file(bench.scaled(2e6))
    return bench.shell("exec xz -T2 --block-size=256KiB -c text >/dev/null")


def cxx_build(bench: Bench) -> Job:
    names = [f"unit{i}.o" for i in range(max(2, bench.scaled(1.5)))]
    (bench.folder / "unit.cc").write_text(
        "#include <map>\n#include <string>\n"
        "double f(std::map<std::string, double> &m) { m[\"a\"] += 0.1; return m.size() / 3.; }\n")
    (bench.folder / "Makefile").write_text(
        f"all: {' '.join(names)}\n%.o:\n\tg++ -O2 -g -c unit.cc -o $@\n")
    return bench.shell("MAKEFLAGS= exec make -srB -j2")


def python(bench: Bench) -> Job:
    script = ("import json, re\n"
              "rows = [{'id': i, 'name': f'row {i}'} for i in range(2000)]\n"
              f"for _ in range({bench.scaled(250)}):\n"
              "    text = json.dumps(sorted(rows, key=lambda row: row['name']))\n"
              "    assert json.loads(re.sub(r'row (\\d)', r'\\1', text))\n")
    return Job(["/usr/bin/python3", "-c", script])


def shell_loop(bench: Bench) -> Job:
    return bench.shell(f"for i in $(seq {max(1500, bench.scaled(600))}); do /bin/true; done")


def redis(bench: Bench) -> Job:
    path = bench.folder / "socket"
    pid = bench.serve(["redis-server", "--port", 0, "--unixsocket", path, "--save", ""],
                      path.exists)
    return Job(words(["redis-benchmark", "-s", path, "-q", "-P", 16, "-r", 10000,
                      "-n", bench.scaled(150000), "-t", "set,get,lpush,sadd,zadd"]), pid)


def postgresql(bench: Bench) -> Job:
    tools = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    user = NOBODY if os.geteuid() == 0 else None  # it refuses to run as root
    if user:
        os.chown(bench.folder, user, user)
    connection: Arguments = ["-h", bench.folder, "-U", "bench"]
    bench.run([tools / "initdb", "--no-sync", "--no-locale", "-A", "trust", "-U", "bench", "data"],
              user)
    pid = bench.serve([tools / "postgres", "-D", "data", "-k", bench.folder, "-h", "", "-F"],
                      lambda: succeeds([tools / "pg_isready", *connection]), user)
    bench.run([tools / "pgbench", *connection, "-i", "-q", "postgres"])
    return Job(words([tools / "pgbench", *connection, "-c", 4, "-t", bench.scaled(600),
                      "postgres"]), pid)


def nginx(bench: Bench) -> Job:
    port = free_port()
    bench.folder.chmod(0o755)
    bench.write_text_file(2000)
    folders = "".join(f"{kind}_temp_path temp; "
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (bench.folder / "nginx.conf").write_text(
        "daemon off; pid pid; worker_processes 2; events {}\n"
        f"http {{ access_log off; gzip on; gzip_types *; {folders}\n"
        f"server {{ listen 127.0.0.1:{port}; root .; }} }}\n")
    pid = bench.serve([shutil.which("nginx") or "/usr/sbin/nginx", "-p", bench.folder,
                       "-e", "stderr", "-c", "nginx.conf"], lambda: accepts(port))
    return Job(words(["ab", "-q", "-k", "-c", 8, "-n", bench.scaled(30000),
                      "-H", "Accept-Encoding: gzip", f"http://127.0.0.1:{port}/text"]), pid)


def openssl(bench: Bench) -> Job:
    bench.write_text_file(4 << 20)
    return bench.shell(
        "openssl genrsa -out key 2048 2>/dev/null; "
        f"for i in $(seq {bench.scaled(10)}); do "
        "for digest in sha1 sha512 sha3-256; do openssl dgst -$digest -sign key text; done; "
        "openssl enc -chacha20 -pbkdf2 -k secret -in text; done >/dev/null")


def rust(bench: Bench) -> Job:
    bench.run(["rustc", "-O", SOURCES / "busy.rs"])
    return Job(words([bench.folder / "busy", bench.scaled(200)]))


def go(bench: Bench) -> Job:
    bench.run(["env", f"GOCACHE={bench.folder}/cache", "go", "build", "-ldflags=-s -w",
               SOURCES / "busy.go"])
    return Job(words([bench.folder / "busy", bench.seconds]))


def node(bench: Bench) -> Job:
    return Job(words(["node", SOURCES / "busy.js", bench.seconds]))


def java(bench: Bench) -> Job:
    bench.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", SOURCES / "Busy.java"])
    return Job(words(["java", "-XX:-UsePerfData", "-cp", bench.folder, "Busy", bench.seconds]))


WORKLOADS: dict[str, Callable[[Bench], Job]] = {
    "xz": xz, "g++": cxx_build, "python": python, "shell": shell_loop, "redis": redis,
    "postgresql": postgresql, "nginx": nginx, "openssl": openssl, "rust": rust, "go": go,
    "node": node, "java": java,
}


@contextlib.contextmanager
def prepare(name: str, seconds: float) -> Iterator[Job]:
    """Gives a job whose command can be run any number of times, and then ends its server."""
    with contextlib.ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hotwalk-", dir="/tmp"))
        yield WORKLOADS[name](Bench(Path(folder), seconds, cleanup))
