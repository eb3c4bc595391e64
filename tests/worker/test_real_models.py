"""The main job on two real model families with different tokenizers."""

from contextlib import closing

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from cobeam.storage.database import Database
from cobeam.worker.engine.loaded_model import LoadedModel
from tests.client.test_run import TRAIL, assert_same_trail
from tests.support import CHECKOUT
from tests.support.servers import process, wait_until
from tests.support.stored import count
from tests.support.tiny import plain_greedy, plain_perplexity

MODELS = ("HuggingFaceTB/SmolLM2-135M-Instruct", "ibm-granite/granite-4.0-350m")
EXAMPLES = CHECKOUT / "examples" / "problems.jsonl"


def load(name, dtype="float32"):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    return model, AutoTokenizer.from_pretrained(name)


def test_stored_perplexities_equal_a_plain_forward(cobeam):
    sizes = ("beam_width=2", "candidates_per_round=4", "max_steps=2")
    cobeam(
        *("run", EXAMPLES, "--limit=1", "--method=cbs", "--dtype=float32"),
        *(f"--model={model}" for model in MODELS),
        *(f"--set={size}" for size in sizes),
    )
    rows = cobeam.sql("""
        SELECT r.prompt || coalesce(parent.text, '') AS prefix, c.text, c.round, p.*
        FROM v_candidates c JOIN v_perplexities p USING (candidate_id)
        JOIN v_results r ON r.problem_id = c.problem_id
        LEFT JOIN v_candidates parent ON parent.candidate_id = c.parent_id
        WHERE c.kept""")
    assert {(row["round"], row["model"]) for row in rows} == {
        (r, m) for r in (1, 2) for m in MODELS
    }
    assert all(row["text"].startswith(f"Step {row['round']}") for row in rows)
    for name in MODELS:
        reference = load(name)
        for row in (row for row in rows if row["model"] == name):
            expected = plain_perplexity(*reference, row["prefix"], row["text"])
            assert (row["tokens"], row["perplexity"]) == pytest.approx(expected, rel=1e-3)
    used = cobeam.sql("SELECT length(revision) AS digits, dtype, engine_path FROM v_models")
    assert used == [{"digits": 40, "dtype": "float32", "engine_path": "tree"}] * 2


@pytest.mark.parametrize("name", MODELS)
def test_greedy_output_equals_generate(cobeam, name):
    limits = ("--limit=1", "--set=max_tokens=30", "--dtype=float32")
    cobeam("run", EXAMPLES, "--method=greedy", f"--model={name}", *limits)
    (result,) = cobeam.sql("SELECT prompt, output FROM v_results")
    assert result["output"] == plain_greedy(*load(name), result["prompt"], 30)


@pytest.mark.parametrize("name", MODELS)
def test_in_bf16_the_tree_path_is_taken_and_a_wrong_mask_is_caught(name, request):
    model, words = load(name, "bfloat16")
    assert LoadedModel(name, model, words, 1024).path == "tree"
    request.getfixturevalue("wrong_mask")
    assert LoadedModel(name, model, words, 1024).path == "plain"


def test_a_search_that_is_killed_goes_on_from_its_journal(cobeam):
    command = [
        "run",
        EXAMPLES,
        "--limit=1",
        "--method=cbs",
        "--dtype=float32",
        f"--model={MODELS[0]}",
    ]
    command += ["--set=beam_width=2", "--set=candidates_per_round=4", "--set=max_steps=3"]
    with closing(Database("sqlite:///cobeam.db")) as database, process(*command, "--name=killed"):
        wait_until(lambda: count(database, view="journal"))
    (resumed,) = cobeam.rows(*command, "--name=killed")
    (calm,) = cobeam.rows(*command, "--name=calm")
    assert resumed["replayed_calls"] > 0
    assert resumed["distinct_tokens"] == calm["distinct_tokens"]
    assert_same_trail(*(cobeam.sql(TRAIL.format(name)) for name in ("killed", "calm")))


def test_a_step_after_a_blank_line_begins_as_the_model_would_have_it(cobeam):
    """SmolLM2 has one token for a blank line at the end of a text, and two before a word."""
    search = "--method=beam", "--set=beam_width=1", "--set=candidates_per_round=1"
    greedy = "--set=temperature=0", "--set=step_boundary=paragraph", "--set=max_step_tokens=200"
    common = EXAMPLES, "--model=HuggingFaceTB/SmolLM2-135M-Instruct", "--limit=2", "--dtype=float32"
    common += "--set=chat=true", "--set=max_tokens=90"
    cobeam("run", *common, *search, *greedy, "--name=steps")
    cobeam("run", *common, "--method=greedy", "--name=whole")
    wholes = {row["problem_id"]: row["output"] for row in cobeam.rows("export", "whole")}
    assert cobeam.sql("SELECT * FROM v_candidates WHERE round > 1")
    for row in cobeam.rows("export", "steps"):
        assert wholes[row["problem_id"]].startswith(row["output"])
