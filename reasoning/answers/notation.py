"""Rewrites mathematics that is typed in Unicode or plain ASCII as the LaTeX that it stands for."""

import re

from cobeam.reasoning.answers import numerals

_SYMBOLS = {
    "\N{MULTIPLICATION SIGN}": r"\times",
    "\N{UNION}": r"\cup",
    "\N{DOUBLE-STRUCK CAPITAL R}": r"\mathbb{R}",
    **dict.fromkeys("·⋅", r"\cdot"),
    **dict.fromkeys(("≤", "⩽", "<=", r"\leqslant"), r"\le"),
    **dict.fromkeys(("≥", "⩾", ">=", r"\geqslant"), r"\ge"),
    **dict.fromkeys(("∅", r"\varnothing"), r"\emptyset"),
    **{"÷": "/", "**": "^", "±": r"\pm", "≠": r"\ne", "∞": r"\infty", "π": r"\pi"},
    **{"∩": r"\cap", "∈": r"\in", "°": r"^\circ", "θ": r"\theta"},
}
_SYMBOL = re.compile("|".join(map(re.escape, _SYMBOLS)))
_NAME = re.compile(r"(?<![\\a-zA-Z{])(pi|(?:arc)?(?:sin|cos|tan)|log|ln|exp|theta)(?![a-zA-Z])")
_ROOT = re.compile(r"([√∛]|(?<![\\a-z])sqrt) ?(?:\(([^()]*)\)|\{([^{}]*)\}|(\d+(?:\.\d+)?|\w))")
_E_NOTATION = re.compile(r"(?<![\w.])(\d+(?:\.\d*)?)[eE]([+-]?\d{1,3})(?![\w.])")
_SET_BUILDER = re.compile(
    r"(?:\\left)?\\?\{ ?[a-z] ?(?:\\in ?\\mathbb\{R\} ?)?(?:\\mid\b|\\middle ?\||\\colon\b|[|:])"
    r"(.*?)(?:\\right)?\\?\}"
)


def as_latex(text: str, other: str = "") -> str:
    """Rewrite an answer for a LaTeX parser. `other` is the answer that it is compared with."""

    def root(found: re.Match[str]) -> str:
        degree = "[3]" if found[1] == "∛" else ""
        return f"\\sqrt{degree}{{{found[2] or found[3] or found[4] or ''}}}"

    text = numerals.scaled(numerals.in_ascii(text.strip()))
    text = _ROOT.sub(root, _ROOT.sub(root, text))  # Twice for a root in a root.
    text = _SYMBOL.sub(lambda symbol: f" {_SYMBOLS[symbol[0]]} ", _NAME.sub(r"\\\1 ", text))
    # "2e-1" is a tenth of 2, unless the other answer has Euler's number in it.
    if not re.search(r"(?<![a-zA-Z])e(?![a-zA-Z])", _E_NOTATION.sub("", other)):
        text = _E_NOTATION.sub(r"\1 \\times 10^{\2}", text)
    text = " ".join(re.sub(r"\\[,;!]", " ", text).split()) if "\\{" in text else text.strip()
    condition = _SET_BUILDER.fullmatch(text)
    return condition[1].strip() if condition else text
