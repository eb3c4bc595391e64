"""Encodes a problem's texts so that its question stays text, whatever tokens it spells."""

import re
from collections.abc import Sequence
from itertools import pairwise

from cobeam.reasoning.cost import shared_length
from cobeam.worker.backend import AsyncTokenizer


class Encoder:
    """A special token's spelling is encoded in two parts, cut where its first word begins.

    Tokenizers cut plain text there too. A server, for one, cannot be told to ignore the token.
    """

    def __init__(self, tokenizer: AsyncTokenizer, preamble: str, question: str) -> None:
        self._tokenizer, self._preamble, self._question = tokenizer, preamble, question
        self._cuts: list[int] | None = None  # In the question.

    async def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if self._cuts is None:
            spellings = await self._tokenizer.special_spellings(self._question)
            self._cuts = sorted({cut for each in spellings for cut in _cuts(self._question, each)})
        if not self._cuts:
            return await self._tokenizer.encode(texts)
        return [await self._encode_in_parts(text, self._cuts) for text in texts]

    async def _encode_in_parts(self, text: str, cuts: Sequence[int]) -> list[int]:
        start = text.find(self._question, len(self._preamble) * text.startswith(self._preamble))
        ends = [0, *(start + cut for cut in cuts if start >= 0), len(text)]
        first, *rest = (text[a:b] for a, b in pairwise(ends))
        # After a line break, a part gains neither opening tokens nor a leading space.
        tokens, anchor, *parts = await self._tokenizer.encode(
            [first, "\n", *(f"\n{part}" for part in rest)]
        )
        return tokens + [token for part in parts for token in part[shared_length(anchor, part) :]]


def _cuts(text: str, spelling: str) -> list[int]:
    word = re.search(r"(?<=\W)\w", spelling)
    inside = word.start() if word else 1
    return [found.start() + inside for found in re.finditer(re.escape(spelling), text)]
