from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cobeam.reasoning.methods.auto.slips import find_flaws
from cobeam.reasoning.trail import Trace
from cobeam.storage.problems import Problem
from tests.support.scripted import PROMPT


def flaws_in(solution, answer="0", question="", kind="number", choices=()):
    trace = Trace(0, "m", solution, 1, True, answer)
    return find_flaws(Problem("p", question, None, kind, choices), PROMPT, trace)


def is_false(text):
    return "false equation" in flaws_in(text)


@pytest.mark.parametrize(
    "text",
    [
        "Step 1: She has 3 + 4 = 8 pears.",
        "It costs $1,200 / 4 = $400.",
        "That is 3 pages * 2 friends = 5 pages.",
        "So 2 * (3 + 1) = 2 * 4 = 9, in all.",
        "Then 6 x 7 = 41\nand so on",
        "It is 10 / 3 = 3.5",
        "He owes 5 - 8 = 3",
        "She has 5. 5 + 1 = 7.",
    ],
)
def test_a_false_equation_is_found(text):
    assert is_false(text)


@pytest.mark.parametrize(
    "text",
    [
        "Step 2: 1,200 / 4 = 300.",
        "It is 10 / 3 = 3.33, or 2 / 3 = 0.67.",
        "It is 0.1 + 0.2 = 0.3 and $.25 * 2 = $0.50.",
        "It is 50 * 1/60 = 5/6 hours.",
        "The share is 2 / 5 = 40%.",
        "So 20% * 50 + 1 = 11.",
        "So 2^3 + 1 = 9, and x2 + 1 = 7.",
        "So x + 3 * 2 = 10, and 4 * 2 = 2x.",
        "It ends at 3 + 1 = 4:00.",
        "It is 1 1/2 * 2 = 3.",
        "It is 1 / 0 = 4.",
        "On day 3 = 40 are left.",
        "It is 9 ** 9 ** 9 ** 9 = 1.",
        "(" * 5000 + "1 + 1 = 3",
    ],
    ids=lambda text: text[:40],
)
def test_what_is_true_or_in_doubt_is_not_called_false(text):
    assert not is_false(text)


@given(st.integers(0, 999), st.sampled_from("+-*"), st.integers(0, 999), st.integers(0, 3))
def test_an_equation_is_false_when_it_is_off(first, sign, second, off):
    value = {"+": first + second, "-": first - second, "*": first * second}[sign]
    assert is_false(f"Step 1: We get {first} {sign} {second} = {value + off} eggs.") == bool(off)


@given(st.text("0123456789.,()+-*/= x%$\n\N{ARABIC-INDIC DIGIT THREE}", max_size=40))
def test_no_text_hides_a_false_equation_before_it(text):
    assert "false equation" in flaws_in(f"So 2 + 2 = 5.\n{text}", text, text)


def test_a_result_is_unused_if_it_is_neither_repeated_nor_the_answer():
    steps = "First 6 * 35 = 210 books.\nThen 48 / 2 = 24 go.\nSo 210 - {0} = {1} stay."
    assert flaws_in(steps.format(24, 186), "186") == []
    assert flaws_in(steps.format(48, 162), "162") == ["unused result"]


@pytest.mark.parametrize(
    ("operand", "flaws"), [("0.25", []), ("0.75", []), ("1.25", []), ("0.5", ["unused number"])]
)
def test_each_number_of_the_question_must_be_worked_with(operand, flaws):
    result = int(1200 * Fraction(operand))
    solution = f"A quarter is 25%.\nWe get 1200 * {operand} = {result}."
    assert flaws_in(solution, str(result), "Of 1,200 melons, 25% are unripe.") == flaws


@pytest.mark.parametrize(
    ("solution", "flaws"),
    [
        ("It is may 2.\nThe final answer is (B) May 2.", []),
        ("It is May 2.\nThe final answer is (B).", []),
        ("It is May 2.\nThe final answer is B.", []),
        ("It is May 21.\nThe final answer is (B) May 2.", ["option not reached"]),
        ("Not May 2.\nThe final answer is (B) May 1.", ["option misquoted"]),
        ("The final answer is (B) May 21.", ["option not reached", "option misquoted"]),
    ],
)
def test_the_chosen_option_must_be_the_one_worked_out(solution, flaws):
    assert flaws_in(solution, "B", kind="choice", choices=["May 1", "May 2"]) == flaws


def test_other_kinds_of_answer_are_not_checked():
    assert flaws_in("1 + 1 = 3", kind="math") == flaws_in("1 + 1 = 3", "A", kind="choice") == []
