"""CBS on scripted models. The expected values follow from the paper's formulas by hand."""

import math
from collections import Counter

import pytest

from cobeam.reasoning.models import Completion
from cobeam.reasoning.search.beam import draw_quotas, even_quotas
from cobeam.reasoning.trail import Candidate, Choice, Round
from tests.support.scripted import QUESTION, ScriptedModel, events, solve

LEGS = "Step 1: A cat has 4 legs.\n"
CATS = "Step 1: There are 2 cats.\n"
TAILS = "Step 1: Cats have tails.\n"
TIMES = "Step 2: 2 * 4 = 8.\n"
PLUS = "Step 2: 2 + 4 = 6.\n"
TWO = "Step 2: The final answer is 2."
EIGHT = "Step 3: The final answer is 8."
NINE = "Step 3: The final answer is 9."


@pytest.fixture
def worked():
    """Beam 2 and 4 candidates, so each open path has 2 slots.

    Round 1: a writes LEGS and CATS, b writes LEGS and TAILS.
        LEGS -(2 + 4)/2 = -3, CATS -(1 + 7)/2 = -4, TAILS -(9 + 1)/2 = -5.
        Geometric means would rank TAILS above CATS. Credits: a 2, b 1.
    Round 2: softmax([2, 1] / 0.1) gives a both slots.
        LEGS TIMES (-3 - 2)/2 = -2.5, LEGS PLUS (-3 - 6)/2 = -4.5, CATS TWO (-4 - 1.5)/2 = -2.75.
    Round 3: CATS TWO is finished, and keeps -2.75.
        LEGS TIMES EIGHT (-3 - 2 - 1)/3 = -2, LEGS TIMES NINE (-3 - 2 - 4)/3 = -3.
    """
    a = ScriptedModel(
        "a",
        {
            "": [LEGS + "Step", CATS + "Step"],
            LEGS: [TIMES + "Step", PLUS + "Step"],
            CATS: [TWO, TWO + "\nQuestion:"],
            LEGS + TIMES: [EIGHT, NINE],
        },
        {LEGS: 2, CATS: 1, TAILS: 9, TIMES: 1, PLUS: 5, TWO: 2, EIGHT: 1, NINE: 3},
    )
    b = ScriptedModel(
        "b",
        {"": [LEGS + "Step", TAILS + "Step"]},
        {LEGS: 4, CATS: 7, TAILS: 1, TIMES: 3, PLUS: 7, TWO: 1, EIGHT: 1, NINE: 5},
    )
    return a, b


def search(models, **settings):
    return solve("cbs", models, **{"beam_width": 2, "candidates_per_round": 4} | settings)


def test_scores_are_arithmetic_means_over_models_and_then_steps(worked):
    _, trail = search(worked)
    found = [(c.text, c.parent, c.step_score, c.path_score) for c in events(trail, Candidate)]
    expected = [
        (LEGS, None, -3, -3),
        (CATS, None, -4, -4),
        (TAILS, None, -5, -5),
        (TIMES, 0, -2, -2.5),
        (PLUS, 0, -6, -4.5),
        (TWO, 1, -1.5, -2.75),
        (EIGHT, 3, -1, -2),
        (NINE, 3, -4, -3),
    ]
    assert found == [pytest.approx(row) for row in expected]


def test_duplicates_are_scored_once_and_credit_each_author_once(worked):
    _, trail = search(worked)
    steps = {step.text: step for step in events(trail, Candidate)}
    assert (steps[LEGS].authors, steps[LEGS].samples) == (("a", "b"), 2)
    assert (steps[TWO].authors, steps[TWO].samples) == (("a",), 2)
    assert all(model.scored == list(steps) for model in worked)


def test_quotas_follow_credit_and_a_finished_path_competes_but_earns_none(worked):
    outcome, trail = search(worked)
    assert events(trail, Round) == [
        Round(1, (0, 1), {"a": 1, "b": 1}, {"a": 2, "b": 2}, credits={"a": 2, "b": 1}),
        Round(2, (3, 5), {"a": 2, "b": 0}, {"a": 4, "b": 0}, credits={"a": 2, "b": 0}),
        Round(3, (6, 5), {"a": 2, "b": 0}, {"a": 2, "b": 0}, credits={"a": 1, "b": 0}),
    ]
    assert events(trail, Choice) == [Choice((0, 3, 6))]
    assert (outcome.output, outcome.answer, outcome.truncated) == (LEGS + TIMES + EIGHT, "8", False)


def test_only_open_survivors_stay_cached(worked):
    search(worked)
    assert worked[1].retained == [[LEGS, CATS], [LEGS + TIMES], []]


