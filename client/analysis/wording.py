"""Words counts and times, and makes any text safe to show."""

import re

# Control characters, and those that make a terminal reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, one_line: bool = False) -> str:
    shown = _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
    return shown.replace("\n", "\\n") if one_line else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
