"""A prefix tree of tokens that decides what stays in the KV pool. It holds slots, not tensors."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """One token after one exact prefix."""

    token: int
    slot: int
    parent: "Node | None"
    children: dict[int, "Node"] = field(default_factory=dict)
    computed: bool = False  # The slot holds this token's keys and values.
    log_prob: float | None = None  # Of this token, given its ancestors.
    pins: int = 0  # Pinned paths that end here, and pinned children.
    keepers: int = 0

    @property
    def is_pruned(self) -> bool:
        return self.parent is not None and self.parent.children.get(self.token) is not self


class TokenTree:
    """Every node owns one of `capacity` slots, and lives only while something needs it.

    A *pinned* path is in use: its nodes and slots are safe until `unpin`. A *kept* path may be
    used again: it stays until its keeper lets go or, oldest first, until its slots are needed.

    *Long* paths have a root of their own, as LongRoPE gives the same tokens other keys in them.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._roots = {is_long: Node(token=-1, slot=-1, parent=None) for is_long in (False, True)}
        self._freed: list[int] = []
        self._pinned = 0
        self._kept = OrderedDict[tuple[Hashable, Node], None]()  # A set, oldest first.

    @property
    def free(self) -> int:
        """The slots that are not pinned."""
        return self.capacity - self._pinned

    def pin(
        self, tokens: Sequence[int], spare: int = 0, *, is_long: bool = False
    ) -> list[Node] | None:
        """Pin a path, adding the nodes that it lacks; None unless `spare` slots would remain."""
        root = self._roots[is_long]
        path = _match(root, tokens)
        matched = len(path)
        shared = bisect_left(path, True, key=lambda node: not node.pins)
        if len(tokens) - shared + spare > self.free:
            return None
        tip = path[-1] if path else root
        self._pin(tip)
        for token in tokens[
            len(path) :
        ]:  # Each takes its parent's pin, as that one's pinned child.
            tip.children[token] = child = Node(token, self._take_slot(), tip, pins=1)
            path.append(tip := child)
        self._pinned += len(tokens) - matched
        return path

    def extend(self, path: list[Node], token: int) -> bool:
        """Append a token to a pinned path, in place; False if every slot is pinned."""
        parent = path[-1]
        if token not in parent.children:
            if not self.free:
                return False
            parent.children[token] = Node(token, self._take_slot(), parent)
        path.append(parent.children[token])
        self._pin(path[-1])
        self._unpin(parent)
        return True

    def shorten(self, path: list[Node], length: int) -> None:
        """Cut a pinned path back, in place. What nothing else needs is freed at once."""
        self._pin(path[length - 1])
        self.unpin(path)
        del path[length:]

    def unpin(self, path: Sequence[Node], keeper: Hashable | None = None) -> None:
        """Give up a pinned path. Without a keeper, what nothing else needs is freed at once."""
        if keeper is not None:
            self._keep(keeper, path[-1])
        self._unpin(path[-1])
        self._prune(path[-1])

    def retain(self, keeper: Hashable, sequences: Iterable[Sequence[int]]) -> None:
        """Keep whatever exists of these sequences, and let go of all else that `keeper` kept."""
        paths = (_match(root, tokens) for tokens in sequences for root in self._roots.values())
        tips = [path[-1] for path in paths if path]
        for tip in tips:
            self._keep(keeper, tip)
        for held in [held for held in self._kept if held[0] == keeper and held[1] not in tips]:
            self._let_go(held)

    def _pin(self, node: Node) -> None:
        """Pin upwards only as far as nodes change, so a long shared prefix costs nothing."""
        while node.parent:
            node.pins += 1
            if node.pins > 1:
                return
            self._pinned += 1
            node = node.parent

    def _unpin(self, node: Node) -> None:
        while node.parent:
            node.pins -= 1
            if node.pins:
                return
            self._pinned -= 1
            node = node.parent

    def _keep(self, keeper: Hashable, tip: Node) -> None:
        if (keeper, tip) in self._kept:
            del self._kept[keeper, tip]
        else:
            tip.keepers += 1
        self._kept[keeper, tip] = None

    def _let_go(self, held: tuple[Hashable, Node]) -> None:
        del self._kept[held]
        held[1].keepers -= 1
        self._prune(held[1])

    def _take_slot(self) -> int:
        while self.size == self.capacity:
            self._trim_oldest()
        self.size += 1
        # Freed slots go first, so pool memory that was never needed is never touched.
        return self._freed.pop() if self._freed else self.size - 1

    def _trim_oldest(self) -> None:
        """Take one token from the oldest kept path. What is left of it need not be recomputed."""
        keeper, tip = held = next(iter(self._kept))
        parent, is_needed = tip.parent, tip.children or tip.pins
        if parent and parent.parent and not is_needed and (keeper, parent) not in self._kept:
            self._keep(keeper, parent)
            self._kept.move_to_end((keeper, parent), last=False)
        self._let_go(held)

    def _prune(self, node: Node) -> None:
        while node.parent and not (node.children or node.pins or node.keepers):
            del node.parent.children[node.token]
            self._freed.append(node.slot)
            self.size -= 1
            node = node.parent


def _match(node: Node, tokens: Sequence[int]) -> list[Node]:
    path = []
    with suppress(KeyError):
        for token in tokens:
            node = node.children[token]
            path.append(node)
    return path
