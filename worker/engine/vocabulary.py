"""Text to tokens and back, for one model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from cobeam.reasoning.cost import shared_length

_CONTEXT_TOKENS = 4


class Vocabulary:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        marked, bare = tokenizer.encode("a"), tokenizer.encode("a", add_special_tokens=False)
        self._characters: dict[int, str] = {}
        self._opening: list[int] = marked[: marked.index(bare[0])]

    def encode(self, text: str) -> list[int]:
        """The text's tokens after the model's opening ones, such as BOS; never a closing one."""
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return tokens if tokens[: len(self._opening)] == self._opening else self._opening + tokens

    def split(self, text: str) -> list[str]:
        """The text of each token. Of a character that takes several tokens, the last has it."""
        found = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        cuts = [0, *(start for start, _ in found.offset_mapping[1:]), len(text)]
        return [text[start:end] for start, end in pairwise(cuts)] if text else []

    def decode_from(self, tokens: Sequence[int], start: int) -> str:
        """The text that the tokens from `start` on add to those before them."""
        # Decoded alone, a SentencePiece token would lose its leading space.
        first = max(0, start - _CONTEXT_TOKENS)
        before, whole = self._decode(tokens[first:start]), self._decode(tokens[first:])
        # PostgreSQL cannot store NUL, and what is stored must be what was scored.
        return whole[shared_length(before, whole) :].replace("\0", "\N{REPLACEMENT CHARACTER}")

    def may_complete(self, token: int, texts: Sequence[str]) -> bool:
        """False if adding the token cannot bring one of the texts to its end."""
        if token not in self._characters:
            self._characters[token] = " " + self.decode_from([token], 0)
        found = self._characters[token]
        # Alone, a token that holds part of a character decodes to a replacement.
        return "\N{REPLACEMENT CHARACTER}" in found or any(text[-1:] in found for text in texts)

    def _decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))
