"""Python can do whatever a command can."""

import json
from pathlib import Path

import pytest
from sqlalchemy import text

from cobeam.api import Client, Disagreement, InputError, Layout
from cobeam.cli import cobeam as commands


def test_each_command_has_a_method():
    renamed = {
        "run": "wait",
        "worker": "serve",
        "migrate": "__init__",
        "datasets": "preview",
        "traces": "import_traces",
        "judge": "train_judge",
        "verifier": "train_verifier",
        "view": "live_view",
        "import": "import_runs",
    }
    assert [
        name for name in commands.commands if not hasattr(Client, renamed.get(name, name))
    ] == []


def test_it_reads_what_the_commands_print(cobeam, morning):
    with Client() as client:
        for frame, command in [
            (client.status("first"), "status first"),
            (client.methods("esc")[["setting"]], "methods esc"),
            (client.benchmarks(), "datasets list"),
            (client.compare("a", "b", flips=True), "compare a b --flips"),
        ]:
            rows = [{key: row[key] for key in frame} for row in cobeam.rows(*command.split())]
            assert json.loads(frame.to_json(orient="records")) == rows != []
        assert client.summary("votes") == cobeam.rows("results", "votes")[0]
        assert sum(client.show("votes", 0).tally.values()) == 6
        assert client.doctor().ok.all()

        (path,) = client.export("first", "steps.jsonl", table="candidates")
        assert (
            path.read_text()
            == cobeam("export", "first", "--table=candidates", "--format=jsonl").stdout
        )
        client.report("a", "b", output="both.html")
        assert "<title>cobeam: a, b" in Path("both.html").read_text()

        with morning.write() as connection:
            connection.execute(text("UPDATE results SET verdict = 'unparsed'"))
        with pytest.raises(Disagreement, match="verdict"):
            client.verify("a")
        assert client.regrade("a") == client.verify("a")["v_results.verdict"] == 8


def test_it_runs_controls_and_deletes(server):
    model = server.models[0].removeprefix("--model=")
    Path("own.csv").write_text("Frage,Antwort\n" + "".join(f"Was ist {n}?,1\n" for n in range(10)))
    layout = Layout(question_column="Frage", answer_column="Antwort")
    with Client() as client:
        assert list(client.preview("own.csv", layout=layout, limit=2).gold) == ["1", "1"]
        run = client.submit("own.csv", method="greedy", models=model, layout=layout, limit=3)
        assert (client.cancel(run), client.resume(run), client.retry(run)) == (3, 3, 0)
        assert client.wait(run)["done"] == 3
        client.delete(run)
        with pytest.raises(InputError, match="no runs yet"):
            client.summary(run)

        assert list(client.calibrate("own.csv", models=model, layout=layout).kept) == [True]
        dataset = "{name: own.csv, question_column: Frage, answer_column: Antwort}"
        arms = "[{method: greedy}, {method: esc}]"
        Path("grid.yaml").write_text(f"datasets: [{dataset}]\nmodels: {model}\narms: {arms}")
        assert len(client.run_experiment("grid.yaml", dry_run=True)) == 2
        table = client.run_experiment("grid.yaml", limit=2)
        assert list(table.complete) == [True, True]

        Path("t.jsonl").write_text('{"question": "Q?", "answer": 4, "traces": ["It is 4."]}')
        client.import_traces("t.jsonl", "old")
        assert client.wait(client.submit(traces_from="old", method="esc"))["accuracy"] == 1
        Path("g.jsonl").write_text('{"output": "It is 4.", "gold": 4}')
        assert list(client.grade("g.jsonl").verdict) == ["correct"]
