#!/usr/bin/python3
"""Checks that includes point one way, that each folder keeps to its powers, and that shared code
names no runtime and no architecture. Usage: layers.py [ROOT]"""

import pathlib
import re
import sys

MAY_USE = {
    "base": [],
    "profile": ["base"],
    "formats": ["profile"],
    "analysis": ["profile"],
    "view": ["formats", "analysis"],
    "binary": ["base"],
    "unwind": ["binary", "profile"],
    "arch": ["unwind"],
    "symbols": ["unwind"],
    "annotate": ["symbols", "analysis"],
    "process": ["unwind"],
    "kernel": ["process"],
    "tally": ["process", "formats"],
    "client": ["kernel", "tally", "formats"],
    "runtime": ["client", "symbols", "arch"],
    "count": ["kernel", "tally", "symbols"],
    "mode": ["count"],
    "record": ["runtime", "mode"],
    "serve": ["record", "view", "annotate"],
    "cli": ["serve"],
}
# What bpf/ shares counts as this folder's.
SHARED_WITH_BPF = "unwind"
ONLY_IN = {
    ("kernel", "count", "mode"): re.compile(r"#include <(bpf/|[\w/]+\.skel\.h)"),
    ("cli",): re.compile(r"(?<![\w.>])(exit|perror)\(|\bfprintf\(stderr|, stderr\)"),
}
# A runtime or an architecture goes by its folder's name, and by these.
OTHER_NAMES = {
    "python": ["cpython", "greenlet"],
    "go": ["golang", "gopclntab", "goroutine"],
    "hotspot": ["java", "jvm", "libjvm"],
    "v8": ["libnode", "nodejs"],
    "perf_map": ["jitdump"],
    "x86_64": ["x86", "amd64"],
    "arm64": ["aarch64"],
}
# Beside the tables, which are the *.def files, only these may name a runtime.
MAY_NAME_RUNTIMES = {
    "bpf/runtime/stacks.h": "it asks those with stacks of their own",
    "src/symbols/demangle_plain.c": "it decodes the symbols of gccgo, which is a compiler",
    "src/formats/trace_read.c": "the format has events of that name",
}
# A stored profile can come from any architecture, so these may name them.
MAY_NAME_ARCHES = {"src/annotate/disassemblers.def", "src/profile/architecture.c"}
# Beside the ABI, a preloaded library may include only these, which need nothing linked.
FOR_PRELOAD = {"runtime/python/layouts.inc", "process/descriptor_message.h"}
SOURCE_ENDINGS = (".c", ".h", ".def", ".inc", ".js", ".css", ".html")
COMMENT_OR_STRING = re.compile(r'''/\*.*?\*/|//[^\n]*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')''',
                               re.S)


def reach(folder):
    return {folder}.union(*(reach(below) for below in MAY_USE[folder]))


def owner_of(parts):
    """For runtime/NAME/... or arch/NAME/..., the first two parts."""
    return parts[:2] if parts[0] in ("runtime", "arch") and len(parts) > 2 else None


def spelling_of(name):
    """As a word, or as a part of an identifier. A name that is also English needs an underscore."""
    words = [word.replace("_", "[_ -]") for word in [name, *OTHER_NAMES.get(name, [])]]
    if name == "go":
        words[0] = r"go(?=_)|(?<=_)go|go 1"
    return re.compile(rf"(?<![a-z0-9])({'|'.join(words)})(?![a-z])", re.I)


def without_comments(text):
    return COMMENT_OR_STRING.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)


def include_faults(root, path, target):
    own, wanted = path.parts[1:], pathlib.PurePath(target).parts
    if owner_of(wanted) not in (None, owner_of(own)) and str(path) not in MAY_NAME_RUNTIMES:
        if wanted[0] == "runtime" or not path.stem.startswith(wanted[1]):
            yield f"only {'/'.join(wanted[:2])} may include {target}"
    if path.parts[0] == "src":
        folder = wanted[0] if (root / "src" / target).exists() else SHARED_WITH_BPF
        if folder not in reach(own[0]):
            yield f"{own[0]}/ may not include {target}"


def names_to_avoid(path, owners):
    """A runtime's folder may name runtimes. A file named for an architecture may name that."""
    own = owner_of(path.parts[1:]) or (None, None)
    for kind, name in owners:
        if kind == "arch" and own != (kind, name) and not path.stem.startswith(name):
            if str(path) not in MAY_NAME_ARCHES:
                yield spelling_of(name)
        if kind == "runtime" and own[0] != kind and path.suffix != ".def":
            if str(path) not in MAY_NAME_RUNTIMES:
                yield spelling_of(name)


def faults_of(root, path, owners):
    is_user_space = path.parts[0] == "src"
    if is_user_space and path.parts[1] not in MAY_USE:
        yield f"{path}: the folder {path.parts[1]} has no place in tests/layers.py"
        return
    names = list(names_to_avoid(path, owners))
    for number, line in enumerate(without_comments((root / path).read_text()).splitlines(), 1):
        included = re.match(r'#include "([^"]+)"', line)
        faults = list(include_faults(root, path, included[1])) if included else []
        faults += [f"only {' and '.join(folders)} may do this: {line.strip()}"
                   for folders, pattern in ONLY_IN.items()
                   if is_user_space and path.parts[1] not in folders and pattern.search(line)]
        faults += [f"shared code names {found[0]}" for name in names
                   if not included and (found := name.search(line))]
        yield from (f"{path}:{number}: {fault}" for fault in faults)


def preload_faults(root):
    """A preloaded library includes its own files, the common ones, and the ABI that it shares."""
    for path in sorted(root.glob("preload/**/*.[ch]")):
        own = path.parent.name
        for target in re.findall(r'^#include "([^"]+)"', path.read_text(), re.M):
            is_own = target.startswith(f"{own}/") or "/" not in target or target in FOR_PRELOAD
            if not (is_own or "abi" in re.split(r"[/._]", target)):
                yield f"{path.relative_to(root)}: a preloaded library may not include {target}"


def main():
    root = pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    paths = sorted(path.relative_to(root) for top in ("src", "bpf")
                   for path in (root / top).rglob("*")
                   if path.suffix in SOURCE_ENDINGS and not {"generate", "vmlinux"} & {*path.parts})
    owners = sorted({owner_of(path.parts[1:]) for path in paths} - {None})
    faults = [fault for path in paths for fault in faults_of(root, path, owners)]
    faults += preload_faults(root)
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults or not paths else 0


if __name__ == "__main__":
    sys.exit(main())
