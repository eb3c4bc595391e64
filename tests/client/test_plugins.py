"""Methods from other packages. `ensemble_vote.py` is the manual's, as it was released."""

import ast
import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect
from sqlalchemy import text

from cobeam.reasoning.methods import METHODS
from tests.support import CHECKOUT
from tests.support.browser import browsing, chromium
from tests.support.morning import HOSTILE
from tests.support.scripted_server import text_of


@pytest.fixture
def plugins(monkeypatch, database_url):
    shutil.copytree(CHECKOUT / "tests/support/plugins", "site")
    Path("site/mine-1.dist-info").mkdir()
    Path("site/mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    page = (CHECKOUT / "docs/own-method.md").read_text()
    group, line = re.search(r'entry-points\."(.+)"\]\n(.+)', page).groups()
    points = [f"[{group}]", line.replace('"', ""), "toy = toy:METHOD", "broken = nowhere:METHOD"]
    Path("site/mine-1.dist-info/entry_points.txt").write_text("\n".join(points))
    monkeypatch.syspath_prepend("site")
    monkeypatch.setenv("COBEAM_DB", database_url)
    yield re.search(r"```python\n(.*?)```", page, re.S)[1]
    for module in ("ensemble_vote", "toy"):
        sys.modules.pop(module, None)


@pytest.mark.parametrize("version", ["released", "current"])
def test_the_manuals_method_runs_and_is_tallied_rightly(cobeam, problems, server, plugins, version):
    if version == "current":
        Path("site/ensemble_vote.py").write_text(plugins)
    assert {"ensemble-vote", "broken"} < {row["name"] for row in cobeam.rows("methods")}
    assert "cannot load method broken" in cobeam.error("methods", "broken")
    call = problems, "--method=ensemble-vote", *server.models, "--limit=1"
    cobeam("run", *call, "--set=each=6", "--name=own")

    traces = cobeam.sql("SELECT model, answer, answer_group FROM v_traces ORDER BY trace_index")
    assert Counter(trace["model"] for trace in traces).most_common()[1][1] == 6
    votes = Counter(trace["answer"] for trace in traces).most_common()
    assert len(votes) == len({trace["answer_group"] for trace in traces}) == 3
    tally = ", ".join(f"{count} for {answer}" for answer, count in votes)
    assert f"Votes: {tally}\n" in cobeam("show", "own", "0").stdout
    assert "follow from" in cobeam("verify", "own").stderr


def test_the_released_method_gives_each_model_its_own_prompt(cobeam, problems, server, plugins):
    models = *server.models, f"--model={server.endpoints[0]}"
    settings = "--set=chat=true", "--set=2.chat=false", "--set=each=1"
    cobeam("run", problems, "--method=ensemble-vote", *models, *settings, "--limit=1")
    sent = {
        body["model"]: (text_of(body["prompt"]), body["stop"])
        for body in server.completions()
        if "prompt" in body
    }
    first, second, third = (
        row["prompt"]
        for row in cobeam.sql("SELECT * FROM v_prompts ORDER BY substr(model, 1, 1) DESC, model")
    )
    assert sent == {"a": (first, []), "b": (second, ["\nQuestion:"])}
    assert (first[:13], second[:10]) == ("User: What is", "Solve each")
    assert server.chats()[0]["messages"] == [{"role": "user", "content": third}]


@pytest.fixture
def toy(cobeam, problems, server, plugins):
    settings = "--set=traces=5", f"--set=remark={HOSTILE}"
    cobeam("run", problems, "--method=toy", server.models[0], *settings, "--limit=2", "--name=it")


def test_its_own_events_are_stored_shown_and_exported(cobeam, toy):
    rows = cobeam.rows("export", "it", "--table=events")
    assert [(row["problem_id"], row["number"], row["kind"]) for row in rows] == [
        (problem, number, kind)
        for problem in "01"
        for number, kind in enumerate(["Score", "Tossed", "OwnAnswer"])
    ]
    data = json.loads(rows[1]["data"])
    assert data == {"lengths": [48] * 5, "remark": HOSTILE, "odds": "Infinity"}
    shown = cobeam("show", "it", "0").stdout
    assert "Tossed lengths=[48, 48, 48, 48, 48], remark=" in shown
    assert "\x1b" not in shown
    assert cobeam.rows("show", "it", "0")[-2]["data"] == rows[1]["data"]


def test_its_keys_are_not_taken_for_another_methods(cobeam, toy):
    (summary,) = cobeam.rows("results", "it")
    assert (summary["generated_tokens"], summary["judge"]) == (2 * 5 * 48, None)
    assert "no fair sample" in cobeam.error("run", "--traces-from=it", "--method=esc")


def test_it_is_verified_by_its_own_check_and_keeps_its_own_answer(cobeam, toy, database):
    cobeam("verify", "it")
    cobeam("regrade", "it")
    assert [row["verdict"] for row in cobeam.rows("export", "it")] == ["wrong", "correct"]
    with database.write() as connection:
        connection.execute(text("UPDATE events SET data = replace(data, '48,', '')"))
    assert "kind Tossed: a length is missing" in cobeam("verify", "it", expect=1).stderr


def test_its_run_can_be_read_where_it_is_not_installed(cobeam, toy):
    shutil.rmtree("site/mine-1.dist-info")
    assert "Tossed" in cobeam("show", "it", "0").stdout
    assert "toy is not installed here" in cobeam("verify", "it").stderr
    cobeam("report", "it")


def test_no_other_layer_names_a_method():
    def texts(path):
        nodes = ast.walk(ast.parse(path.read_text()))
        return {node.value for node in nodes if isinstance(node, ast.Constant)}

    layers = ("client", "migrations", "reasoning", "scheduler", "storage", "worker")
    naming = {
        layer
        for layer in layers
        for path in (CHECKOUT / layer).rglob("*.py")
        if texts(path) & METHODS.keys()
    }
    assert naming == {"reasoning"}


def test_the_report_shows_its_events_and_votes_as_text(cobeam, toy):
    cobeam("report", "it", "-o", "r.html")
    address = f"{Path('r.html').absolute().as_uri()}#run=it&problem=0"
    with chromium() as browser, browsing(browser, address) as page:
        expect(page.locator(".event")).to_contain_text(["Score", "</script>", "OwnAnswer"])
        expect(page.locator(".tally tr")).to_contain_text(["Answer", "1 wins 2 of 20, 1"])
