"""How much a file may hold, and a reader of lines that keeps to it."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

from cobeam.reasoning.errors import InputError

LARGEST_FILE = 2 * 2**30  # Unpacked.
LONGEST_LINE = 256 * 2**20  # A line of traces holds all those of one problem.
LONGEST_TEXT = 2_000_000
MOST_ROWS = 2_000_000
DEEPEST_NESTING = 100

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def too_large(path: Path) -> InputError:
    return InputError(f"{path} holds more than {LARGEST_FILE // 2**30} GiB; split it")


def read_lines(path: Path) -> Iterator[str]:
    """Read lines with any kind of ending. Bytes that are not UTF-8 become lone surrogates."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    size = 0
    with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
            size += len(line)
            if len(line) > LONGEST_LINE:
                raise InputError(f"{path}, line {number}: longer than {LONGEST_LINE // 2**20} MiB")
            if size > LARGEST_FILE:
                raise too_large(path)
            if UNSTORABLE.search(line):
                raise InputError(f"{path}, line {number}: not UTF-8 text; save the file as UTF-8")
            yield line
