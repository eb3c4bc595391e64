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
    r"|(\\boxed\{(?:[^{}]|\{[^{}]{0,100}\}){1,200}\})",
    re.S,
)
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
