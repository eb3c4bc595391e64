"""SimHash signatures of a trace's last words, and an index that finds similar ones."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from cobeam.reasoning.methods.prune.settings import SIGNATURE_BITS


def simhash(text: str, suffix_words: int = 30, gram_sizes: Sequence[int] = (3, 5, 7)) -> int | None:
    """Take each bit's majority over the n-grams' hashes; None without any n-gram."""
    suffix = " ".join(text.rsplit(maxsplit=suffix_words)[-suffix_words:]).lower()
    hashes = [
        blake2b(suffix[start : start + size].encode(), digest_size=SIGNATURE_BITS // 8).digest()
        for size in gram_sizes
        for start in range(len(suffix) - size + 1)
    ]
    if not hashes:
        return None
    bits = np.unpackbits(np.frombuffer(b"".join(hashes), np.uint8)).reshape(-1, SIGNATURE_BITS)
    return int.from_bytes(np.packbits(2 * bits.sum(axis=0) > len(hashes)).tobytes())


class BandIndex:
    """Finds the clusters with a member whose signature matches in at least one whole band."""

    def __init__(self, bands: int) -> None:
        self._width = SIGNATURE_BITS // bands
        self._buckets: dict[tuple[int, int], set[int]] = defaultdict(set)

    def add(self, signature: int | None, cluster: int) -> None:
        for key in self._keys(signature):
            self._buckets[key].add(cluster)

    def query(self, signature: int | None) -> list[int]:
        return sorted({c for key in self._keys(signature) for c in self._buckets.get(key, ())})

    def _keys(self, signature: int | None) -> list[tuple[int, int]]:
        if signature is None:
            return []
        shifts = enumerate(range(0, SIGNATURE_BITS, self._width))
        return [(band, (signature >> shift) % (1 << self._width)) for band, shift in shifts]
