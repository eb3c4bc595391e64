import pytest

from cobeam.reasoning.methods.adaptive_consistency import lead_probability
from cobeam.reasoning.methods.deepconf import trace_score
from cobeam.reasoning.trail import Trace, Vote
from tests.support.scripted import events, recorded, replay


def saying(answers):
    return recorded(*(f"The answer is {answer}." for answer in answers))


def test_the_lead_probability_is_the_beta_tail():
    assert lead_probability(4, 0) == pytest.approx(1 - 0.5**5)
    assert lead_probability(6, 1) == pytest.approx(1 - 9 / 256)


@pytest.mark.parametrize(
    ("answers", "drawn"), [("8" * 10, 4), ("8868888888", 7), ("x8x8888888", 6), ("86" * 5, 10)]
)
def test_adaptive_consistency_stops_at_the_first_safe_lead(answers, drawn):
    outcome, trail = replay("adaptive-consistency", saying(answers))
    assert (outcome.answer, len(events(trail, Trace))) == ("8", drawn)


@pytest.mark.parametrize(
    ("answers", "answer", "drawn"),
    [("888666", "8", 3), ("668866888666", "8", 9), ("66886x88", "8", 8), ("xxx888", "8", 6)],
)
def test_esc_answers_from_the_first_unanimous_window_or_else_from_all(answers, answer, drawn):
    outcome, trail = replay("esc", saying(answers), window=3)
    assert (outcome.answer, len(events(trail, Trace))) == (answer, drawn)


def test_a_traces_score_is_its_lowest_window_or_its_mean():
    assert trace_score([5, 1, 2, 9], 2) == 1.5
    assert trace_score([5, 1, 2, 8], 9) == 4


def test_deepconf_stops_traces_below_the_warm_ups_threshold_and_weighs_the_rest():
    """The warm-up scores 1, 3 and 9, so keeping half sets the threshold at 3."""
    texts = [f"and so it is {answer}." for answer in "668666"]
    confidences = [[1] * 5, [3] * 5, [9] * 5, [9, 2, 2, 9, 9], [4] * 5, [9, 9, 9, 2, 2]]
    outcome, trail = replay(
        "deepconf", recorded(*texts, confidences=confidences), keep=0.5, window_tokens=2
    )
    assert [trace.tokens for trace in events(trail, Trace)] == [5, 5, 5, 3, 5, 5]
    assert [(v.index, v.weight) for v in events(trail, Vote)] == [(1, 3), (2, 9), (4, 4)]
    assert outcome.answer == "8"
