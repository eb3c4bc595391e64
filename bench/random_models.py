"""Models with random weights, in the shapes of the CBS paper's four."""

import torch
from tokenizers import Tokenizer, models
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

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
_TINY = (64, 128, 2, 4, 2, 16, 1000)
_LOGIT_SPREAD = 4  # A few tokens then hold most of the probability, as in a trained model.


@torch.no_grad()
def build(name, device, dtype, tiny):
    kind, *sizes = SHAPES[name]
    config = AutoConfig.for_model(
        kind,
        **dict(zip(_SIZES, _TINY if tiny else sizes, strict=True)),
        max_position_embeddings=8192,
        eos_token_id=None,
        pad_token_id=0,
        tie_word_embeddings=False,  # Tied at random, a model would repeat one token.
    )
    with device:
        model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    model.lm_head.weight.normal_(std=_LOGIT_SPREAD / config.hidden_size**0.5)
    return model


def tokenizer_for(model):
    """ASCII characters are tokens, and the other ids have made-up names."""
    names = {chr(n) if n < 128 else f"<{n}>": n for n in range(model.config.vocab_size)}
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE(names, [])))
