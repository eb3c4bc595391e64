"""The baselines on scripted models. Each expected choice follows from the definition by hand."""

import asyncio
import math

import pytest

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.methods.sweetspan import cut_span
from cobeam.reasoning.models import Completion, Likelihood
from cobeam.reasoning.rewards import TaggedRewards
from cobeam.reasoning.steps import split_steps
from cobeam.reasoning.task import Roles
from cobeam.reasoning.trail import Candidate, Exchange, Round, Score, Visits
from tests.reasoning.test_cbs import CATS, EIGHT, LEGS, NINE, PLUS, TAILS, TIMES, TWO, search
from tests.reasoning.test_cbs import worked as worked
from tests.support.scripted import PROMPT, QUESTION, ScriptedModel, events, solve

SIX = "Step 3: The final answer is 6."


class Rewards:
    def __init__(self, of_step):
        self.of_step = of_step

    async def rate(self, question, solutions):
        assert question == QUESTION
        return [[self.of_step[step] for step in steps] for steps in solutions]


class Responder:
    """It replies by a rule, to any prompt."""

    def __init__(self, name, rule):
        self.name, self.rule, self.prompts = name, rule, []

    async def generate(self, prefix, samplings):
        self.prompts.append(prefix)
        self.temperature = samplings[0].temperature
        return [Completion(self.rule(prefix), 1, "eos")]


def kept(trail):
    texts = {step.number: step.text for step in events(trail, Candidate)}
    return [[texts[number] for number in each.beam] for each in events(trail, Round)]


def test_beam_goes_by_its_one_models_perplexity(worked):
    """CATS TWO has -(1 + 2)/2, and LEGS TIMES the same; LEGS TIMES EIGHT has -4/3."""
    outcome, trail = solve("beam", worked[:1], beam_width=2, candidates_per_round=4)
    assert kept(trail) == [[CATS, LEGS], [TWO, TIMES], [EIGHT, TWO]]
    assert outcome.answer == "8"


def test_one_generator_can_be_scored_by_all(worked):
    _, trail = search(worked, generators="a")
    assert not worked[1].samplings
    assert [each.quotas for each in events(trail, Round)] == [{"a": 2}] * 3
    assert [step.step_score for step in events(trail, Candidate)[:2]] == pytest.approx([-3, -4])


def test_all_can_generate_for_one_scorer(worked):
    _, trail = search(worked, scorers="b", max_steps=1)
    assert kept(trail) == [[TAILS, LEGS]]
    assert not worked[0].scored


def test_fixed_quotas_ignore_credit(worked):
    worked[1].says |= {LEGS: [PLUS + "Step"], CATS: [TWO], LEGS + TIMES: [NINE]}
    _, trail = search(worked, fixed_quotas=True)
    assert events(trail, Round)[0].credits == {"a": 2, "b": 1}
    assert [each.quotas for each in events(trail, Round)] == [{"a": 1, "b": 1}] * 3


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"scorers": "c"}, "unknown scorer 'c'"), ({"scorers": "a", "generators": "a"}, "b neither")],
)
def test_an_ablation_must_name_the_runs_models(given, cause):
    with pytest.raises(InputError, match=cause):
        find_method("cbs").resolve(given, {}).check_models(["a", "b"])


@pytest.mark.parametrize(("path_reward", "answer"), [("min", "9"), ("last", "2")])
def test_cbs_prm_goes_by_rewards_alone(worked, path_reward, answer):
    """By their worst step, CATS TWO has 0.6 and LEGS TIMES NINE 0.7. By the last: 0.95, 0.8."""
    rewards = {LEGS: 0.9, CATS: 0.6, TAILS: 0.1, TIMES: 0.7, PLUS: 0.2, TWO: 0.95}
    cast = Roles(reward_model=Rewards(rewards | {EIGHT: 0.3, NINE: 0.8}))
    settings = {"beam_width": 2, "candidates_per_round": 4, "path_reward": path_reward}
    outcome, _ = solve("cbs-prm", worked, cast=cast, reward_model="r", **settings)
    assert outcome.answer == answer
    assert not any(model.scored for model in worked)


@pytest.fixture
def three_traces():
    loop = Completion("Step 1: so so so", 5, "length")
    says = {"": [LEGS + TWO, loop, LEGS + TIMES + EIGHT]}
    return [ScriptedModel("a", says, {LEGS + TWO: 2, loop.text: 1.1, LEGS + TIMES + EIGHT: 3})]