def test_every_sample_has_its_own_seed_which_the_run_seed_changes(worked):
    search(worked)
    search(worked, seed=1)
    seeds = [sampling.seed for model in worked for sampling in model.samplings]
    assert len(set(seeds)) == len(seeds) == 20


def test_at_the_step_limit_a_finished_path_beats_a_better_open_one(worked):
    outcome, _ = search(worked, max_steps=2)
    assert (outcome.output, outcome.truncated) == (CATS + TWO, False)


def test_without_a_finished_path_the_limit_truncates_and_no_answer_is_guessed(worked):
    outcome, _ = search(worked, max_steps=1)
    assert (outcome.output, outcome.answer, outcome.truncated) == (LEGS, None, True)


def test_max_tokens_limits_the_whole_path(worked):
    outcome, trail = search(worked, max_tokens=7)
    assert len(events(trail, Round)) == 1
    assert outcome.truncated
    assert {sampling.max_tokens for sampling in worked[0].samplings} == {7}


def test_an_empty_round_ends_the_search_with_the_beam_that_it_had():
    model = ScriptedModel("a", {"": [LEGS + "Step"], LEGS: ["", "\nStep"]})
    outcome, trail = search([model])
    assert [step.text for step in events(trail, Candidate)] == [LEGS]
    assert events(trail, Round)[1] == Round(2, (0,), {"a": 2}, {"a": 2}, credits={"a": 0})
    assert (outcome.output, outcome.answer, outcome.truncated) == (LEGS, "4", False)


def test_an_empty_round_leaves_only_the_finished_paths(worked):
    worked[0].says[LEGS + TIMES] = [""]
    outcome, trail = search(worked)
    assert events(trail, Round)[2].beam == (5,)
    assert outcome.output == CATS + TWO


def test_an_empty_first_round_gives_no_answer():
    outcome, trail = search([ScriptedModel("a", {"": ["", " \n"]})])
    assert (outcome.output, outcome.answer) == ("", None)
    assert not events(trail, Candidate)


def test_steps_that_overrun_a_scorers_context_truncate_the_search(worked):
    worked[1].perplexities |= dict.fromkeys([TIMES, PLUS, TWO])
    outcome, _ = search(worked)
    assert (outcome.output, outcome.truncated) == (LEGS, True)


def test_an_answer_cut_by_the_step_limit_is_completed_in_the_next_round():
    start = "Step 1: The final answer is 1"
    model = ScriptedModel("a", {"": [Completion(start, 7, "length")], start: ["8.\nStep"]})
    outcome, _ = search([model])
    assert (outcome.answer, outcome.truncated) == ("18", False)


def test_copying_and_looping_are_flagged_but_not_penalised():
    copy, loop = f"Step 1: {QUESTION}\n", f"Step 2: {QUESTION}\n"
    says = {"": [copy + "Step", LEGS + "Step"], copy: [loop + "Step"]}
    model = ScriptedModel("a", says, {copy: 1})
    outcome, trail = search([model], beam_width=1, candidates_per_round=2, max_steps=2)
    assert [step.repetition for step in events(trail, Candidate)] == ["question", None, "loop"]
    assert outcome.output == copy + loop


def test_first_quotas_are_even_with_the_remainder_in_front():
    assert even_quotas("abcd", 8) == {"a": 2, "b": 2, "c": 2, "d": 2}
    assert even_quotas("abc", 8) == {"a": 3, "b": 3, "c": 2}


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_the_quota_draw_is_multinomial_in_the_softmax_of_credit_over_temperature(temperature):
    credits = {"a": 2, "b": 1, "c": 0}
    draws = [draw_quotas(credits, 8, temperature, seed) for seed in range(3000)]
    assert {sum(draw.values()) for draw in draws} == {8}
    totals = sum(map(Counter, draws), Counter())
    weights = {model: math.exp(credit / temperature) for model, credit in credits.items()}
    shares = {model: weight / sum(weights.values()) for model, weight in weights.items()}
    assert {model: totals[model] / 24_000 for model in credits} == pytest.approx(shares, abs=0.01)
    all_to_a = sum(draw["a"] == 8 for draw in draws) / len(draws)
    assert all_to_a == pytest.approx(shares["a"] ** 8, abs=0.03)


def test_a_tiny_quota_temperature_does_not_overflow():
    assert draw_quotas({"a": 4, "b": 3}, 8, 1e-9, seed=0) == {"a": 8, "b": 0}


def test_seeds_do_not_depend_on_where_a_model_is_kept():
    def seeds(name):
        model = ScriptedModel(name, {"": ["Step 1: The final answer is 8."]})
        for method in ("cbs", "self-consistency"):
            solve(method, [model])
        return [sampling.seed for sampling in model.samplings]

    assert seeds("models/m") == seeds("vllm:m@http://gpu1:8000")
