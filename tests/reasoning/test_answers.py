from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cobeam.reasoning.answers import Kind, extract_answer
from cobeam.reasoning.answers.equivalence import plainly_equivalent
from cobeam.reasoning.answers.numbers import same_number
from cobeam.reasoning.models import Completion
from cobeam.reasoning.trail import Trace
from cobeam.worker.grading import algebra
from tests.support.looping import FRAGMENTS, looping_text
from tests.support.scripted import ScriptedModel, events, solve


@pytest.mark.parametrize(
    ("solution", "answer"),
    [
        ("Step 3: The final answer is 18.", "18"),
        ("The final answer is $1,250.50 for 3 weeks.", "1250.50"),
        ("The final answer is 3 * 6 = 18.", "18"),
        ("The final answer is -$4.", "-4"),
        ("The final answer is 5. That took 2 steps.", "5"),
        ("The answer is 4. No, the answer is 6.", "6"),
        (r"We get $\boxed{\frac{3}{4}}$ of 20 cakes.", "3/4"),
        ("So 9-2 leaves her with 7 pens.", "7"),
        ("She loses 9-2", "2"),
        ("I cannot tell.", None),
        ("The final answer is 1/0.", None),
    ],
)
def test_extraction(solution, answer):
    assert extract_answer(solution) == answer


CITIES = ["York", "New York", "Oslo", "A Coruña"]


@pytest.mark.parametrize(
    ("kind", "solution", "answer"),
    [
        ("number", "The answer is 27 (since x = 9).", "27"),
        ("number", r"\boxed{4}. Let us check the answer: 4 * 3 = 12.", "4"),
        ("number", "The answer is 3 or 4.", "3 or 4"),
        ("number", "The answer is 2^10.", "2^10"),
        ("number", r"The answer is \sqrt{5}.", r"\sqrt{5}"),
        ("number", "The answer is 3 1/2 hours.", "3 1/2"),
        ("number", "The answer is not 5. It comes to 6.", "6"),
        ("number", "Answer: She starts with 3 of the pens. She gets 4 more, making 7.", "7"),
        ("number", "Question: What is 2 + 2?\nAnswer: 4", "4"),
        ("number", "He has 14 stamps.\n\nProblem 2: And Mia? The answer is 16.", "14"),
        ("number", r"\boxed{12 \text{ cm}^2}", "12"),
        ("number", r"<think>\boxed{1}</think>So 2.<think>Or", None),
        ("math", r"The roots are $\boxed{1}$ and $\boxed{-2}$.", "1, -2"),
        ("math", "The answer is\n\\[\nx^2 + 1\n\\]\nas shown.", "x^2 + 1"),
        ("math", r"We get \boxed{\{1, 2\}}. So the answer is correct.", r"\{1, 2\}"),
        ("math", "The final answer is Evelyn.", "Evelyn"),
        ("math", r"The area is therefore $9\pi$.", r"9\pi"),
        ("choice", "The answer is New York.", "B"),
        ("choice", "The answer is A Coruña.", "D"),
        ("choice", "The answer is (c), not (A).", "C"),
        ("choice", "The answer is A or B.", None),
        ("choice", "The answer is (E).", None),
        ("choice", "It is not Oslo.", None),
        ("choice", "So the city must be Oslo, because York is inland.", "C"),
        ("boolean", "No, since it is true that pigs are heavy.", "no"),
        ("boolean", "Yes. Otters swim well.", "yes"),
        ("boolean", "So the claim is not true.", "no"),
        ("boolean", "The answer is yes or no.", None),
        ("boolean", "There is no way to know.", None),
        ("text", 'The answer is "St. Louis". It lies on a river.', "St. Louis"),
        ("text", r"\boxed{\text{C++}}", "C++"),
    ],
)
def test_each_kind_is_read_as_a_person_would(kind, solution, answer):
    assert extract_answer(solution, kind, CITIES) == answer


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30), st.booleans())
def test_no_output_breaks_extraction_or_plain_comparison(pieces, truncated):
    for kind in get_args(Kind):
        answer = extract_answer("".join(pieces), kind, CITIES, truncated=truncated)
        assert answer is None or answer.strip()
        assert plainly_equivalent("".join(pieces[:4]), answer or "", kind) in (True, False, None)


@settings(max_examples=60)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8), st.sampled_from(["x", "1/2", "[0, 1)"]))
def test_no_answer_breaks_algebra(pieces, gold):
    assert algebra.equivalent(gold, "".join(pieces)) in (True, False)


@pytest.mark.parametrize("seed", range(12))
def test_a_megabyte_of_any_loop_is_graded(seed):
    """In quadratic time this would take hours. `bench.grading` measures how the time grows."""
    text = looping_text(seed, 1_000_000)
    for kind in get_args(Kind):
        answer = extract_answer(text, kind, CITIES)
        assert len(answer or "") < 60_000
        assert plainly_equivalent(text, answer or "", kind) in (True, False)


@pytest.mark.parametrize("solution", ["So far 3 + 4 = 7", "The answer is 12", r"\boxed{12"])
def test_a_truncated_solution_earns_nothing_from_a_number_that_it_happens_to_end_on(solution):
    assert extract_answer(solution, truncated=True) is None


def test_numbers_compare_by_value():
    assert same_number("0.5", "1/2")
    assert same_number("1,200", "1200.00")
    assert not same_number("12", "-12")
    assert not same_number("9" * 5000, "9")


def test_the_vote_joins_equal_values_and_unparsed_answers_abstain():
    says = ["No idea."] * 3 + ["The answer is 7.", "The answer is 0.5.", "The answer is 1/2."]
    outcome, trail = solve("self-consistency", [ScriptedModel("a", {"": says})], traces=6)
    assert (outcome.answer, outcome.output) == ("0.5", "The answer is 0.5.")
    assert [trace.answer for trace in events(trail, Trace)] == [None] * 3 + ["7", "0.5", "1/2"]


def test_a_tied_vote_goes_to_the_answer_seen_first():
    model = ScriptedModel("a", {"": ["It is 3.", "It is 2.", "It is 2.", "It is 3."]})
    assert solve("self-consistency", [model], traces=4)[0].answer == "3"


def test_greedy_reports_truncation():
    model = ScriptedModel("a", {"": [Completion("Step 1: 2 * 4 = 8", 5, "length")]})
    outcome, _ = solve("greedy", [model], max_tokens=5)
    assert (outcome.answer, outcome.truncated) == (None, True)
    assert model.samplings[0].temperature == 0
