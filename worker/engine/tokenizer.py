"""Text to tokens and back, for one model."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from cobeam.reasoning.chat_marks import TAG
from cobeam.reasoning.tokens import BROKEN, added_text, opening_tokens, with_opening

# A tokenizer keeps a cache of words for every thread that has used it, and no word ever leaves it.
_CACHED_WORDS = 500


class Tokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        marked, bare = tokenizer.encode("a"), tokenizer.encode("a", add_special_tokens=False)
        self._characters: dict[int, str] = {}
        self._opening = opening_tokens(marked, bare)
        self.special_spellings = [
            token.content
            for token in tokenizer.added_tokens_decoder.values()
            if len(token.content) > 1 and (token.special or TAG.fullmatch(token.content))
        ]
        with suppress(AttributeError):  # Not every kind has one.
            tokenizer.backend_tokenizer.model._resize_cache(_CACHED_WORDS)

    def encode(self, text: str, *, chat: bool = False) -> list[int]:
        """Encode a text after opening tokens such as BOS. A chat template writes its own."""
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return with_opening(tokens, self._opening, chat=chat)

    def split(self, text: str) -> list[str]:
        """Give each token's text. Of a character that takes several tokens, the last has it."""
        found = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        cuts = [0, *(start for start, _ in found.offset_mapping[1:]), len(text)]
        return [text[start:end] for start, end in pairwise(cuts)] if text else []

    def decode_from(self, tokens: Sequence[int], start: int, end: int | None = None) -> str:
        """Give the text that the tokens from `start` on add to those before them."""
        try:  # Nothing in it waits, so it needs no event loop.
            added_text(self._decode, tokens, start, len(tokens) if end is None else end).send(None)
        except StopIteration as done:
            return str(done.value)
        raise AssertionError

    def may_complete(self, token: int, texts: Sequence[str]) -> bool:
        """Say whether adding the token might bring one of the texts to its end."""
        if token not in self._characters:
            self._characters[token] = " " + self.decode_from([token], 0)
        found = self._characters[token]
        # Alone, a token that holds part of a character decodes to a replacement.
        return BROKEN in found or any(text[-1:] in found for text in texts)

    async def _decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))


class LocalTokenizer:
    """A tokenizer, as a back end offers it."""

    def __init__(self, tokenizer: Tokenizer, *, chat: bool) -> None:
        self._tokenizer, self._chat = tokenizer, chat

    async def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [self._encode(text) for text in texts]

    async def decode(self, tokens: Sequence[int], start: int) -> str:
        return self._tokenizer.decode_from(tokens, start)

    async def special_spellings(self, text: str) -> list[str]:
        return [spelling for spelling in self._tokenizer.special_spellings if spelling in text]

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, chat=self._chat)
