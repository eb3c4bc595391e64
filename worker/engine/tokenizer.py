"""Text to tokens and back, for one model."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from cobeam.reasoning.chat_marks import TAG
from cobeam.reasoning.cost import shared_length
from cobeam.reasoning.tokens import BROKEN, added_text, opening_tokens, with_opening

# A tokenizer keeps a cache of words for every thread that has used it, and no word ever leaves it.
_CACHED_WORDS = 500
_CACHED_ENDINGS = 1 << 15
_TAIL_CHARACTERS = 96  # Of a known text, which are encoded again with what follows it.
_LEAST_OVERLAP = 4  # Tokens
_KNOWN_TEXTS = 16


class Tokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        marked, bare = tokenizer.encode("a"), tokenizer.encode("a", add_special_tokens=False)
        self.may_complete = lru_cache(_CACHED_ENDINGS)(self._may_complete)
        self._opening = opening_tokens(marked, bare)
        self.special_spellings = [
            token.content
            for token in tokenizer.added_tokens_decoder.values()
            if len(token.content) > 1 and (token.special or TAG.fullmatch(token.content))
        ]
        model: Any = getattr(getattr(tokenizer, "backend_tokenizer", None), "model", None)
        self.is_bpe = type(model).__name__ == "BPE"
        with suppress(AttributeError):  # Not every kind has one.
            model._resize_cache(_CACHED_WORDS)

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

    def _may_complete(self, token: int, texts: tuple[str, ...]) -> bool:
        """Say whether adding the token might bring one of the texts to its end."""
        found = " " + self.decode_from([token], 0)
        # Alone, a token that holds part of a character decodes to a replacement.
        return BROKEN in found or any(text[-1:] in found for text in texts)

    async def _decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))


class _Known(NamedTuple):
    text: str
    tokens: list[int]
    tail: list[int]  # Its last characters, encoded alone.
    agreeing: int  # How many of the last tokens of both are the same.


class GrowingTexts:
    """Encodes one problem's texts, which mostly continue earlier ones, by their new part alone.

    A known text's tail is encoded with the new part, and the two encodings are joined where they
    overlap. If they do not, the whole text is encoded. This holds for BPE, where tokens are right
    if each pair of neighbours is.
    """

    def __init__(self, tokenizer: Tokenizer, *, chat: bool) -> None:
        self._tokenizer, self._chat = tokenizer, chat
        self._known: deque[_Known] = deque(maxlen=_KNOWN_TEXTS)

    def encode(self, text: str, *, remember: bool = False) -> list[int]:
        starts = (known for known in self._known if text.startswith(known.text))
        start = max(starts, key=lambda known: len(known.text), default=None)
        if start and start.text == text:
            return start.tokens[:]
        tokens = (start and self._continue(start, text)) or self._tokenizer.encode(
            text, chat=self._chat
        )
        if remember and self._tokenizer.is_bpe and len(text) > _TAIL_CHARACTERS:
            tail = self._bare(text[-_TAIL_CHARACTERS:])
            agreeing = shared_length(tokens[: -len(tail) - 1 : -1], tail[::-1])
            self._known.append(_Known(text, tokens[:], tail, agreeing))
        return tokens

    def _continue(self, known: _Known, text: str) -> list[int] | None:
        rest = self._bare(text[len(known.text) - _TAIL_CHARACTERS :])
        kept = shared_length(known.tail, rest)
        changed = len(known.tail) - kept
        if known.agreeing - changed < _LEAST_OVERLAP:
            return None
        return known.tokens[: len(known.tokens) - changed] + rest[kept:]

    def _bare(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, chat=True)


class LocalTokenizer:
    """A tokenizer, as a back end offers it."""

    def __init__(self, tokenizer: Tokenizer, *, chat: bool) -> None:
        self._tokenizer, self._texts = tokenizer, GrowingTexts(tokenizer, chat=chat)

    async def encode(self, texts: Sequence[str]) -> list[list[int]]:
        # The first of a call is a prefix, and any others are its candidates.
        return [self._texts.encode(text, remember=not n) for n, text in enumerate(texts)]

    async def decode(self, tokens: Sequence[int], start: int) -> str:
        return self._tokenizer.decode_from(tokens, start)

    async def special_spellings(self, text: str) -> list[str]:
        return [spelling for spelling in self._tokenizer.special_spellings if spelling in text]

    def _encode(self, text: str) -> list[int]:
        return self._texts.encode(text, remember=True)
