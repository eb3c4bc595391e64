"""Encoding by the new part alone gives what encoding the whole text does."""

from functools import cache
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Backend
from tokenizers.models import Unigram
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from bench.commands import MODELS
from cobeam.worker.engine.tokenizer import GrowingTexts, Tokenizer
from tests.support import tiny

PROMPT = "Question: A shelf holds 35 books, and a shop has six shelves. How many books? " * 4
AWKWARD = [
    " ",
    "\n",
    "0",
    "12",
    "a",
    "the",
    "ves",
    "'s",
    ".",
    "é",
    "e\u0301",
    "答",
    "🙂",
    "<|im_end|>",
]
additions = st.lists(st.tuples(st.sampled_from(AWKWARD), st.sampled_from([1, 1, 2, 5, 100])))


@cache
def tokenizer_of(name):
    return Tokenizer(AutoTokenizer.from_pretrained(name) if "/" in name else tiny.tokenizer(name))


@pytest.mark.parametrize("name", ["bytes", "pieces", *MODELS])
@given(additions, st.booleans())
def test_a_growing_text_is_encoded_as_a_whole_one(name, parts, chat):
    tokenizer, text = tokenizer_of(name), PROMPT
    growing = GrowingTexts(tokenizer, chat=chat)
    for part, times in parts:
        text += part * times
        assert growing.encode(text, remember=True) == tokenizer.encode(text, chat=chat)


def test_a_prefix_is_not_encoded_again_for_its_candidates():
    spy = Mock(wraps=tokenizer_of("bytes"), is_bpe=tokenizer_of("bytes").is_bpe)
    growing = GrowingTexts(spy, chat=False)
    growing.encode(PROMPT * 9, remember=True)
    spy.reset_mock()
    for step in ("", "Step 1: 6 * 35 = 210.", "Step 1: Six."):
        growing.encode(PROMPT * 9 + step)
    assert [len(call.args[0]) < 200 for call in spy.encode.call_args_list] == [True, True]


def test_a_unigram_tokenizer_may_recut_a_whole_word_so_it_sees_the_whole_text():
    unigram = PreTrainedTokenizerFast(tokenizer_object=Backend(Unigram([("a", -1.0)], 0)))
    spy = Mock(wraps=(tokenizer := Tokenizer(unigram)), is_bpe=tokenizer.is_bpe)
    growing = GrowingTexts(spy, chat=False)
    for length in (500, 501):
        growing.encode("a" * length, remember=True)
    assert [len(call.args[0]) for call in spy.encode.call_args_list] == [500, 501]
