"""One run of an experiment, before the runs that it depends on have ended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cobeam.reasoning.formats import renumber
from cobeam.reasoning.methods import Method, find_method
from cobeam.reasoning.settings import Settings
from cobeam.scheduler.datasets import Dataset
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS
from cobeam.scheduler.experiments.document import Place
from cobeam.scheduler.planning import resolve_settings
from cobeam.scheduler.spec import RunSpec
from cobeam.storage.problems import Problem

BEST = "best"


@dataclass(frozen=True)
class Entry:
    """One run of the grid. Its spec may still have `best` for a model."""

    name: str
    spec: RunSpec
    arm: str
    dataset: str
    place: Place
    source: "Entry | None" = None  # Whose traces it replays.
    numbered: Sequence[str] = ()  # The models that the numbers in its settings count.
    rivals: Sequence["Entry"] = ()  # The greedy runs that decide which model is best.

    @property
    def method(self) -> Method:
        return find_method(self.spec.method)

    @property
    def needs(self) -> list[str]:
        return [entry.name for entry in (self.source, *self.rivals) if entry]

    @property
    def wants_best(self) -> bool:
        named = (self.spec.settings.get(key) for key in self.method.settings.keys_naming("model"))
        return BEST in (*self.spec.models, *named)

    def spec_with(self, best: str) -> RunSpec:
        settings = {
            key: best
            if key in self.method.settings.keys_naming("model") and value == BEST
            else value
            for key, value in self.spec.settings.items()
        }
        models = [best if model == BEST else model for model in self.spec.models]
        numbered = [best if model == BEST else model for model in self.numbered]
        return replace(self.spec, models=models, settings=renumber(settings, numbered, models))

    @property
    def stand_in(self) -> RunSpec:
        """What can be checked before the best model is known."""
        return self.spec_with(self.rivals[0].spec.models[0]) if self.rivals else self.spec

    def settings(self) -> Settings:
        """Resolve its settings. Without a file's answers, the widest limits are assumed."""
        spec = (self.source or self).stand_in
        benchmark = BENCHMARKS.get(str(spec.dataset))
        kind = spec.layout.kind or (benchmark.kind if benchmark else "math")
        defaults = self.source.settings().model_dump() if self.source else {}
        defaults.setdefault("chat", bool(benchmark and benchmark.chat))
        sample = Dataset(str(spec.dataset), [Problem("", "", None, kind)], "", defaults)
        return resolve_settings(self.method, self.stand_in.settings, sample, self.stand_in.models)
