"""Imported traces, their replay, and judges trained on them."""

import gzip
import json
import math
from pathlib import Path
from random import Random

import pytest
import torch

from cobeam.reasoning.models import Comparison
from cobeam.worker.training.evaluation import measure
from cobeam.worker.training.examples import Example
from cobeam.worker.training.training import focal_loss, oversample
from tests.support import tiny


def line(number):
    """Four traces of six reach the gold answer, and say so early; the others stray apart."""
    openings = ["books " * 6] * 4 + ["melons " * 6] * 2
    endings = [number] * 4 + [number + 1, number + 2]
    traces = [
        {"text": f"{opening}{'and so on ' * 4}the answer is {ending}."}
        for opening, ending in zip(openings, endings, strict=True)
    ]
    Random(number).shuffle(traces)
    return {
        "id": f"p{number}",
        "question": f"Count to {number}",
        "answer": number,
        "traces": traces,
    }


def save(rows, name="traces.jsonl"):
    data = "".join(json.dumps(row) + "\n" for row in rows).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def test_an_oracle_replay_is_labelled_and_measured_in_words(cobeam, database_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)
    cobeam("traces", "import", save(map(line, range(3)), "t.jsonl.gz"), "--name=old")
    command = ["run", "--traces-from=old", "--method=prune", "--name=new", "--set=judge=oracle"]
    (summary,) = cobeam.rows(*command, "--set=pause_tokens=6")
    assert summary.items() >= {"correct": 3, "purity": 1, "length_unit": "words"}.items()
    assert (summary["generated_tokens"], summary["tokens_saved"]) == (3 * (2 * 22 + 4 * 6), 3 * 64)
    for call in (["results", "new"], ["show", "new", "p0"]):
        assert "upper bound" in cobeam(*call).stdout.lower()
    for view in ("v_results", "v_traces", "v_judgements"):
        assert all(
            row["upper_bound"] for row in cobeam.sql(f"SELECT * FROM {view} WHERE run='new'")
        )


def test_votes_join_equivalent_formulas(cobeam):
    said = ["x+2", "x+2", r"\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt2}", r"\sqrt{\frac12}"]
    traces = [{"text": rf"<think>\boxed{{1}}</think>\boxed{{{text}}}"} for text in said]
    row = {"question": "Q", "answer": r"\sqrt{2}/2", "traces": traces}
    cobeam("traces", "import", save([row]), "--name=old")
    assert cobeam.rows("run", "--traces-from=old", "--method=self-consistency")[0]["correct"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--method=prune", "probe, needs a model"),
        ("--method=deepconf", "needs token confidences"),
        ("--method=cbs", "cannot replay"),
        ("--method=esc --set=traces=7", "at most 6 traces"),
        ("--method=esc --set=temperature=1", "already written"),
        ("--method=esc gsm8k", "either a dataset or"),
        ("--method=prune --set=judge=./nowhere", "unknown model './nowhere'"),
    ],
)
def test_a_replay_that_cannot_work_is_refused(cobeam, arguments, cause):
    cobeam("traces", "import", save([line(0)]), "--name=old")
    assert cause in cobeam.error("run", "--traces-from=old", *arguments.split())


def test_the_oracle_is_for_replay_only(cobeam, problems):
    call = ["run", problems, "--method=prune", "--model=any", "--set=judge=oracle"]
    assert "needs --traces-from" in cobeam.error(*call)


@pytest.mark.parametrize(
    ("traces", "cause"),
    [([], "line 2: 'traces' must be a list"), ([{"txt": "a"}], "line 2, trace 0: no 'text'")],
)
def test_a_broken_line_imports_nothing(cobeam, traces, cause):
    file = save([line(0), line(1) | {"traces": traces}])
    assert cause in cobeam.error("traces", "import", file, "--name=old")
    assert cobeam.rows("status") == []


