"""Pruning on recorded traces and scripted judges."""

import math
from random import Random

import pytest

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.halts import WordLimit
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.models import Comparison
from cobeam.reasoning.traces.recorded import halting_length
from cobeam.reasoning.trail import Assignment, Judgement, Trace, Vote
from tests.support.scripted import events, recorded, replay, total_cost

OPENING = "first we count the legs of one cat and then we double it"


def ending_in(answer, opening=OPENING):
    return f"{opening} so the answer is {answer}."


def noise(seed):
    random = Random(seed)
    return " ".join("".join(random.choices("abcdefghijklmnop", k=7)) for _ in range(12))


def prune(texts, **settings):
    return replay("prune", recorded(*texts), **{"judge": "oracle", "pause_tokens": 12} | settings)


def clusters(trail):
    return [assignment.cluster for assignment in events(trail, Assignment)]


class ScriptedJudge:
    def __init__(self, probability):
        self.probability, self.calls = probability, []

    async def compare(self, pairs):
        self.calls.append(pairs)
        return [Comparison(self.probability(*pair), tokens=5) for pair in pairs]


@pytest.mark.parametrize(
    ("gate", "prompts"), [("none", 95), ("fixed", 39), ("sketch", 39), ("random", 39)]
)
def test_fifteen_agreeing_traces_cost_the_papers_number_of_prompts(gate, prompts):
    outcome, trail = prune([ending_in(8)] * 15, gate=gate)
    assert total_cost(trail).judge_prompts == len(events(trail, Judgement)) == prompts
    assert (outcome.answer, set(clusters(trail))) == ("8", {0})


def test_only_chosen_traces_of_the_largest_cluster_go_past_the_pause():
    answers = [6, 8, 8, 6, 8, 8, 9]
    outcome, trail = prune(map(ending_in, answers), finish_traces=2, gate="none")
    assert clusters(trail) == [0, 1, 1, 0, 1, 1, 2]
    voters = [vote.index for vote in events(trail, Vote)]
    assert [answers[index] for index in voters] == [8, 8]
    for trace in events(trail, Trace):
        assert (trace.tokens, trace.stopped) == (
            (18, False) if trace.index in voters else (12, True)
        )
    assert (outcome.answer, total_cost(trail).unpruned_tokens) == ("8", 7 * 18)


def test_if_no_two_traces_agree_a_sample_of_all_is_finished():
    _, trail = prune(map(ending_in, range(9)), fallback_traces=4, gate="none")
    assert len(events(trail, Vote)) == 4


def test_traces_that_end_before_the_pause_all_vote():
    outcome, trail = prune(["It is 8."] * 5 + [ending_in(8)] * 3, finish_traces=1, gate="none")
    assert (outcome.answer, len(events(trail, Vote))) == ("8", 6)


def test_without_a_matching_band_the_gate_falls_back_to_the_full_budget():
    _, trail = prune([ending_in(8, noise(n)) for n in range(15)], bands=1)
    assert [each.fell_back for each in events(trail, Assignment)] == [None] + [True] * 14
    assert total_cost(trail).judge_prompts == 95


def test_when_no_candidate_passes_a_cluster_opens_without_a_rescan():
    texts = [ending_in(6, noise(0)), ending_in(8, noise(1)), ending_in(8, noise(0))]
    _, trail = prune(texts, bands=1)
    assert events(trail, Assignment)[2].candidates == (0,)
    assert clusters(trail) == [0, 1, 2]


def test_only_the_first_members_of_a_cluster_are_indexed():
    texts = [ending_in(8, noise(n)) for n in (0, 1, 2, 2, 1)]
    _, trail = prune(texts, bands=1, representatives=2)
    assert [each.fell_back for each in events(trail, Assignment)][3:] == [True, False]


def test_the_random_control_draws_as_many_clusters_as_the_sketch_matches():
    texts = [ending_in(n, noise(n)) for n in range(6)] + [ending_in(0, noise(0))]
    drawn = {
        events(prune(texts, bands=1, gate="random", seed=seed)[1], Assignment)[6].candidates
        for seed in range(40)
    }
    assert drawn == {(cluster,) for cluster in range(6)}


def test_a_similarity_equal_to_the_threshold_does_not_join_and_a_tie_goes_to_the_older():
    agree = {("b", "a"), ("c", "a"), ("d", "a"), ("d", "b"), ("d", "c")}
    judge = ScriptedJudge(lambda first, second: float((first[0], second[0]) in agree))
    _, trail = prune(
        [ending_in(8, c * 3) for c in "abcd"], judge="j", gate="none", pair_judge=judge
    )
    assert clusters(trail) == [0, 0, 1, 0]
    assert [len(call) for call in judge.calls] == [1, 2, 3]
    assert total_cost(trail).judge_tokens == 30


def test_at_the_cap_a_trace_joins_the_best_cluster_and_is_flagged():
    _, trail = prune(map(ending_in, range(3)), max_clusters=2, gate="none")
    assert [(a.cluster, a.at_cap) for a in events(trail, Assignment)][1:] == [(1, False), (0, True)]


@pytest.mark.parametrize(
    ("suffix", "signatures", "stopped"), [("paused", 1, 6), ("finished", 8, 0)]
)
def test_only_the_finished_suffix_looks_past_the_pause_and_the_judge_never_does(
    suffix, signatures, stopped
):
    judge = ScriptedJudge(lambda *_: 1.0)
    texts = [ending_in(8, f"{OPENING} {noise(n)}") for n in range(8)]
    _, trail = prune(texts, judge="j", pair_judge=judge, suffix=suffix)
    assert len({assignment.signature for assignment in events(trail, Assignment)}) == signatures
    assert sum(trace.stopped for trace in events(trail, Trace)) == stopped
    assert {len(text.split()) for call in judge.calls for pair in call for text in pair} == {12}


def test_a_judge_that_gives_no_probability_is_an_error():
    with pytest.raises(ValueError, match="nan as a probability"):
        prune([ending_in(8)] * 2, judge="j", pair_judge=ScriptedJudge(lambda *_: math.nan))


def test_a_pause_by_words_counts_whole_reasoning_words_across_tokens():
    recording = recorded("Wait, waiter! Thus we wait. It is 8.")
    limit = WordLimit(("wait", "thus"), 3)
    assert halting_length(recording.traces[0], limit, recording) == 5
    watch = limit.watcher()
    assert [watch(token, 0) for token in ("Wa", "it", " a", "wait", " thus", " wait")][-2:] == [
        0,
        1,
    ]


@pytest.mark.parametrize(("traces", "finished", "fallback"), [(15, 4, 5), (512, 48, 64)])
def test_the_budgets_scale_with_the_traces_up_to_the_papers(traces, finished, fallback):
    settings = find_method("prune").resolve({"traces": traces}, {})
    assert (settings.finish_traces, settings.fallback_traces) == (finished, fallback)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"bands": 5}, "must divide 64"),
        ({"gate": "sketch"}, "needs a pairwise judge"),
        ({"traces": "many"}, "setting traces=many"),
    ],
)
def test_settings_that_do_not_fit_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        find_method("prune").resolve(given, {})
