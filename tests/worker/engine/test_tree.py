from hypothesis import given
from hypothesis import strategies as st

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
