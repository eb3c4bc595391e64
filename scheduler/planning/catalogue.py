"""The models and datasets that planning looks at."""

from contextlib import ExitStack
from functools import cache

from cobeam.scheduler.datasets import Dataset, dataset_of_rows, read_dataset
from cobeam.scheduler.models.info import open_model_info
from cobeam.scheduler.spec import RunSpec


class Catalogue(ExitStack):
    """Opens each model and reads each dataset once, however many runs are planned on them."""

    def __init__(self) -> None:
        super().__init__()
        self.model_info = cache(lambda *model: self.enter_context(open_model_info(*model)))
        self._read_dataset = cache(read_dataset)

    def dataset_of(self, spec: RunSpec) -> Dataset:
        if spec.rows is not None:
            return dataset_of_rows(str(spec.dataset), spec.rows, spec.layout)
        return self._read_dataset(spec.dataset, spec.copy, spec.layout)
