"""The rules by which text becomes tokens and text again, for local models and servers alike."""

from collections.abc import Awaitable, Callable, Iterable, Sequence

from cobeam.reasoning.cost import shared_length

BROKEN = "\N{REPLACEMENT CHARACTER}"  # What part of a character decodes to.
MOST_TOKENS_OF_A_CHARACTER = 4

_CONTEXT_TOKENS = 4


def opening_tokens(marked: list[int], bare: list[int]) -> list[int]:
    """Find the tokens, such as BOS, that open a text only when special tokens are added."""
    return marked[: marked.index(bare[0])]


def with_opening(tokens: list[int], opening: list[int], *, chat: bool) -> list[int]:
    """Put the opening tokens first, unless they are there. A chat template writes its own."""
    return tokens if chat or tokens[: len(opening)] == opening else opening + tokens


async def added_text(
    decode: Callable[[Sequence[int]], Awaitable[str]], tokens: Sequence[int], start: int, end: int
) -> str:
    """Decode the text that `tokens[start:end]` add to those before them.

    Decoded alone, a SentencePiece token would lose its leading space. And a run of its byte tokens
    that opens inside a character is lost as a whole, so the context must begin between two.
    """
    if start >= end:
        return ""
    for more in range(MOST_TOKENS_OF_A_CHARACTER):
        first = max(0, start - _CONTEXT_TOKENS - more)
        before = await decode(tokens[first:start]) if start else ""
        if not before.startswith(BROKEN):
            break
    whole = await decode(tokens[first:end])
    return storable(whole[shared_length(before, whole) :])


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL cannot store. What is stored must be what was scored."""
    return text.replace("\0", BROKEN)


def longest_whole(texts: Iterable[str]) -> str:
    """Choose the most text in whole characters, from decodings that lack a few last tokens."""
    return max((text.rstrip(BROKEN) for text in texts), key=len)
