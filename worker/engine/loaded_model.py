"""A loaded model, checked and ready to be given a runner."""

import logging
from typing import Any

import torch
from transformers import PreTrainedModel

from cobeam.reasoning.chat_marks import end_of_turn, sample_turn
from cobeam.reasoning.errors import InputError
from cobeam.worker.engine.architecture import caps_attention, most_cache_bytes_per_token
from cobeam.worker.engine.devices import devices_of, step_tokens
from cobeam.worker.engine.linear import pack_linear_layers
from cobeam.worker.engine.parity import check_plain_path, choose_engine_path
from cobeam.worker.engine.plain_runner import PlainRunner
from cobeam.worker.engine.requests import Runner
from cobeam.worker.engine.tokenizer import Tokenizer
from cobeam.worker.engine.tree_runner import TreeRunner

log = logging.getLogger(__name__)

_TOKENS_PER_STATE = 16  # Small states get no more room than this takes.
_MOST_STATES = 1024


class LoadedModel:
    def __init__(
        self, name: str, model: PreTrainedModel, tokenizer: Any, context: int, *, int8: bool = False
    ) -> None:
        self.name = name
        self.model = model.eval()
        self.context = context
        self.dtype = "int8" if int8 else str(model.dtype).removeprefix("torch.")
        self.devices = devices_of(model)
        self.tokenizer = Tokenizer(tokenizer)
        ends = model.generation_config.eos_token_id
        self.end_tokens = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id}
        # A generation config can omit the token with which the chat template ends a turn.
        self.end_tokens.add(tokenizer.get_added_vocab().get(end_of_turn(sample_turn(tokenizer))))

        self.engine_path = choose_engine_path(model, self.tokenizer, context)
        if int8 and not self.engine_path.packed:
            raise InputError(
                "int8 takes an x86 CPU and a model on the token tree; use another --dtype"
            )
        if self.engine_path.obstacle:
            if caps_attention(model):  # transformers' fused attention ignores soft-capping.
                model.set_attn_implementation("eager")
            check_plain_path(model, self.tokenizer)
            log.warning("%s takes the slower plain path: %s", name, self.engine_path.obstacle)
        elif self.engine_path.packed:
            pack_linear_layers(model, int8=int8)

    @property
    def path(self) -> str:
        return "plain" if self.engine_path.obstacle else "tree"

    @property
    def bytes_per_token(self) -> int:
        """What a token takes of the cache, with its share of the room for states."""
        keys = self.engine_path.bytes_per_token or most_cache_bytes_per_token(self.model)
        return keys + self._state_bytes_per_token

    @property
    def _state_bytes_per_token(self) -> int:
        """States take at most as much of the cache as keys and values do."""
        path = self.engine_path
        return min(path.bytes_per_token, path.bytes_per_state // _TOKENS_PER_STATE)

    @property
    def hidden_state_bytes(self) -> int:
        return int(self.model.config.get_text_config().hidden_size * self.model.dtype.itemsize)

    def new_runner(self, capacity: int, *, keeps_hidden_states: bool = False) -> Runner:
        """Make a runner whose cache holds `capacity` tokens."""
        tokens = step_tokens(self.model.device)
        if self.engine_path.obstacle:
            return PlainRunner(self.model, capacity, tokens)
        state_bytes = self.engine_path.bytes_per_state
        states = min(_MOST_STATES, capacity * self._state_bytes_per_token // (state_bytes or 1))
        if state_bytes and not states:
            one = f"one state of {self.name} takes {state_bytes / 2**20:.3g} MiB"
            raise InputError(f"{one}, more than the cache has room for; raise --cache-gb")
        try:
            return TreeRunner(
                self.model,
                self.engine_path.attention,
                capacity,
                tokens,
                states,
                keeps_hidden_states=keeps_hidden_states,
            )
        except torch.OutOfMemoryError as error:
            raise InputError(f"no room for the cache of {self.name}; lower --cache-gb") from error
