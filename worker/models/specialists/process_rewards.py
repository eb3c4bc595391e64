"""Qwen's process reward models, made to look like language models.

The engine can then share their prefixes as it does any scorer's, and their own code is not needed.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationMixin, Qwen2Model, Qwen2PreTrainedModel
from transformers.modeling_outputs import CausalLMOutputWithPast

from cobeam.reasoning.rewards import LABELS
from cobeam.worker.engine.loaded_model import LoadedModel


class QwenRewardModel(Qwen2PreTrainedModel, GenerationMixin):
    """Every token has the logit of one of the head's two classes."""

    _keys_to_ignore_on_load_unexpected = ["lm_head"]  # noqa: RUF012
    class_of_token: Tensor

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.model = Qwen2Model(config)
        self.score = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, 2))
        self.post_init()

    def forward(
        self, input_ids: Tensor, logits_to_keep: int | Tensor = 0, **arguments: Any
    ) -> CausalLMOutputWithPast:
        hidden = self.model(input_ids=input_ids, **arguments).last_hidden_state
        kept = slice(-logits_to_keep, None) if isinstance(logits_to_keep, int) else logits_to_keep
        classes = self.score(hidden[:, kept]).to(input_ids.device)
        return CausalLMOutputWithPast(logits=classes[..., self.class_of_token])


def as_language_model(
    name: str, model: QwenRewardModel, tokenizer: Any, context: int
) -> LoadedModel:
    """Let the labels stand for their classes. Other tokens alternate, for the check to see."""
    model.class_of_token = torch.arange(model.config.vocab_size, device=model.device) % 2
    for label, label_class in zip(LABELS, (1, 0), strict=True):
        model.class_of_token[tokenizer.encode(label, add_special_tokens=False)] = label_class
    return LoadedModel(name, model, tokenizer, context)
