import os
import subprocess
import sys
from hashlib import blake2b
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobeam.reasoning.methods.prune.sketch import BandIndex, simhash

words = st.lists(st.text("abcdeXY19+é", min_size=3, max_size=8), min_size=1, max_size=45)
signatures = st.integers(0, 2**64 - 1)
band_counts = st.sampled_from([1, 2, 4, 8, 16, 32, 64])


@given(words)
def test_each_bit_is_the_majority_over_the_grams_of_the_last_words(some):
    suffix = " ".join(some[-30:]).lower()
    grams = [suffix[at : at + n] for n in (3, 5, 7) for at in range(len(suffix) - n + 1)]
    hashes = [int.from_bytes(blake2b(gram.encode(), digest_size=8).digest()) for gram in grams]
    sums = [sum(1 if value >> bit & 1 else -1 for value in hashes) for bit in range(64)]
    assert simhash(" ".join(some)) == sum(1 << bit for bit in range(64) if sums[bit] > 0)


@given(words, words)
def test_case_spacing_and_earlier_words_do_not_count(earlier, last):
    messy = " ".join(earlier) + " " + "\n\t ".join(last).upper() + " \n"
    assert simhash(messy, len(last)) == simhash(" ".join(last), len(last))


@pytest.mark.parametrize("text", ["", " \n", "ab"])
def test_text_without_a_gram_has_no_signature_and_matches_nothing(text):
    index = BandIndex(8)
    index.add(simhash(text), 0)
    assert index.query(simhash(text)) == []


def test_signatures_are_the_same_in_every_process():
    text = "So the café sells 6 * 35 = 210 rolls"
    script = f"from cobeam.reasoning.methods.prune.sketch import simhash; print(simhash({text!r}))"
    for salt in "12":
        environment = os.environ | {"PYTHONHASHSEED": salt}
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
        assert int(printed) == simhash(text)


@given(signatures, st.sets(st.integers(0, 63)), band_counts)
def test_signatures_match_exactly_when_a_band_has_no_differing_bit(signature, flipped, bands):
    index = BandIndex(bands)
    index.add(signature, 7)
    spoilt = {bit // (64 // bands) for bit in flipped}
    other = signature ^ sum(1 << bit for bit in flipped)
    assert index.query(other) == ([7] if len(spoilt) < bands else [])


@pytest.mark.parametrize(("bands", "rate"), [(8, 0.031), (16, 0.644)])
def test_more_bands_let_more_random_signatures_through(bands, rate):
    random, index = Random(0), BandIndex(bands)
    index.add(random.getrandbits(64), 0)
    matches = sum(bool(index.query(random.getrandbits(64))) for _ in range(5000))
    assert matches / 5000 == pytest.approx(rate, rel=0.2)
