import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cobeam.worker.engine.tiles import Span, split_into_tiles
from cobeam.worker.engine.tree import TokenTree

sequences = st.lists(st.integers(0, 2), min_size=1, max_size=7)


def prefixes(tokens):
    return {tuple(tokens[:end]) for end in range(1, len(tokens) + 1)}


@given(st.lists(st.tuples(st.sampled_from(["pin", "pin", "keep", "drop", "retain"]), sequences)))
def test_pinned_paths_keep_their_own_slots_whatever_else_happens(actions):
    tree, pinned = TokenTree(capacity=12), []
    for action, tokens in actions:
        in_use = set().union(*(prefixes(held) for held, _ in pinned))
        if action == "pin":
            path = tree.pin(tokens)
            assert (path is not None) == (len(in_use | prefixes(tokens)) <= 12)
            pinned += [(tokens, path)] if path else []
        elif action == "retain":
            tree.retain("job", [tokens])
        elif pinned:
            tree.unpin(pinned.pop(0)[1], keeper="job" if action == "keep" else None)
        slots = {
            (tuple(t[: i + 1]), node.slot) for t, path in pinned for i, node in enumerate(path)
        }
        assert len(slots) == len(dict(slots)) == len({slot for _, slot in slots})
        assert all(0 <= slot < 12 for _, slot in slots)
    for _, path in pinned:
        tree.unpin(path)
    tree.retain("job", [])
    assert tree.size == 0


def test_retain_frees_the_pruned_branches_of_one_keeper_only():
    tree = TokenTree(capacity=20)
    for keeper, tokens in [("a", [1, 2, 3, 4]), ("a", [1, 2, 5, 6]), ("b", [1, 7])]:
        tree.unpin(tree.pin(tokens), keeper)
    tree.retain("a", [[1, 2, 3]])
    assert tree.size == len({1, 2, 3, 7})


def test_the_oldest_kept_path_is_evicted_first():
    tree = TokenTree(capacity=4)
    for tokens in ([1, 2], [3, 4]):
        path = tree.pin(tokens)
        path[-1].computed = True
        tree.unpin(path, "job")
    tree.unpin(tree.pin([5]))
    assert [tree.pin(tokens)[-1].computed for tokens in ([3, 4], [1, 2])] == [True, False]


@given(st.lists(st.tuples(sequences, st.integers(1, 30), st.integers(1, 150)), min_size=1))
def test_in_a_tile_each_query_sees_itself_and_its_ancestors_and_nothing_else(shapes):
    tree, spans, expected = TokenTree(capacity=100_000), [], []
    for tokens, stretch, fed in shapes:
        slots = [node.slot for node in tree.pin(np.repeat(tokens, stretch).tolist())]
        positions = range(len(slots))[-fed:]
        spans.append(Span(np.array(positions), np.array(slots)))
        expected += [dict(enumerate(slots[: position + 1])) for position in positions]
    seen = [
        dict(zip(tile.key_positions[row], tile.key_slots[row], strict=True))
        for tile in split_into_tiles(spans)
        for row in tile.visible
    ]
    assert seen == expected


def test_unrelated_sequences_do_not_share_a_dense_mask():
    spans = [Span(np.array([99]), np.arange(100) + 100 * n) for n in range(40)]
    assert sum(tile.visible.size for tile in split_into_tiles(spans)) <= 2 * 40 * 100