def test_best_of_n_takes_the_finished_trace_with_the_lowest_perplexity(three_traces):
    outcome, trail = solve("best-of-n", three_traces, traces=3)
    assert [each.score for each in events(trail, Score)] == pytest.approx([-2, -1.1, -3])
    assert outcome.answer == "2"


def test_best_of_n_takes_the_trace_whose_worst_step_is_best(three_traces):
    rewards = Rewards({LEGS: 0.9, TWO: 0.2, TIMES: 0.5, EIGHT: 0.8, "Step 1: so so so": 0.1})
    cast = Roles(reward_model=rewards)
    outcome, trail = solve("best-of-n", three_traces, traces=3, cast=cast, reward_model="r")
    assert [each.score for each in events(trail, Score)] == [0.2, 0.1, 0.5]
    assert outcome.answer == "8"


@pytest.mark.parametrize(("reply", "step"), [("Candidate 2", CATS), ("Both!", LEGS), ("3", LEGS)])
def test_panel_takes_the_step_that_its_critic_names_or_else_the_first(reply, step):
    writer = ScriptedModel("a", {"": [LEGS + "Step", CATS + "Step"], LEGS: [TWO], CATS: [TWO]})
    critic = Responder("c", lambda prompt: reply if prompt.endswith("Best:\n") else prompt[-19:-11])
    outcome, trail = solve("panel", [writer], cast=Roles(critic=critic))
    assert outcome.output == step + TWO
    assert len(writer.samplings) == 10
    assert len(critic.prompts) == 3  # Duplicates are merged, and a lone candidate needs no critic.
    listing = (
        "Candidate 1: Step 1: A cat has 4 legs.\nCritique: 4 legs.\n"
        "Candidate 2: Step 1: There are 2 cats.\nCritique: 2 cats."
    )
    assert f"{QUESTION}\nSteps so far:\n(none yet)\n{listing}\nBest:\n" in critic.prompts[-1]
    assert events(trail, Exchange)[-1] == Exchange(1, "choice", "c", listing, reply)


def test_in_moa_each_layer_reads_only_the_one_before():
    def agent(name):
        model = Responder(name, lambda _: f"{name} says: the answer is {len(model.prompts)}.")
        return model

    a, b = agent("a"), agent("b")
    outcome, trail = solve("moa", [a, b])
    assert a.prompts[0] == b.prompts[0] == PROMPT.render(QUESTION)
    listing = "Attempt 1:\na says: the answer is {0}.\nAttempt 2:\nb says: the answer is {0}.\n"
    assert a.prompts[1] == b.prompts[1]
    assert listing.format(1) in a.prompts[1]
    assert listing.format(2) in a.prompts[2]
    assert "is 1" not in a.prompts[2]
    assert (outcome.answer, a.temperature, len(b.prompts)) == ("3", 0.7, 2)
    assert [each.role for each in events(trail, Exchange)] == ["proposer"] * 4 + ["aggregator"]


@pytest.mark.parametrize(("ratio", "answer"), [(10, "8"), (1000, "6")])
def test_sweetspan_drops_a_disputed_spans_highest_and_lowest_score(ratio, answer):
    """The first span has 2, 3 and 100: a mean of 35, but 3 once trimmed. The second has 4."""
    first, second = "Two cats have eight", "Two cats have six"
    endings = {first: [" so the answer is 8."], second: [" so the answer is 6."]}
    endings |= {first + " so the answer is": [" 8."], second + " so the answer is": [" 6."]}
    models = [
        ScriptedModel(name, {"": [Completion(f"{span} le", 5, "halt")]} | endings, scores)
        for name, span, scores in [
            ("a", first, {first: 2, second: 4}),
            ("b", second, {first: 3, second: 4}),
            ("c", second, {first: 100, second: 4}),
        ]
    ]
    outcome, trail = solve("sweetspan", models, outlier_ratio=ratio)
    assert (outcome.answer, outcome.truncated, len(events(trail, Round))) == (answer, False, 3)


@pytest.mark.parametrize(
    ("sample", "span", "finished"),
    [
        (" a b\nc d e", " a b\nc d", False),
        (" answer is 8.\nQuestion: A", " answer is 8.", True),
        ("\nQuestion:", "", True),
    ],
)
def test_a_span_is_whole_words_of_the_solution(sample, span, finished):
    found = cut_span(Completion(sample, 5, "halt"), 4, PROMPT, "The final")
    assert (found.text, found.finished) == (span, finished)


