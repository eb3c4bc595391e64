import json
import os
import secrets
from contextlib import chdir, closing
from functools import partial
from pathlib import Path

import psycopg
import pytest
import redis
import torch
from click.testing import CliRunner
from hypothesis import settings

from cobeam.cli import cobeam as command
from cobeam.storage.database import Database
from cobeam.storage.tables import Base
from tests.support import servers
from tests.support.morning import run_everything
from tests.support.scripted_server import scripted_server

_DATA = os.environ.get("COBEAM_TEST_DATA") and Path(os.environ["COBEAM_TEST_DATA"]).resolve()

# Without a GPU, Triton interprets the attention kernel. It reads this when it is imported.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COBEAM_DB", raising=False)
    monkeypatch.delenv("COBEAM_BROKER", raising=False)


@pytest.fixture(scope="session")
def postgresql_server():
    with servers.postgresql_server() as server:
        yield server.url


@pytest.fixture(scope="session")
def redis_server():
    with servers.redis_server() as server:
        yield server.url


@pytest.fixture
def redis_url(redis_server):
    redis.Redis.from_url(redis_server).flushall()
    return redis_server


@pytest.fixture
def postgresql_url(postgresql_server):
    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(f"{postgresql_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgresql_server}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/test.db"
    return request.getfixturevalue("postgresql_url")


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        yield opened


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Folders of two models with different tokenizers."""
    from tests.support import tiny

    folder = tmp_path_factory.mktemp("models")
    return [tiny.save(folder / "llama", "llama", "pieces"), tiny.save(folder / "qwen", "qwen3")]


@pytest.fixture
def server():
    with scripted_server() as script:
        yield script


@pytest.fixture
def cluster(_own_folder, postgresql_url, redis_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", postgresql_url)
    monkeypatch.setenv("COBEAM_BROKER", redis_url)
    with closing(Database(postgresql_url)) as database:
        yield database


@pytest.fixture
def problems(tmp_path):
    rows = [{"question": f"What is {n} + {n * n}?", "answer": n + n * n} for n in range(12)]
    path = tmp_path / "problems.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def data():
    """Copies of the real benchmarks and recorded traces, which the repository does not hold."""
    if not _DATA:
        pytest.skip("set COBEAM_TEST_DATA to the folder of benchmark files; see docs/datasets.md")
    return _DATA


class Cli:
    def __call__(self, *arguments, expect=0):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result

    def rows(self, *arguments, expect=0):
        return json.loads(self(*arguments, "--format", "json", expect=expect).stdout)

    def sql(self, query):
        return self.rows("sql", query)

    def error(self, *arguments):
        """The message of a refused call, which must be one line."""
        result = self(*arguments, expect=2)
        assert result.stdout == ""
        (line,) = result.stderr.splitlines()
        return line


@pytest.fixture
def cobeam():
    return Cli()


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """The file of a SQLite database with a run of each main kind."""
    with chdir(folder := tmp_path_factory.mktemp("night")), scripted_server() as server:
        run_everything(partial(Cli(), "--db=sqlite:///cobeam.db"), server)
    return folder / "cobeam.db"


@pytest.fixture
def morning(night, database, database_url, monkeypatch):
    """A copy of it, in either kind of database."""
    monkeypatch.setenv("COBEAM_DB", database_url)
    source = Database(f"sqlite:///{night}")
    with closing(source), source.read() as old, database.write() as new:
        for table in Base.metadata.sorted_tables:
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), rows)
    return database


@pytest.fixture
def small_cbs(problems, tiny_models):
    """Arguments of a quick search."""
    sizes = ("beam_width=2", "candidates_per_round=8", "max_steps=3", "max_step_tokens=6")
    return [
        *(problems, "--method", "cbs", "--dtype", "float32"),
        *(f"--model={model}" for model in tiny_models),
        *(f"--set={size}" for size in sizes),
    ]


@pytest.fixture
def wrong_mask(monkeypatch):
    """Attention that is causal by position but also sees sibling branches."""
    from cobeam.worker.engine import parity
    from cobeam.worker.engine.attention import segments

    backends = parity.attention_backends
    monkeypatch.setattr(parity, "attention_backends", lambda model: backends(model)[:1])
    monkeypatch.setattr(segments, "_shared_length", lambda a, b: min(a.end, b.end))
