"""Reward models and a ranker with random weights, in the published checkpoints' layouts.

They are built here from transformers' own parts, apart from the code that loads them.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, processors
from torch import nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedTokenizerFast

from tests.support import tiny

CHAT = "<s>user\n{{ messages[0].content }}</s>\n<s>assistant\n"


def words_with(*tokens, **options):
    backend = Tokenizer.from_str(tiny.tokenizer("bytes").backend_tokenizer.to_str())
    backend.add_tokens([token for token in tokens if len(backend.encode(token)) > 1])
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>", **options)


def save_parts(folder, config, words, **parts):
    config.save_pretrained(folder)
    words.save_pretrained(folder)
    weights = {k: v.clone() for k, v in nn.ModuleDict(parts).state_dict().items()}
    save_file(weights, Path(folder, "model.safetensors"), {"format": "pt"})


def shepherd(folder):
    """Its reference gives the rewards of a question's steps."""
    words = words_with(" ки", " +", " -")
    model, _ = tiny.build("mistral", vocab_size=len(words), sliding_window=None)
    for part in (model, words):
        part.save_pretrained(folder)
    (tag,), (good,), (bad,) = map(words.encode, (" ки", " +", " -"))

    @torch.inference_mode()
    def reference(question, steps):
        text = f"{question} " + "\n".join(f"{step.strip()} ки" for step in steps)
        tokens = torch.tensor(words.encode(text))
        return (
            model(tokens[None]).logits[0, tokens == tag][:, [good, bad]].softmax(-1)[:, 0].tolist()
        )

    return reference


def qwen_prm(folder):
    words = words_with("<extra_0>", " +", " -", chat_template=CHAT)
    config = AutoConfig.for_model(
        "qwen2",
        vocab_size=len(words),
        architectures=["Qwen2ForProcessRewardModel"],
        auto_map={"AutoModel": "modeling_qwen2_rm.Qwen2ForProcessRewardModel"},
        initializer_range=0.3,
        **tiny.ARCHITECTURES["llama"],
    )
    torch.manual_seed(0)
    body = AutoModel.from_config(config, trust_remote_code=False).eval()
    head = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2))
    save_parts(folder, config, words, model=body, score=head)

    @torch.inference_mode()
    def reference(question, steps):
        loaded = AutoTokenizer.from_pretrained(folder)
        opening = loaded.apply_chat_template(
            [{"role": "user", "content": question}], tokenize=False
        )
        tokens = torch.tensor(
            loaded.encode(opening + "".join(f"{s.strip()}<extra_0>" for s in steps))
        )
        hidden = body(tokens[None]).last_hidden_state[0, tokens == loaded.encode("<extra_0>")[0]]
        return head(hidden).softmax(-1)[:, 1].tolist()

    return reference


def pair_rm(folder):
    """Its reference gives the margin of one answer over another."""
    markers = ("<|source|>", "<|candidate1|>", "<|candidate2|>")
    words = words_with(*markers)
    ids = words.convert_tokens_to_ids(list(markers))
    words.backend_tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    config = AutoConfig.for_model(
        "deberta-v2",
        vocab_size=len(words),
        n_tasks=3,
        relative_attention=True,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        initializer_range=0.3,
        **dict(zip(("source_prefix_id", "cand1_prefix_id", "cand2_prefix_id"), ids, strict=True)),
        **tiny.ARCHITECTURES["llama"],
    )
    torch.manual_seed(0)
    body = AutoModel.from_config(config).eval()
    head = nn.Sequential(nn.Dropout(), nn.Linear(64, 32), nn.Tanh(), nn.Dropout(), nn.Linear(32, 3))
    save_parts(folder, config, words, pretrained_model=body, head_layer=head.eval())

    @torch.inference_mode()
    def reference(*texts):
        parts = (words.encode(marker + text) for marker, text in zip(markers, texts, strict=True))
        tokens = torch.tensor([token for part in parts for token in part])
        source, *answers = (body(tokens[None]).last_hidden_state[0, tokens == i] for i in ids)
        first, second = (head(torch.cat([source, answer], -1)) for answer in answers)
        return float((first - second).mean())

    return reference
