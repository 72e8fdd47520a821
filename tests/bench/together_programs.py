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

# The slower build does $EXTRA_WORK rounds of this at the start of one function. Like most code it
# loads, stores and branches, so that a neighbour slows it about as much as the program.
C_EXTRA_WORK = """
{
    extern char *getenv(const char *);
    extern long atol(const char *);
    static unsigned extra_calls;
    static volatile unsigned extra_table[1024];
    if (++extra_calls %% %d == 0)
        for (long n = atol(getenv("EXTRA_WORK")); n > 0; n--)
            extra_table[n * 7 & 1023] += extra_table[(n * 7 + 500) & 1023] >> 1 ^ (unsigned)n;
}
"""
PYTHON_EXTRA_WORK = """
for extra_round in range(int(__import__("os").environ["EXTRA_WORK"])):
    extra_text = f"{extra_round}:" + "x"
"""


def run(*command: str | Path, cwd: Path) -> None:
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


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
    """Its builds are the folders base, second and slower."""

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

    def slow_down(self, folder: Path) -> None:
        insert_after(folder / self.file, self.opening, C_EXTRA_WORK % self.every)

    def build(self, folder: Path) -> None:
        run("sh", "-c", f"gcc -w -O2 -g -c {self.sources} && gcc -o program *.o -lm", cwd=folder)

    def copy(self, build: Path, folder: Path) -> None:
        folder.mkdir()
        shutil.copy(build / "program", folder)

    def copy_with_unrelated_change(self, build: Path, folder: Path) -> None:
        """Adds a function that is never called, and so moves all the others."""
        folder.mkdir()
        size = random.randrange(16, 8192)
        (folder / "unused.c").write_text(f'void unused(void) {{ __asm__(".skip {size}"); }}\n')
        run("gcc", "-O2", "-g", "-o", "program", "unused.c", *sorted(build.glob("*.o")), "-lm",
            cwd=folder)


@dataclasses.dataclass
class PythonProgram(Program):
    def fetch(self, folder: Path) -> Path:
        run(PYTHON, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary",
            self.package.partition("=")[0], self.package, cwd=folder)
        return next(folder.glob("*.tar.gz"))

    def slow_down(self, folder: Path) -> None:
        lines = PYTHON_EXTRA_WORK.strip().splitlines()
        insert_after(folder / self.file, self.opening, "".join(f"\n{'':8}{x}" for x in lines))

    def build(self, folder: Path) -> None:
        run(PYTHON, "-m", "compileall", "-q", ".", cwd=folder)

    def copy(self, build: Path, folder: Path) -> None:
        shutil.copytree(build, folder)

    def copy_with_unrelated_change(self, build: Path, folder: Path) -> None:
        """Adds functions that are never called, and so moves the objects made after them."""
        self.copy(build, folder)
        with open(folder / self.file, "a") as file:
            for number in range(random.randrange(1, 20)):
                file.write(f"\n\ndef unused_{number}(text):\n    return text * {number}\n")
        self.build(folder)


PROGRAMS = [
    NativeProgram("bzip2", "bzip2 compresses source code", "bzip2",
                  './program -c "$INPUTS/text" "$INPUTS/text"',
                  "generateMTFValues", "compress.c", "void generateMTFValues ( EState* s )\n{",
                  "blocksort.c huffman.c crctable.c randtable.c *compress.c bzlib.c bzip2.c"),
    NativeProgram("lua", "Lua indexes words", "lua5.4",
                  './program "$INPUTS/word_index.lua" "$INPUTS/text"',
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
    for name in ("base", "second", "slower"):
        unpack(archive, folder / name)
        if name == "slower":
            program.slow_down(folder / name)
        program.build(folder / name)
    (folder / "built").touch()
