#!/usr/bin/python3
"""Checks that each relative link in the Markdown files leads to a file, and to a heading if it
names one. Usage: links.py [ROOT]"""

import collections
import functools
import pathlib
import re
import sys
import urllib.parse

FENCED_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`\n]*`")
# As in [text](target), [name]: target and <img src="target">.
LINK = re.compile(r'(?:\]\(|^\[[^]\n]+\]: +|\b(?:src|href)=")([^\s)"]+)', re.MULTILINE)


def prose_of(page):
    """The page without its code blocks. Every line keeps its number."""
    text = page.read_text(encoding="utf-8")
    return FENCED_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text)


@functools.cache
def anchors_of(page):
    """As GitHub makes them. Repeated headings get -1, -2 and so on."""
    anchors, seen = set(), collections.Counter()
    for heading in re.findall(r"^#+ +(.*\S)", prose_of(page), re.MULTILINE):
        words = re.sub(r"\]\([^)]*\)", "", heading).lower()
        anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def dead_links(page):
    text = CODE_SPAN.sub("", prose_of(page))
    for link in LINK.finditer(text):
        url = urllib.parse.urlsplit(link[1])
        if url.scheme:
            continue
        line = text.count("\n", 0, link.start()) + 1
        target = page.parent / urllib.parse.unquote(url.path) if url.path else page
        if not target.exists():
            yield f"{line}: {link[1]}: there is no such file"
        elif url.fragment and target.suffix == ".md" and url.fragment not in anchors_of(target):
            yield f"{line}: {link[1]}: there is no such heading"


def main():
    root = pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else pathlib.Path(__file__).parent.parent)
    pages = sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")])
    faults = [f"{page.relative_to(root)}:{fault}" for page in pages for fault in dead_links(page)]
    sys.exit("\n".join(faults) or 0)


main()
