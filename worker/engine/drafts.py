"""Guesses a sample's next tokens from what followed the same words earlier in its problem.

A pass checks a whole draft at once. Each place has its own draw, so a draft changes no token.
"""

from collections.abc import Sequence
from itertools import islice
from weakref import WeakKeyDictionary

from cobeam.worker.engine.batch import Branch
from cobeam.worker.engine.requests import Generation, Usage
from cobeam.worker.engine.tree import Node, TokenTree

# By the length of the match, longest first: a guess at how often the same token follows again.
_CHANCES = {3: 0.6, 2: 0.35, 1: 0.2}
_LEAST_CHANCE = 0.07  # Of a draft's last token, and all before it, being right.


class Drafter:
    def __init__(self, tree: TokenTree) -> None:
        self._tree = tree
        self._followers = WeakKeyDictionary[Usage, dict[tuple[int, ...], int]]()
        self._noted = WeakKeyDictionary[Generation, int]()

    def fill(self, branches: Sequence[Branch], rows: int) -> set[Node]:
        """Add drafts to the paths until a pass has so many rows, and give the new nodes."""
        made: set[Node] = set()
        if len(branches) >= rows:
            return made
        spare = rows - sum(1 for branch in branches for _ in islice(branch.pending(), rows))
        for number, branch in enumerate(branches):
            request, path = branch.request, branch.path
            if spare <= 0 or not isinstance(request, Generation):
                continue
            share = -(-spare // (len(branches) - number))
            left = request.sampling.max_tokens - request.generated - 1
            for token in self._guess(request, min(share, left)):
                is_new = token not in path[-1].children
                if not self._tree.extend(path, token):
                    break
                spare -= 1
                if is_new:
                    made.add(path[-1])
        return made

    def _guess(self, request: Generation, most: int) -> list[int]:
        followers, tokens, chance = self._followers_with(request), request.tokens[-3:], 1.0
        known = len(tokens)
        while len(tokens) - known < most:
            grams = (tuple(tokens[-n:]) for n in _CHANCES)
            match = next(filter(followers.__contains__, grams), ())
            chance *= _CHANCES.get(len(match), 0)
            if chance < _LEAST_CHANCE:
                break
            tokens.append(followers[match])
        return tokens[known:]

    def _followers_with(self, request: Generation) -> dict[tuple[int, ...], int]:
        """Add the request's new tokens to its problem's n-grams."""
        followers, tokens = self._followers.setdefault(request.usage, {}), request.tokens
        noted, self._noted[request] = self._noted.get(request, 0), len(tokens)
        for n in _CHANCES:
            first = max(n, noted)
            grams = zip(*(tokens[first - back :] for back in range(n, 0, -1)), strict=False)
            followers.update(zip(grams, tokens[first:], strict=False))
        return followers
