"""Expands an experiment into its runs. This needs no data, no models and no database."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from itertools import product
from pathlib import Path

from cobeam.reasoning.errors import InputError, unknown
from cobeam.reasoning.formats import renumber, split_key
from cobeam.reasoning.methods import Method, find_method
from cobeam.scheduler.datasets import check_dataset_name
from cobeam.scheduler.datasets.benchmarks import BENCHMARKS
from cobeam.scheduler.datasets.layout import Layout
from cobeam.scheduler.experiments.design import Arm, DatasetEntry, Design
from cobeam.scheduler.experiments.document import Document, Place
from cobeam.scheduler.experiments.entry import BEST, Entry
from cobeam.scheduler.planning import check_models, check_name
from cobeam.scheduler.planning.replay import DECIDED_BY_WRITER, DECIDED_WHEN_WRITTEN
from cobeam.scheduler.spec import RunSpec

_MOST_RUNS = 10_000


class Experiment:
    def __init__(
        self, path: Path, overrides: Mapping[str, object] | None = None, only: Collection[str] = ()
    ) -> None:
        """Read the file. `overrides` take the place of its own top-level keys."""
        self.document = Document(path.expanduser())
        self._design = Design.of(self.document).model_copy(update=overrides)
        self._limit = self._design.limit if "limit" in (overrides or {}) else None
        self.name = self._design.name or path.stem
        self._check_names()
        self.entries: dict[str, Entry] = {}
        for number, dataset in enumerate(self._design.datasets):
            with self.document.at("datasets", number):
                base = self._base_spec(dataset)
            self._expand(dataset, base)
        self.wanted = self._select(only)

    def _select(self, parts: Collection[str]) -> dict[str, Entry]:
        """Choose the runs with one of these parts in their name, and those that they need."""
        chosen = set() if parts else set(self.entries)
        for part in parts:
            if not (found := {name for name in self.entries if f"/{part}/" in f"/{name}/"}):
                raise InputError(f"no run has {part!r} in its name; --dry-run lists the runs")
            chosen |= found
        for name, entry in reversed(self.entries.items()):  # A run needs only earlier ones.
            if name in chosen:
                chosen.update(entry.needs)
        return {name: entry for name, entry in self.entries.items() if name in chosen}

    def _check_names(self) -> None:
        design, settings = self._design, {"revision"}
        labels = [_label(dataset) for dataset in design.datasets]
        for number, arm in enumerate(design.arms):
            with self.document.at("arms", number, "method"):
                method = find_method(arm.method)
            settings |= method.settings.model_fields.keys()
            for key in arm.settings:
                with self.document.at("arms", number, "settings", key):
                    method.check_key(key)
            self._check_known("dataset", arm.datasets or (), labels, "arms", number, "datasets")
        self._check_known("setting", design.settings, sorted(settings), "settings")
        for number, each in enumerate(design.datasets):
            self._check_known(
                "setting", each.settings, sorted(settings), "datasets", number, "settings"
            )

    def _check_known(
        self, what: str, given: Iterable[str], known: Collection[str], *place: str | int
    ) -> None:
        for name in given:
            if name not in known and split_key(name)[1] not in known:
                raise self.document.fault((*place, name), unknown(what, name, known))

    def _base_spec(self, dataset: DatasetEntry) -> RunSpec:
        name = dataset.name if dataset.name in BENCHMARKS else self._beside(dataset.name)
        copy = Path(self._beside(dataset.file)) if dataset.file else None
        check_dataset_name(name, copy)
        return RunSpec(
            name,
            "",
            dataset.models or self._design.models,
            copy=copy,
            layout=Layout(**{each.name: getattr(dataset, each.name) for each in fields(Layout)}),
            limit=self._limit or dataset.limit or self._design.limit,
            offset=dataset.offset,
            settings=self._design.settings | dataset.settings,
            device=self._design.device,
            dtype=self._design.dtype,
            priority=self._design.priority,
        )

    def _beside(self, name: str) -> str:
        """Find a file of that name next to the experiment, or else leave the name as it is."""
        path = self.document.path.parent / name
        return os.path.normpath(path) if os.path.isfile(path) else name  # noqa: PTH113

    def _expand(self, dataset: DatasetEntry, base: RunSpec) -> None:
        by_arm: dict[str, list[Entry]] = {}
        for number, arm in enumerate(self._design.arms):
            if arm.datasets and _label(dataset) not in arm.datasets:
                continue
            earlier = {label: own[:] for label, own in by_arm.items()}
            with self.document.at("arms", number):
                for entry in self._entries(arm, ("arms", number), _label(dataset), base, earlier):
                    self._add(entry)
                    by_arm.setdefault(arm.label, []).append(entry)

    def _entries(
        self,
        arm: Arm,
        place: Place,
        dataset: str,
        base: RunSpec,
        earlier: Mapping[str, list[Entry]],
    ) -> Iterator[Entry]:
        method, seeds = find_method(arm.method), arm.seeds or self._design.seeds
        shared = {k: v for k, v in base.settings.items() if _applies(k, method)}
        files = method.settings.keys_naming("file")
        rivals = [e for own in earlier.values() for e in own if e.method.rates_model]
        for seed in seeds:
            for tag, spec, source in _starts(arm, method, replace(base, seed=seed), earlier):
                inherited = (*DECIDED_WHEN_WRITTEN, *DECIDED_BY_WRITER) if source else ()
                for values in product(*arm.settings.values()):
                    own = dict(zip(arm.settings, values, strict=True))
                    varied = [f"{k}={v}" for k, v in own.items() if len(arm.settings[k]) > 1]
                    label = " ".join(filter(None, [arm.label, tag, *varied]))
                    name = "/".join([self.name, dataset, *label.split(" "), f"seed{seed}"])
                    # A number counts in the list of models that stands beside it.
                    named = arm.models if arm.models not in (None, ["all"], ["each"]) else None
                    among = [*base.models, *(named or ())] if BEST in spec.models else spec.models
                    given = {k: v for k, v in shared.items() if k not in inherited}
                    given = renumber(given, base.models, among)
                    given |= renumber(own, named or base.models, among)
                    paths = (key for key in given if split_key(key)[1] in files)
                    given |= {key: self._beside(str(given[key])) for key in paths}
                    run = replace(spec, method=arm.method, name=check_name(name), settings=given)
                    entry = Entry(name, run, label, dataset, place, source, among)
                    if entry.wants_best and not rivals:
                        raise InputError("`best` needs an arm above this one with `method: greedy`")
                    yield replace(entry, rivals=rivals) if entry.wants_best else entry

    def _add(self, entry: Entry) -> None:
        if entry.name in self.entries:
            raise InputError(f"run {entry.name} is there twice; give the arm or dataset a new name")
        if len(self.entries) == _MOST_RUNS:
            raise InputError(f"the experiment has over {_MOST_RUNS:,} runs; split it")
        spec = entry.stand_in
        check_models(entry.method, spec.models, replay=bool(entry.source))
        entry.settings().check_source(replay=bool(entry.source), has_writer=True)
        self.entries[entry.name] = entry


def _starts(
    arm: Arm, method: Method, base: RunSpec, earlier: Mapping[str, list[Entry]]
) -> Iterator[tuple[str, RunSpec, Entry | None]]:
    """List the sets of models or of traces that the arm runs on, each with its own tag."""
    if arm.traces_from:
        sources = _sources(arm, method, base.seed, earlier)
        for source in sources:
            spec = replace(base, dataset=None, copy=None, models=(), traces_from=source.name)
            tag = source.arm.removeprefix(arm.traces_from).strip()
            yield tag, replace(spec, limit=None, offset=0), source
        return
    named = arm.models or ["all" if method.ensemble else "each"]
    if not base.models and named in (["all"], ["each"]):
        raise InputError("no models are named; add `models` to the experiment, dataset or arm")
    models = base.models if named in (["all"], ["each"]) else named
    if named == ["each"] or (len(models) > 1 and not method.ensemble):
        short = [model.rstrip("/").rpartition("/")[2] for model in models]
        for tag, model in zip(
            short if len({*short}) == len(short) else models, models, strict=True
        ):
            yield tag, replace(base, models=[model]), None
    else:
        yield "", replace(base, models=models), None


def _sources(
    arm: Arm, method: Method, seed: int, earlier: Mapping[str, list[Entry]]
) -> list[Entry]:
    """Find the runs to replay: those of the same seed, or else of the source's first."""
    if not (sources := earlier.get(str(arm.traces_from))):
        raise unknown("earlier arm", str(arm.traces_from), earlier)
    if not method.replays or arm.models:
        cause = "takes no `models`" if method.replays else f"cannot be {method.name}"
        raise InputError(f"an arm with `traces_from` {cause}")
    first = sources[0]
    if first.source or not first.method.fair_sample or first.settings().halts_traces:
        raise InputError(
            "`traces_from` must name an arm that writes all its traces, such as self-consistency"
        )
    chosen = seed if any(each.spec.seed == seed for each in sources) else sources[0].spec.seed
    return [each for each in sources if each.spec.seed == chosen]


def _applies(key: str, method: Method) -> bool:
    return (name := split_key(key)[1]) in method.settings.model_fields or name == "revision"


def _label(dataset: DatasetEntry) -> str:
    return dataset.label or Path(dataset.name).name.partition(".")[0]
