"""Keeps characters whole, where a tokenizer spreads one over several tokens."""

from collections.abc import Iterable

BROKEN = "\N{REPLACEMENT CHARACTER}"  # What part of a character decodes to.
MOST_TOKENS_OF_A_CHARACTER = 4

_CONTEXT_TOKENS = 4


def context_starts(start: int) -> list[int]:
    """List where decoding may begin, for the tokens from `start` on. One is between characters.

    Decoded alone, a SentencePiece token would lose its leading space. And a run of its byte tokens
    that opens inside a character is lost as a whole.
    """
    return [max(0, start - _CONTEXT_TOKENS - more) for more in range(MOST_TOKENS_OF_A_CHARACTER)]


def longest_whole(texts: Iterable[str]) -> str:
    """Choose the most text in whole characters, from decodings that lack a few last tokens."""
    return max((text.rstrip(BROKEN) for text in texts), key=len)
