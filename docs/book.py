"""mdBook's preprocessor for the manual, whose pages are written to be read as plain files.

It turns each `math` block into MathML, which a browser renders without a script or a network.
It also moves the pages from outside docs/ into the book, and mends the links to and from them.
"""

import json
import posixpath
import re
import sys
from typing import Any

from latex2mathml.converter import convert

# By their paths from docs/, with their places in the book.
OUTSIDE_PAGES = {
    "../README.md": "index.md",
    "../CHANGELOG.md": "changelog.md",
    "../crates/xlris-python/README.md": "python.md",
}
EQUATION = re.compile(r"^```math\n(.*?)\n```$", re.M | re.S)
LINK = re.compile(r"\[([^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*)\]\((?!https?:)([^)#\s]+)(#[^)]*)?\)")


def as_mathml(equation: re.Match[str]) -> str:
    return f'<div class="equation">{convert(equation[1], display="block")}</div>'


def relinked(link: re.Match[str], source: str, place: str) -> str:
    """A link in the page `source`, as it must read at that page's `place` in the book."""
    text, target, anchor = link.groups("")
    in_repository = posixpath.normpath(posixpath.join("docs", posixpath.dirname(source), target))
    in_docs = posixpath.relpath(in_repository, "docs")
    in_book = OUTSIDE_PAGES.get(in_docs, in_docs)
    if in_book.startswith("../"):
        return text if text == in_repository else f"{text} (`{in_repository}`)"
    return f"[{text}]({posixpath.relpath(in_book, posixpath.dirname(place) or '.')}{anchor})"


def prepare(chapter: dict[str, Any]) -> None:
    source = chapter["path"]
    place = OUTSIDE_PAGES.get(source, source)
    content = LINK.sub(lambda link: relinked(link, source, place), chapter["content"])
    chapter.update(path=place, content=EQUATION.sub(as_mathml, content))


# mdBook first asks with arguments whether its renderer is supported, and success says that it is.
if __name__ == "__main__" and len(sys.argv) == 1:
    _, book = json.load(sys.stdin.buffer)
    for item in book["items"]:
        if "Chapter" in item:
            prepare(item["Chapter"])
    json.dump(book, sys.stdout)
