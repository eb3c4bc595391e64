"""Models with random weights, in the shapes of the CBS paper's four, and of a hybrid."""

import json
import re
from random import Random

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from cobeam.reasoning.prompts import load_template

_SIZES = (
    *("hidden_size", "intermediate_size", "num_hidden_layers"),
    *("num_attention_heads", "num_key_value_heads", "head_dim", "vocab_size"),
)
SHAPES = {
    "Llama-3.1-8B": ("llama", 4096, 14336, 32, 32, 8, 128, 128256),
    "Gemma-2-9B": ("gemma2", 3584, 14336, 42, 16, 8, 256, 256000),
    "Yi-1.5-9B": ("llama", 4096, 11008, 48, 32, 4, 128, 64000),
    "InternLM-2.5-7B": ("llama", 4096, 14336, 32, 32, 8, 128, 92544),
}
HYBRID = "Qwen3.5-0.8B"  # With an eighth of its vocabulary, which leaves 0.56B parameters.
_HYBRID_SHAPE = ("qwen3_5_text", 1024, 3584, 24, 8, 2, 256, 32000)
_TINY = (64, 128, 2, 4, 2, 16, 2000)
_LOGIT_SPREAD = 4  # A few tokens then hold most of the probability, as in a trained model.
_WRITTEN = slice(1000, 64000)  # The ids that the models write. Those before them spell English.


@torch.no_grad()
def build(name, device, dtype, tiny):
    kind, *sizes = _HYBRID_SHAPE if name == HYBRID else SHAPES[name]
    own = {"linear_num_value_heads": 16, "full_attention_interval": 2 if tiny else 4}
    config = AutoConfig.for_model(
        kind,
        **dict(zip(_SIZES, _TINY if tiny else sizes, strict=True)),
        **own if name == HYBRID else {},
        max_position_embeddings=8192,
        eos_token_id=None,
        pad_token_id=0,
        tie_word_embeddings=False,  # Tied at random, a model would repeat one token.
    )
    with device:
        model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    model.lm_head.weight.zero_()[_WRITTEN].normal_(std=_LOGIT_SPREAD / config.hidden_size**0.5)
    return model


def tokenizer_for(model):
    """Make a tokenizer that has the prompt's words, and a character of its own for each other id.

    What one model writes is then as many tokens for every model, as real text roughly is.
    """
    english = Tokenizer(models.BPE())
    english.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?[A-Za-z]+"), "isolated")
    alphabet = ["\n", *map(chr, range(32, 127))]
    trainer = trainers.BpeTrainer(
        vocab_size=_WRITTEN.start, initial_alphabet=alphabet, show_progress=False
    )
    english.train_from_iterator([load_template("arithmetic")], trainer)
    state = json.loads(english.to_str())
    others = range(english.get_vocab_size(), model.config.vocab_size)
    state["model"]["vocab"] |= {chr(0x20000 + n): n for n in others}
    backend = Tokenizer.from_str(json.dumps(state))
    backend.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=backend)


def question(number):
    """Make up a question of about 60 tokens, the length of one of GSM8K's."""
    words = re.findall(r" [a-z]+", load_template("arithmetic"))
    return f"{number}{''.join(Random(number).choices(words, k=58))}?"
