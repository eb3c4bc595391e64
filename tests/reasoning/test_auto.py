"""`auto` and `cobeam calibrate`."""

import json
import shlex
from pathlib import Path

import pytest

from cobeam.api import calibration
from cobeam.api.calibration import Trial, rate_members
from cobeam.reasoning.methods.auto import poll
from cobeam.reasoning.models import Completion
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.task import Task
from cobeam.reasoning.traces.source import Recording, split_words
from cobeam.reasoning.trail import Trace, Vote
from cobeam.scheduler.datasets import defaults
from tests.support.scripted import ScriptedModel, events, solve


def says(answer, work=""):
    return Completion(f"{work}The final answer is {answer}.", 9, "eos")


def model(name, *samples):
    return ScriptedModel(name, {"": samples})


def weights(trail):
    return [vote.weight for vote in events(trail, Vote)]


def test_two_sound_traces_that_agree_end_it():
    outcome, trail = solve("auto", [model("a", says(8), says(8), says(6))])
    assert (outcome.answer, weights(trail)) == ("8", [1, 1])


def test_a_false_equation_is_outvoted_by_fewer_sound_traces():
    slip, sound = says(6, work="It is 2 * 4 = 6.\n"), says(8, work="It is 2 * 4 = 8.\n")
    outcome, trail = solve("auto", [model("a", slip, slip, slip, slip, sound, sound)])
    assert (outcome.answer, weights(trail)) == ("8", [0.15] * 4 + [1, 1])


def test_a_reasoning_models_sums_are_not_checked():
    slip = says(6, work="It is 2 * 4 = 6.\n")
    assert weights(solve("auto", [model("a", slip)], chat=True)[1]) == [1, 1]


def lengths(*traces):
    """A recording of traces that have only their lengths and answers."""
    made = [Trace(n, "m", "", tokens, True, answer) for n, (tokens, answer) in enumerate(traces)]
    return {"recording": Recording(made, split_words), "traces": len(made), "max_tokens": 10**6}


def test_a_short_trace_counts_for_more_and_a_straggler_is_stopped():
    traces = lengths((9000, "1"), (3000, "2"), (50_000, "1"), (6600, "2"), (10, "1"), (10, "1"))
    outcome, trail = solve("auto", **traces, lead=1.5)
    drawn = [(trace.tokens, trace.stopped) for trace in events(trail, Trace)]
    assert drawn == [(9000, False), (3000, False), (6601, True), (6600, False)]
    shares = [1 / 9000, 1 / 3000, 1 / 6600]
    assert outcome.answer == "2"
    assert weights(trail) == pytest.approx([3 * share / sum(shares) for share in shares])


def test_length_is_not_held_against_a_short_trace():
    _, trail = solve("auto", **lengths((10, "1"), (20, "2"), (1000, "3"), (900, "4")), lead=9)
    assert weights(trail) == [1] * 4


def test_it_gives_up_where_no_two_traces_agree():
    _, trail = solve("auto", **lengths(*((500, str(n)) for n in range(64))))
    assert len(events(trail, Trace)) == 28  # The first batch at which 2.6 - 0.1 * 28 < 0.


def test_a_trace_without_an_answer_takes_no_votes():
    loop = Completion("and so on " * 9, 27, "length")
    outcome, trail = solve("auto", [model("a", loop, says(8), says(8), loop)], lead=1.5)
    assert (outcome.answer, weights(trail)) == ("8", [0, 1, 1, 0])
    outcome, trail = solve("auto", [model("a", loop)], traces=5)
    assert (outcome.answer, outcome.truncated, weights(trail)) == (None, True, [0] * 5)


@pytest.mark.parametrize("order", [1, -1])
def test_a_model_that_is_sure_and_wrong_does_not_end_it_alone(order):
    models = [model("weak", says(1), says(1), says(2), says(3)), model("strong", says(8))]
    assert solve("auto", models[::order])[0].answer == "8"


def test_trust_sets_a_models_share_of_the_traces_and_of_the_vote():
    models = [model(name, *map(says, range(n, n + 16))) for name, n in (("a", 0), ("b", 20))]
    outcome, trail = solve("auto", models, trust="1,3", impatience=0)
    assert [trace.model for trace in events(trail, Trace)].count("b") == 12
    assert (outcome.answer, set(weights(trail))) == ("20", {1 / 3, 1})


def test_a_long_vote_draws_each_trace_once():
    _, trail = solve("auto", [model("a", says(1), says(2))], traces=300, impatience=0)
    assert [trace.index for trace in events(trail, Trace)] == list(range(300))


def test_calibration_drops_only_a_model_that_is_far_behind():
    found = {"weak": (19, 0.1), "best": (49, 1), "near": (29, 1.5), "slow": (49, 5)}
    members = rate_members([Trial("", m, right, 98, time) for m, (right, time) in found.items()])
    assert [(member.trust, member.kept) for member in members] == [
        (0.25, False),
        (1, True),
        (0.43, True),
        (1, True),
    ]


@pytest.fixture
def sums():
    rows = (json.dumps({"question": f"Which is it, {'so ' * n}?", "answer": 1}) for n in range(10))
    Path("sums.jsonl").write_text("\n".join(rows))
    Path("short.txt").write_text("Question: {question}\nAnswer:")
    return ["sums.jsonl", "--set=prompt=short.txt"]


@pytest.fixture
def lenient(monkeypatch):
    monkeypatch.setattr(calibration, "_LEAST_TRUST", 0)