def test_a_trained_judge_is_measured_and_used_on_problems_that_it_has_not_seen(cobeam):
    cobeam("traces", "import", save(map(line, range(24))), "--name=old")
    pause = "--set=pause_tokens=6"
    (measured,) = cobeam.rows(
        *("judge", "train", "old", "-o", "judge", "--base", tiny.save_encoder("base"), pause),
        *("--learning-rate=0.003", "--epochs=4"),
    )
    assert measured["auroc"] > 0.95
    assert measured["true_negative_rate"] > 0.9
    assert cobeam.rows("judge", "eval", "judge", "old", pause) == [measured]

    command = ["run", "--traces-from=old", "--method=prune", "--set=judge=judge", pause]
    (summary,) = cobeam.rows(*command, "--unseen-by=judge")
    assert 0 < summary["correct"] == summary["problems"] == measured["problems"] < 24
    assert summary["judge_tokens"] > summary["judge_prompts"] > 0
    assert "trained on" in cobeam(*command).stderr
    assert "not empty" in cobeam.error("judge", "train", "old", "-o", "judge")


def test_focal_loss_fades_for_easy_pairs():
    logits = torch.tensor([[0.0, math.log(4)]] * 2)  # "Same" has probability 0.8.
    loss = focal_loss(logits, torch.tensor([True, False]), gamma=2, alpha=0.25)
    expected = -(0.25 * 0.2**2 * math.log(0.8) + 0.75 * 0.8**2 * math.log(0.2)) / 2
    assert float(loss) == pytest.approx(expected)


def test_oversampling_evens_the_classes_and_drops_nothing():
    examples = [Example("q", (str(n), ""), same=n < 10) for n in range(13)]
    balanced = oversample(examples, Random(0))
    assert set(balanced) == set(examples)
    assert sum(example.same for example in balanced) == len(balanced) / 2


def test_auroc_counts_ties_as_half():
    examples = [Example("q", ("", ""), same) for same in (True, True, False, False)]
    figures = measure(examples, [Comparison(p) for p in (0.9, 0.6, 0.6, 0.1)], 0.5)
    assert (figures["auroc"], figures["true_negative_rate"]) == (3.5 / 4, 0.5)


@pytest.fixture
def without_text(cobeam):
    def save(*traces, **more):
        row = {"question": "Q", "answer": "7", "kind": "text", "probe_every": 500} | more
        Path("t.jsonl").write_text(json.dumps(row | {"traces": traces}))
        return "traces", "import", "t.jsonl", "--name=t"

    return save


def test_traces_without_text_replay_with_their_probes(cobeam, without_text):
    said = [
        (3000, "7", ["1", "7"]),
        (2000, 7, ["2", "7"]),
        (4000, "8", ["2", None]),
        (400, None, []),
    ]
    cobeam(
        *without_text(*(dict(zip(("tokens", "answer", "probes"), t, strict=True)) for t in said))
    )
    for flags, tokens in {
        "--method=self-consistency": 9400,
        "--method=auto": 5000,
        "--method=prune --set=pause_tokens=1000 --set=finish_traces=2": 6400 + 3 * 20,
    }.items():
        (summary,) = cobeam.rows("run", "--traces-from=t", *flags.split())
        found = summary["accuracy"], summary["distinct_tokens"], summary["length_unit"]
        assert found == (1, tokens, "tokens"), flags
        cobeam("verify", summary["run"])
        assert "0 verdicts changed" in cobeam("regrade", summary["run"]).stderr
    for flags, cause in {
        "--method=best-of-n": "but no text",
        "--method=deepconf": "needs token confidences",
        "--method=prune --set=pause_tokens=700": "a probe every 500 tokens, so none at 700",
    }.items():
        assert cause in cobeam.error("run", "--traces-from=t", *flags.split())


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        ({"tokens": -1, "answer": "7"}, "'tokens' must be a whole number"),
        ({"tokens": 9}, "needs an 'answer'"),
        ({"tokens": 9, "answer": "7", "probes": "7"}, "'probes' must be a list"),
    ],
)
def test_a_faulty_trace_without_text_is_refused(cobeam, without_text, trace, cause):
    assert cause in cobeam.error(*without_text(trace))
