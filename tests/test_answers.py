import pytest

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.models import Completion
from cobeam.reasoning.numbers import same_number
from cobeam.reasoning.trail import Trace
from tests.scripted import ScriptedModel, events, solve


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
