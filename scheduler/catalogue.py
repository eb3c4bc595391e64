"""The models and datasets that planning looks at, each opened once however many runs share it."""

from contextlib import ExitStack
from functools import cache

from cobeam.scheduler.cards import open_card
from cobeam.scheduler.datasets import read_dataset


class Catalogue(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.card = cache(lambda name: self.enter_context(open_card(name)))
        self.dataset = cache(read_dataset)
