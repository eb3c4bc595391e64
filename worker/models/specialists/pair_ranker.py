"""LLM-Blender's PairRM, which says by how much one answer beats another."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DebertaV2Model, DebertaV2PreTrainedModel

from cobeam.reasoning.chat_marks import TAG
from cobeam.worker.models.specialists.roles import StandaloneModel

_SOURCE_TOKENS, _ALL_TOKENS = 1224, 2048


class PairRankerModel(DebertaV2PreTrainedModel):
    base_model_prefix = "pretrained_model"

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.pretrained_model = DebertaV2Model(config)
        self.head_layer = nn.Sequential(  # The published weights count two dropout layers.
            nn.Identity(),
            nn.Linear(2 * size, size),
            nn.Tanh(),
            nn.Identity(),
            nn.Linear(size, config.n_tasks),
        )
        self.post_init()

    def forward(self, tokens: Tensor, markers: Sequence[int]) -> Tensor:
        source, *answers = self.pretrained_model(tokens[None]).last_hidden_state[0, list(markers)]
        first, second = (self.head_layer(torch.cat([source, answer])) for answer in answers)
        margin: Tensor = (first - second).mean()
        return margin


class PairRanker(StandaloneModel):
    path = "ranker"

    @torch.inference_mode()
    def _answer(self, question: str, first: str, second: str) -> list[Any]:
        """Give the first answer's margin over the second, and the tokens read."""
        special = list(filter(TAG.fullmatch, self._tokenizer.get_added_vocab()))
        config, tokens, markers = self.model.config, list[int](), []

        def append(marker: str, marker_id: int, text: str, most: int) -> None:
            for spelling in special:  # A space inside keeps it text.
                text = text.replace(spelling, f"{spelling[0]} {spelling[1:]}")
            part = self._tokenizer.encode(marker + text, truncation=True, max_length=most)
            markers.append(len(tokens) + part.index(marker_id))
            tokens.extend(part)

        append("<|source|>", config.source_prefix_id, question, _SOURCE_TOKENS)
        room = (_ALL_TOKENS - len(tokens)) // 2
        append("<|candidate1|>", config.cand1_prefix_id, first, room)
        append("<|candidate2|>", config.cand2_prefix_id, second, room)
        margin = self.model(torch.tensor(tokens, device=self.model.device), markers)
        return [float(margin), len(tokens)]