def test_calibrate_gives_a_command_that_runs_and_samples_only_once(
    cobeam, server, sums, database_url, lenient
):
    call = ["calibrate", *sums, *server.models, f"--db={database_url}"]
    result = cobeam(*call, "--format=json")
    members = json.loads(result.stdout)
    stored = cobeam.rows(call[-1], "sql", "SELECT model, correct FROM v_traces")
    for member, flag in zip(members, server.models, strict=True):
        own = [row["correct"] for row in stored if f"--model={row['model']}" == flag]
        assert member["accuracy"] == pytest.approx(sum(own) / 40)

    server.requests.clear()
    assert cobeam.rows(*call) == members
    assert not server.completions()
    flags = shlex.split(result.stderr.rpartition("cobeam run DATASET")[2])
    assert flags[-2] == "--set=trust={:g},{:g}".format(*(member["trust"] for member in members))
    assert cobeam.rows("run", sums[0], *flags, call[-1])[0]["done"] == 10
    assert flags[-1] == sums[1]


def test_calibrate_keeps_each_models_own_settings(cobeam, server, sums, lenient):
    result = cobeam("calibrate", *sums, *server.models, "--set=2.chat=true", "--format=json")
    assert [
        row["chat"] for row in cobeam.sql("SELECT DISTINCT model, chat FROM v_prompts ORDER BY 1")
    ] == [0, 1]
    flags = shlex.split(result.stderr.rpartition("cobeam run DATASET")[2])
    assert flags[-1] == "--set=2.chat=true"
    assert cobeam.rows("run", sums[0], *flags)[0]["done"] == 10


def test_calibrate_refuses_what_it_cannot_learn_from(cobeam, server, sums):
    call = ["calibrate", *sums]
    assert "needs a model" in cobeam.error(*call)
    assert "named twice" in cobeam.error(*call, *server.models * 2)
    assert "at least 10 problems with gold" in cobeam.error(*call, *server.models, "--limit=9")
    assert cobeam.rows("runs") == []
    Path("sums.jsonl").write_text(Path("sums.jsonl").read_text().replace(": 1}", ": 7}"))
    assert "no trace is right" in cobeam(*call, server.models[0], "--set=traces=1", expect=1).stderr


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("trust=1", "a number for each of 2 models, not 1"),
        ("trust=1,0", "to drop a model, leave it out"),
        ("trust=1,nan", "from 0.001 to 1000"),
        ("trust=high,low", "setting trust=high,low"),
        ("traces=2", "2 traces are too few to hear 2 models"),
    ],
)
def test_settings_that_do_not_go_with_the_models_are_refused(cobeam, server, sums, setting, cause):
    assert cause in cobeam.error("run", *sums, "--method=auto", *server.models, f"--set={setting}")


def test_a_run_is_shown_and_verified_with_its_weights(
    cobeam, server, problems, database, database_url
):
    db = f"--db={database_url}"
    cobeam(db, "run", problems, "--method=auto", *server.models, "--limit=1", "--name=it")
    assert "0.15, unused number" in cobeam(db, "show", "it", "0").stdout
    cobeam(db, "verify", "it")
    last = "(SELECT max(trace_index) FROM traces)"
    for change, fault in {
        "UPDATE traces SET vote_weight = 7 WHERE trace_index = 0": "trace_index 0: vote_weight",
        f"DELETE FROM traces WHERE trace_index >= {last} - 1": "before the rule allows",
        """UPDATE runs SET settings = '{"traces": 16, "impatience": 9}'""": "settled before it",
    }.items():
        with database.write() as connection:
            connection.exec_driver_sql(change)
        assert fault in cobeam(db, "verify", "it", expect=1).stderr


def test_a_replay_gives_what_a_live_run_does(cobeam, problems, tiny_models, monkeypatch):
    monkeypatch.setattr(poll, "_SHORT_TOKENS", 4)
    live = [problems, f"--model={tiny_models[1]}", "--dtype=float32", "--limit=3"]
    live += ["--set=traces=8", "--set=max_tokens=30", "--set=reuse=false", "--kind=text"]
    monkeypatch.setattr(Task, "answer_in", lambda _task, text, *_: str(len(text) % 3))
    monkeypatch.setattr(Prompt, "answer_in", lambda _prompt, text, *_, **__: str(len(text) % 3))
    cobeam("run", *live, "--method=self-consistency", "--name=all")
    for name, source in {"live": live, "again": ["--traces-from=all"]}.items():
        cobeam("run", *source, "--method=auto", "--set=cutoff=0.8", f"--name={name}")
        cobeam("verify", name)
    query = """SELECT text, stopped, vote_weight FROM v_traces WHERE run = '{}'
               ORDER BY problem_id, trace_index"""
    found, expected = (cobeam.sql(query.format(run)) for run in ("again", "live"))
    assert found == expected
    assert {row["stopped"] for row in expected} == {0, 1}


def test_a_changed_default_does_not_make_a_run_differ(cobeam, server, sums, monkeypatch):
    call = ["run", *sums, "--method=auto", server.models[0], "--name=it"]
    cobeam(*call, "--limit=1", "--set=lead=2")
    monkeypatch.setitem(defaults._FEW_SHOT["number"], "cutoff", 5)
    assert cobeam.rows(*call, "--limit=2", "--set=lead=2")[0]["done"] == 2
    assert "differs in lead" in cobeam.error(*call, "--limit=2")
    assert "differs in cutoff" in cobeam.error(*call, "--limit=2", "--set=lead=2", "--set=cutoff=5")
    assert "no longer has the setting sharpness" in cobeam.error(*call, "--set=sharpness=0")


def test_an_endpoint_is_never_cut_short(cobeam, server, sums):
    call = ["run", sums[0], "--method=auto", f"--model={server.endpoints[0]}", "--limit=1"]
    assert cobeam.rows(*call)[0]["done"] == 1
    assert "cannot stop a trace midway" in cobeam.error(*call, "--set=cutoff=2")
