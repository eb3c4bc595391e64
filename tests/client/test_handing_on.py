"""Archives of whole runs, and training sets."""

import gzip
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from datasets import load_dataset
from trl import data_utils

from cobeam.api import Client
from cobeam.migrations.views import VIEWS
from tests.support.stored import claim, count, create_run


@pytest.fixture
def own(night):
    shutil.copy(night, "cobeam.db")
    with Client() as client:
        yield client


def views(cobeam, url):
    return {
        v: sorted(map(repr, cobeam.rows("sql", f"SELECT * FROM {v}", f"--db={url}"))) for v in VIEWS
    }


def test_a_round_trip_through_postgresql_leaves_every_view_equal(
    cobeam, own, postgresql_url, server
):
    Path("more.csv").write_text("question,answer,accepted_answers,topic\nQ?,1,2|0,sums\n")
    model = server.models[0].removeprefix("--model=")
    arms = (
        "[{method: self-consistency}, {method: esc, traces_from: self-consistency}, {method: moa}]"
    )
    Path("grid.yaml").write_text(f"datasets: [more.csv]\nmodels: {model}\narms: {arms}")
    own.run_experiment("grid.yaml")
    own.regrade("first")
    urls = ["sqlite:///cobeam.db", postgresql_url, "sqlite:///back.db"]
    for source, target in pairwise(urls):
        for name in (
            "fixed",
            "first",
            "a",
            "b",
            "pruned",
            "oracle",
            "grid",
        ):  # `votes` comes along.
            cobeam("export", name, "-o", "it.cobeam", f"--db={source}")
            cobeam("import", "it.cobeam", f"--db={target}")
    before = views(cobeam, urls[0])
    assert [view for view in VIEWS if not before[view]] == ["v_events"]
    assert views(cobeam, urls[2]) == before
    for run in own.runs().run:
        cobeam("verify", run, f"--db={postgresql_url}")
    search = ["run", "more.csv", "--method=cbs", *server.models, f"--db={postgresql_url}"]
    assert cobeam.rows(*search)[0]["done"] == 1  # Its steps get ids that are free.


def test_a_taken_name_is_refused_and_another_can_be_given(cobeam, own):
    for run in ("first", "oracle"):
        cobeam("export", run, "-o", f"{run}.cobeam")
    assert "the name 'first' is taken" in cobeam.error("import", "first.cobeam")
    cobeam("import", "first.cobeam", "--name=copy")
    assert own.import_runs("oracle.cobeam", "theirs") == ["theirs/votes", "theirs"]
    assert own.verify("copy") == own.verify("first")
    assert own.summary("theirs") == own.summary("oracle") | {"run": "theirs"}


def test_a_damaged_file_changes_nothing(cobeam, own):
    whole = own.export("first", "it.cobeam")[0].read_bytes()
    plain, middle = gzip.decompress(whole), len(whole) // 2
    for damaged in [
        *(whole[:middle], whole[:-1], b"", b"run,answer\n", Path("cobeam.db").read_bytes()),
        whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        *map(gzip.compress, (plain[: len(plain) // 2], b"{}", Path("cobeam.db").read_bytes())),
    ]:
        Path("bad.cobeam").write_bytes(damaged)
        assert "is damaged, or is not from" in cobeam.error(
            "import", "bad.cobeam", "--db=sqlite:///new.db"
        )
    assert "No such file" in cobeam.error("import", "none.cobeam", "--db=sqlite:///new.db")
    assert not Path("new.db").exists()


def test_unfinished_problems_arrive_cancelled(cobeam, database, database_url):
    claim(database, create_run(database)[0])
    cobeam("export", "run", "-o", "it.cobeam", f"--db={database_url}")
    assert cobeam.rows("import", "it.cobeam")[0]["cancelled"] == 3
    assert count(database, "state = 'cancelled'") == 0


def training_set(cobeam, run, name, suffix="jsonl"):
    cobeam("export", run, f"--training={name}", "-o", f"set.{suffix}")
    form = suffix.removesuffix("l")
    return load_dataset(form, data_files=f"set.{suffix}", split="train", cache_dir=f"{run}-{name}")


def test_trl_takes_right_solutions_as_chats(cobeam, own):
    for run, suffix in (("votes", "jsonl"), ("first", "parquet")):
        chats = training_set(cobeam, run, "chats", suffix)
        assert all(map(data_utils.is_conversational, chats))
        assert {chat["messages"][-1]["content"][-12:] for chat in chats} == {"answer is 1."}
    assert len(chats) == own.summary("first")["correct"]
    assert "nothing to export" in cobeam.error("export", "a", "--training=trace-pairs")


def test_trl_takes_pairs_of_traces_and_of_steps(cobeam, own):
    traces = training_set(cobeam, "votes", "trace-pairs")
    assert all(map(data_utils.is_conversational, traces))
    for row in data_utils.unpair_preference_dataset(traces):
        assert row["completion"][0]["content"].endswith("is 1.") == row["label"]

    steps, stored = training_set(cobeam, "first", "step-pairs"), own.trail("first", "candidates")
    assert len(data_utils.unpair_preference_dataset(steps)) == 2 * len(steps)
    right = own.results("first").query("verdict == 'correct'")
    for row in steps:
        assert data_utils.maybe_extract_prompt(row) == row
        assert any((right.prompt + right.output).str.startswith(row["prompt"] + row["chosen"]))
        assert row["rejected"] in set(stored[~stored.kept].text) - {row["chosen"]}
