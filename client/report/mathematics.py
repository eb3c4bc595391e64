"""Finds the LaTeX in a text, and turns it into MathML that can do nothing but be shown."""

import re
from functools import lru_cache
from html import unescape
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

Node = str | list[Any]  # Text, or a tag with its attributes and children.

# As in Pandoc, "$5 and $6" is money: a closing sign follows no space and precedes no digit.
_FORMULA = re.compile(
    r"\$\$(.{1,600}?)\$\$|\\\[(.{1,600}?)\\\]|\\\((.{1,600}?)\\\)"
    r"|(?<!\\)\$(?![\s$])((?:\\.|[^$\\\n]){1,600})(?<!\s)\$(?!\d)"
    r"|(?<!\\)\$(?!\d)(?=[^$\n]{0,600}\\[a-zA-Z]{2})([^$\n]{1,600})\$(?!\d)"  # Spaced LaTeX.
    r"|(\\boxed\{(?:[^{}]|\{[^{}]{0,100}\}){1,200}\})"
    r"|(\\begin\{(?:align|equation|gather)\*?\}.{1,600}?\\end\{(?:align|equation|gather)\*?\})",
    re.S,
)
_BARE_LATEX = re.compile(r"(?!\$).*?(\\[a-zA-Z]{2}|\^|_\{)")
_LONGEST_FORMULA, _PREVIEW = 600, 100
_TAGS = {
    *("math", "mi", "mn", "mo", "mtext", "mspace", "mrow", "mfrac", "msqrt", "mroot", "mstyle"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
    *("menclose", "mpadded", "mphantom"),
}
_ATTRIBUTES = {
    "accent",
    "displaystyle",
    "fence",
    "form",
    "linethickness",
    "mathvariant",
    "stretchy",
}


def with_mathematics(text: str) -> Node | list[Node]:
    """Cut a text into plain pieces and formulas, or leave it whole if it has no formula."""
    pieces: list[Node] = []
    done = 0
    for found in _FORMULA.finditer(text):
        if formula := _convert(next(filter(None, found.groups()))):
            pieces += [text[done : found.start()], formula]
            done = found.end()
    return [*pieces, text[done:]] if pieces else text


def answer_with_mathematics(answer: str | None) -> Node | list[Node] | None:
    """Read an answer, which may be a formula with no signs around it."""
    if answer is None:
        return None
    found = with_mathematics(answer)
    is_bare = found == answer and len(answer) <= _LONGEST_FORMULA and _BARE_LATEX.match(answer)
    return [formula] if is_bare and (formula := _convert(answer)) else found


def preview(text: str) -> Node | list[Node]:
    """Give a text's beginning, which does not end inside a formula."""
    text, end = " ".join(text[: _PREVIEW + _LONGEST_FORMULA].split()), _PREVIEW
    ends = (found.end() for found in _FORMULA.finditer(text) if found.start() < end)
    return with_mathematics(text[: max([end, *ends])])


@lru_cache(maxsize=2**14)
def _convert(latex: str) -> Node | None:
    try:
        return _sanitise(convert_to_element(latex))
    except Exception:  # Models write broken LaTeX, and the library has an error for each kind.
        return None


def _sanitise(element: Element) -> Node:
    attributes = {key: value for key, value in element.attrib.items() if key in _ATTRIBUTES}
    children = [unescape(element.text)] if element.text else []
    tag = element.tag if element.tag in _TAGS else "mrow"
    return [tag, attributes, [*children, *map(_sanitise, element)]]
