"""One real model in an engine of its own, as a method would see it."""

from contextlib import closing, contextmanager

from cobeam.worker.engine.engine import Engine
from cobeam.worker.models.loading import load_local
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.journal import Journal
from cobeam.worker.solving.metered_model import MeteredModel


def load(name, dtype):
    """It writes on past its end-of-text token, so that a trace has the length asked for."""
    loaded = load_local(name, "main", "cpu", dtype, trusted=False)
    loaded.end_tokens.clear()
    return loaded


@contextmanager
def with_empty_cache(loaded):
    with closing(Engine([loaded])) as engine:
        yield MeteredModel(engine.backend(loaded.name, ""), "", Journal(), TokenBudget())
