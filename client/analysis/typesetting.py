"""Typesets a table as Markdown or LaTeX. Every cell stays text."""

import re
from collections.abc import Sequence

Cells = Sequence[Sequence[str]]

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "\n": " ",
    }
)


def markdown(cells: Cells) -> str:
    header, *rows = (
        [re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", cell).replace("\n", " ") for cell in row]
        for row in cells
    )
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def latex(cells: Cells) -> str:
    """Typeset a table for the booktabs package."""
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in cells)
    opening = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
    rules = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(rules)


TYPESET = {"markdown": markdown, "latex": latex}
