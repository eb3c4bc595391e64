"""One real model in an engine of its own, as a method would see it."""

from contextlib import closing, contextmanager

from cobeam.worker.engine.engine import Engine
from cobeam.worker.models.loading import load_local
from cobeam.worker.solving.budget import Allowance
from cobeam.worker.solving.journal import Journal
from cobeam.worker.solving.metered_model import Handle


def load(name, dtype):
    """It writes on past its end-of-text token, so that a trace has the length asked for."""
    network = load_local(name, "main", "cpu", dtype, trusted=False)
    network.end_tokens.clear()
    return network


@contextmanager
def with_empty_cache(network):
    with closing(Engine([network])) as engine:
        yield Handle(engine.backend(network.name, ""), "", Journal(), Allowance())
