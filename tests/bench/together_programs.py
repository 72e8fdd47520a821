"""The real programs of together.py: how each is fetched, built, slowed down and changed."""

import dataclasses
import os
import random
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness import REPO

PYTHON = "/usr/bin/python3"

# Every build does `extra_work` rounds of this at the start of one function: none, unless it is the
# slower one. The number is data, so the code lies alike in both and only that function is slower.
# Like most code it loads and stores, so that a neighbour slows it about as much as the program.
C_EXTRA_WORK = """
{
    extern const long extra_work;
    static unsigned extra_calls;
    static volatile unsigned extra_table[1024];
    if (++extra_calls %% %d == 0)
        for (long n = extra_work; n > 0; n--)
            extra_table[n * 7 & 1023] += extra_table[(n * 7 + 500) & 1023] >> 1 ^ (unsigned)n;
}
"""
PYTHON_EXTRA_WORK = """
        for extra_round in range(extra_work):
            extra_text = f"{extra_round}:" + "x\"
"""


def run(*command: str | Path, cwd: Path) -> None:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr}")


def insert_after(path: Path, line: str, text: str) -> None:
    before, found, after = path.read_text().partition(line)
    if not found:
        raise RuntimeError(f"{path} lacks '{line}'")
    path.write_text(before + found + text + after)


def unpack(archive: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, tarfile.open(archive) as tar:
        tar.extractall(scratch)
        next(Path(scratch).iterdir()).rename(folder)


@dataclasses.dataclass
class Program:
    """It is built twice, in the folders base and second. A trial runs copies of those."""

    name: str
    title: str
    package: str
    command: str  # run in a copy of a build; $INPUTS is the folder of inputs
    function: str  # the one that is made slower
    file: str
    opening: str  # the text in that file after which the function's body begins


@dataclasses.dataclass
class NativeProgram(Program):
    sources: str  # as a shell would list them
    every: int = 1  # the extra work is done once in so many calls

    def fetch(self, folder: Path) -> Path:
        run(REPO / "packaging/apt-from-suite", "bookworm", folder.parent.parent / "apt", "apt-get",
            "source", "--download-only", self.package, cwd=folder)
        return next(folder.glob("*.orig.tar.*z"))

    def build(self, folder: Path) -> None:
        insert_after(folder / self.file, self.opening, C_EXTRA_WORK % self.every)
        run("sh", "-c", f"gcc -w -O2 -g -c {self.sources}", cwd=folder)

    def copy(self, build: Path, folder: Path, rounds: int = 0, is_changed: bool = False) -> None:
        """The unrelated change adds a function that is never called, and so moves all others."""
        folder.mkdir()
        source = f"const long extra_work = {rounds};\n"
        if is_changed:
            source += f'void unused(void) {{ __asm__(".skip {random.randrange(16, 8192)}"); }}\n'
        (folder / "extra.c").write_text(source)
        run("gcc", "-O2", "-g", "-o", "program", "extra.c", *sorted(build.glob("*.o")), "-lm",
            cwd=folder)


@dataclasses.dataclass
class PythonProgram(Program):
    def fetch(self, folder: Path) -> Path:
        run(PYTHON, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary",
            self.package.partition("=")[0], self.package, cwd=folder)
        return next(folder.glob("*.tar.gz"))

    def build(self, folder: Path) -> None:
        insert_after(folder / self.file, self.opening, PYTHON_EXTRA_WORK)
        run(PYTHON, "-m", "compileall", "-q", ".", cwd=folder)

    def copy(self, build: Path, folder: Path, rounds: int = 0, is_changed: bool = False) -> None:
        """The unrelated change adds functions that are never called, and so moves later objects."""
        shutil.copytree(build, folder)
        with open(folder / self.file, "a") as file:
            file.write(f"\nextra_work = {rounds}\n")
            for number in range(random.randrange(1, 20) if is_changed else 0):
                file.write(f"\n\ndef unused_{number}(text):\n    return text * {number}\n")
        run(PYTHON, "-m", "py_compile", self.file, cwd=folder)


PROGRAMS = [
    NativeProgram("bzip2", "bzip2 compresses source code", "bzip2",
                  './program -c "$INPUTS/text" "$INPUTS/text"',
                  "generateMTFValues", "compress.c", "void generateMTFValues ( EState* s )\n{",
                  "blocksort.c huffman.c crctable.c randtable.c *compress.c bzlib.c bzip2.c"),
    NativeProgram("lua", "Lua indexes words", "lua5.4",
                  './program "$INPUTS/word_index.lua" "$INPUTS/text" 50000',
                  "luaH_resize", "src/ltable.c", "unsigned int nhsize) {",
                  "$(ls src/*.c | grep -v luac.c)", every=64),
    PythonProgram("markdown", "Python-Markdown's tests", "Markdown==3.7",
                  f"{PYTHON} -m unittest discover tests 2>/dev/null",
                  "Markdown.convert", "markdown/core.py",
                  "def convert(self, source: str) -> str:"),
]


def prepare_inputs(folder: Path) -> None:
    if folder.exists():
        return
    folder.mkdir(parents=True)
    shutil.copy(REPO / "tests/workloads/word_index.lua", folder)
    library = sorted(Path(os.__file__).parent.glob("*.py"))
    (folder / "text").write_bytes(b"".join(path.read_bytes() for path in library))


def prepare(program: NativeProgram | PythonProgram, folder: Path) -> None:
    if (folder / "built").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "download").mkdir(parents=True)
    archive = program.fetch(folder / "download")
    for name in ("base", "second"):
        unpack(archive, folder / name)
        program.build(folder / name)
    (folder / "built").touch()
