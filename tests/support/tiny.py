"""Tiny models with random weights, and what plain transformers makes of any model."""

import json
import math
from copy import deepcopy
from functools import cache
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, PreTrainedTokenizerFast

from cobeam.reasoning.prompts import load_template
from cobeam.reasoning.tokens import BROKEN

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")

_SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
}
# In bfloat16, rounding alone moves such a Llama's log-probabilities by a fifth of their spread.
DEEP = {
    "num_hidden_layers": 48,
    "hidden_size": 64,
    "intermediate_size": 128,
    "initializer_range": 0.25,
}
ROPE_SWITCH = 50
_HYBRID = _SHAPE | {
    "num_hidden_layers": 3,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
}
_WINDOWED = _SHAPE | {"head_dim": 8, "sliding_window": 8}
ARCHITECTURES = {
    "llama": _SHAPE,
    "mistral": _SHAPE | {"sliding_window": 8},
    "gemma2": _SHAPE
    | {
        "head_dim": 8,
        "sliding_window": 8,
        "query_pre_attn_scalar": 5,
        "attn_logit_softcapping": 2.0,
        "final_logit_softcapping": 4.0,
    },
    "qwen3": _SHAPE | {"head_dim": 16},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 1024},
    "lfm2": _SHAPE | {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": _HYBRID
    | {"head_dim": 32, "linear_key_head_dim": 8, "linear_value_head_dim": 12}
    | {"linear_num_key_heads": 2, "linear_num_value_heads": 4},
    "granitemoehybrid": _HYBRID
    | {"num_local_experts": 0, "shared_intermediate_size": 64, "mamba_chunk_size": 32}
    | {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 8, "mamba_n_groups": 2},
    "gpt_oss": _WINDOWED | {"num_local_experts": 4, "num_experts_per_tok": 2},
    "phi3": _SHAPE
    | {
        "original_max_position_embeddings": ROPE_SWITCH,
        "rope_parameters": {
            "rope_type": "longrope",
            "short_factor": [1.0] * 4,
            "long_factor": [3.0] * 4,
            "original_max_position_embeddings": ROPE_SWITCH,
        },
    },
    "deepseek_v3": _SHAPE
    | {"num_key_value_heads": 4, "q_lora_rank": 16, "kv_lora_rank": 16}
    | {"qk_nope_head_dim": 12, "qk_rope_head_dim": 8, "v_head_dim": 12},
    "gemma4_text": _WINDOWED
    | {"num_hidden_layers": 4, "layer_types": ["sliding_attention", "full_attention"] * 2}
    | {"num_kv_shared_layers": 2, "global_head_dim": 16}
    | {"vocab_size_per_layer_input": 400, "hidden_size_per_layer_input": 8},
    # Its Mamba-1 layers keep it on the plain path.
    "jamba": _SHAPE | {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1},
}


@cache
def tokenizer(family):
    """`bytes` is like GPT-2's. `pieces` is like SentencePiece: a BOS, and spaces as marks."""
    backend = Tokenizer(models.BPE())
    if family == "bytes":
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    else:
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        backend.decoder = decoders.Metaspace(prepend_scheme="first")
        backend.post_processor = processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", 0)]
        )
        alphabet = ["\n", *map(chr, range(33, 127))]
    trainer = trainers.BpeTrainer(
        vocab_size=400,
        special_tokens=["<s>", "</s>"],
        initial_alphabet=alphabet,
        show_progress=False,
    )
    backend.train_from_iterator([load_template("arithmetic")], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")


def build(architecture, family="bytes", **overrides):
    words = tokenizer(family)
    shared = {"vocab_size": len(words), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    # Weights far larger than usual, so that a mistake in attention shows in the logits.
    shape = ARCHITECTURES.get(architecture, _SHAPE) | {"initializer_range": 0.3}
    config = AutoConfig.for_model(architecture, **deepcopy(shared | shape | overrides))
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval(), words


def save(folder, architecture, family="bytes", **overrides):
    for part in build(architecture, family, **overrides):
        part.save_pretrained(folder)
    return str(folder)


def change_config(folder, file="config.json", **changes):
    path = Path(folder, file)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@torch.inference_mode()
def plain_perplexity(model, words, prefix, text, **encoding):
    """The text's token count and perplexity, from one uncached forward pass."""
    alone, whole = words.encode(prefix, **encoding), words.encode(prefix + text, **encoding)
    start = next(i for i in range(len(whole)) if whole[: i + 1] != alone[: i + 1])
    targets = torch.tensor(whole[start:])
    output = model(torch.tensor([whole]), use_cache=False, logits_to_keep=len(targets) + 1)
    loss = torch.nn.functional.cross_entropy(output.logits[0, :-1].float(), targets)
    return len(targets), math.exp(loss)


def plain_greedy(model, words, prefix, max_tokens):
    inputs = torch.tensor([words.encode(prefix)])
    output = model.generate(
        inputs, attention_mask=torch.ones_like(inputs), do_sample=False, max_new_tokens=max_tokens
    )
    tokens = output[0].tolist()
    if ended := tokens[-1] == words.eos_token_id:
        tokens.pop()
    text = words.decode(tokens).removeprefix(words.decode(inputs[0]))
    text = text.replace("\0", BROKEN)
    return text if ended else text.rstrip(BROKEN)


def save_encoder(folder):
    """A base for a pair classifier."""
    backend = Tokenizer.from_str(tokenizer("bytes").backend_tokenizer.to_str())
    backend.post_processor = processors.TemplateProcessing(
        single="<s> $A", pair="<s> $A </s> $B:1", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    words = PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="</s>")
    config = AutoConfig.for_model("bert", vocab_size=len(words), pad_token_id=1, **_SHAPE)
    torch.manual_seed(0)
    for part in (AutoModel.from_config(config), words):
        part.save_pretrained(folder)
    return str(folder)
