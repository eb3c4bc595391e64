"""Encodes a problem's texts so that its question stays text, whatever tokens it spells."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from cobeam.reasoning.cost import shared_length
from cobeam.worker.backend import AsyncTokenizer


class Encoder:
    """A special token's spelling is encoded in two parts, cut where its first word begins.

    Tokenizers cut plain text there too. A server, for one, cannot be told to ignore the token.
    """

    def __init__(self, tokenizer: AsyncTokenizer, preamble: str, *said: str) -> None:
        """Protect what was `said`: the question, or each of its turns."""
        self._tokenizer, self._preamble, self._said = tokenizer, preamble, said
        self._spellings: Collection[str] | None = None

    async def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if self._spellings is None:
            self._spellings = await self._tokenizer.special_spellings("\n".join(self._said))
        if not self._spellings:
            return await self._tokenizer.encode(texts)
        return [await self._encode_in_parts(text, self._spellings) for text in texts]

    async def _encode_in_parts(self, text: str, spellings: Collection[str]) -> list[int]:
        done, cuts = len(self._preamble) * text.startswith(self._preamble), set()
        for said in self._said:
            if (start := text.find(said, done)) >= 0:
                cuts |= {start + cut for each in spellings for cut in _cuts(said, each)}
                done = start + len(said)
        first, *rest = (text[a:b] for a, b in pairwise([0, *sorted(cuts), len(text)]))
        # After a line break, a part gains neither opening tokens nor a leading space.
        tokens, anchor, *parts = await self._tokenizer.encode(
            [first, "\n", *(f"\n{part}" for part in rest)]
        )
        return tokens + [token for part in parts for token in part[shared_length(anchor, part) :]]


def _cuts(text: str, spelling: str) -> list[int]:
    word = re.search(r"(?<=\W)\w", spelling)
    inside = word.start() if word else 1
    return [found.start() + inside for found in re.finditer(re.escape(spelling), text)]