def test_le_mcts_descends_by_uct_and_backs_up_the_best_child():
    """Two expansions a node, and C = 0.5. In brackets, a node's value and visits.

    1, 2: LEGS (0.8, 1) and CATS (0.6, 1).
    3: LEGS, by value, gains TIMES (0.2). It becomes ((0.8 + 0.2)/2 = 0.5, 2).
    4: LEGS has 0.5 + 0.5 sqrt(ln 4 / 2) = 0.92, CATS 0.6 + 0.5 sqrt(ln 4) = 1.19. CATS gains TWO
       (0.1), and becomes (0.35, 2).
    5: LEGS gains PLUS (0.9), and becomes ((2 * 0.5 + 0.9)/3 = 0.633, 3).
    6: LEGS has 1.02 against 0.82, and is full. PLUS has 1.42 against 0.72, and gains SIX (0.7).
       PLUS becomes (0.8, 2), and LEGS ((3 * 0.633 + 0.8)/4 = 0.675, 4).
    """
    says = {"": [LEGS + "Step", CATS + "Step"], LEGS: [TIMES + "Step", PLUS + "Step"]}
    model = ScriptedModel("a", says | {CATS: [TWO], LEGS + PLUS: [SIX]})
    rewards = Rewards({LEGS: 0.8, CATS: 0.6, TIMES: 0.2, TWO: 0.1, PLUS: 0.9, SIX: 0.7})
    settings = {"iterations": 6, "expansions": 2, "exploration": 0.5, "reward_model": "r"}
    outcome, trail = solve("le-mcts", [model], cast=Roles(reward_model=rewards), **settings)
    assert [step.text for step in events(trail, Candidate)] == [LEGS, CATS, TIMES, TWO, PLUS, SIX]
    visited = sorted(events(trail, Visits), key=lambda each: each.number)
    assert [each.visits for each in visited] == [4, 2, 1, 1, 2, 1]
    assert [each.value for each in visited] == pytest.approx([0.675, 0.35, 0.2, 0.1, 0.8, 0.7])
    assert outcome.output == LEGS + PLUS + SIX


def test_each_le_mcts_expansion_asks_one_model_at_random():
    models = [ScriptedModel(name, {"": [TWO]}) for name in "ab"]
    cast = Roles(reward_model=Rewards({TWO: 0.5}))
    _, trail = solve("le-mcts", models, cast=cast, reward_model="r", expansions=200)
    assert sum(len(model.samplings) for model in models) == 200
    assert 70 < len(models[0].samplings) < 130
    assert len(events(trail, Candidate)) == 1


def test_llm_blender_fuses_the_top_three_best_first():
    class Fuser:
        name = "f"

        async def fuse(self, request, max_tokens):
            self.request = request
            return Completion("The answer is 8.", 4, "eos")

    cast = Roles(ranker=Rewards({"A": 0.1, "B": 0.9, "C": -2, "D": 0.5}), fuser=Fuser())
    models = [ScriptedModel(name, {"": [name.upper()]}) for name in "abcd"]
    assert solve("llm-blender", models, cast=cast)[0].answer == "8"
    assert cast.fuser.request == (
        f"Instruction: </s>Input: {QUESTION}</s>Candidate 0: <extra_id_0>:B</s>"
        "Candidate 1: <extra_id_1>:D</s>Candidate 2: <extra_id_2>:A</s>"
        "Summarize candidates into a better one for the given instruction:"
    )


def test_a_tagged_reward_is_read_once_at_each_steps_tag():
    class Scorer:
        def __init__(self):
            self.read = []

        async def score(self, prefix, labels):
            self.read.append(prefix)
            odds = {" +": 0.3, " -": 0.1}
            return [None if "long" in prefix else Likelihood(1, math.log(odds[x])) for x in labels]

    rewards = TaggedRewards(scorer := Scorer(), "{question} ", "{step} ки\n")
    found = asyncio.run(rewards.rate("Q {step}?", [["a\n", "b"], ["a\n", "long"]]))
    assert found == [pytest.approx([0.75, 0.75]), []]
    assert scorer.read == ["Q {step}? a ки", "Q {step}? a ки\nb ки", "Q {step}? a ки\nlong ки"]


def test_a_solution_splits_at_its_steps_or_else_its_paragraphs():
    assert split_steps("Step 1: $$\n\nx$$\nStep 2: b") == ["Step 1: $$\n\nx$$\n", "Step 2: b"]
    assert split_steps("a\nb\n\nc\n\n") == ["a\nb", "c"]
