"""Steps that chat models write: where they end, and what other models get to read of them."""

import asyncio

import pytest

from cobeam.reasoning.chat_marks import ThinkingMarks
from cobeam.reasoning.methods import find_method
from cobeam.reasoning.models import Completion, Likelihood
from cobeam.reasoning.prompts import Prompt, load_template
from cobeam.reasoning.search.boundaries import Boundary
from cobeam.reasoning.steps import Passage
from cobeam.reasoning.task import Task
from cobeam.reasoning.trail import Candidate, Exchange
from tests.support.scripted import equivalent, events


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("step", "Step 1: a\n\n|Step"),
        ("step", "Let us see.\n\n**Step 1:** a\n|**Step 2:** b"),
        ("step", "### Step 1\nAs in Step 0, a.\n\n|### Step 2"),
        ("step", "Step 1: a. |Step 2: b"),
        ("step", "Step 1: a\nSteps help.\n|2. **Step 2**"),
        ("step", "Step 1:\n```\nStep 2\n```\n|Step 2"),
        ("step", "Step 1:\n\\[\nStep 2\n\\]\n|Step 2"),
        ("paragraph", "It costs $5.\n\n|Or $6."),
        ("paragraph", "<think>\n\n## Plan\n\nWe get:\n\n$$a\n\nb$$\n \n|So"),
        ("paragraph", "Run\n```py\na\n\nb\n```\n\n|Next"),
        ("paragraph", "\\begin{align*}a\\\\[2pt]\n\nb\\end{align*} holds.\n\n|Next"),
    ],
)
def test_a_step_ends_at_the_bar_and_no_sooner(kind, text):
    step, boundary = text.partition("|")[0], Boundary(kind, "")
    assert boundary.cut(Passage(text.replace("|", ""), finished=True)) == Passage(step, False)
    assert not boundary.is_in(step.rstrip())


def test_a_formula_that_an_earlier_step_left_open_is_not_cut():
    assert not Boundary("paragraph", "So $$a").is_in(" + b\n\nc")
    assert Boundary("step", "Step 1: a, and").is_in(" b\nStep")


@pytest.mark.parametrize("text", ["One.\n|$$a\nb", "It is so.| Then $x = 1 +", "```\na\nb|"])
def test_a_step_that_meets_its_limit_goes_back_to_where_it_is_whole(text):
    cut = Boundary("step", "").cut(Passage(text.replace("|", ""), False, cut_short=True))
    assert cut.text == text.partition("|")[0]


class Chatter:
    """It goes on with one text, up to its first stop."""

    def __init__(self, name, text, perplexity=2.0):
        self.name, self._text, self._perplexity, self.read = name, text, perplexity, []

    async def generate(self, prefix, samplings):
        self.read.append(prefix)
        return [self._write(sampling) for sampling in samplings]

    def _write(self, sampling):
        for end in range(len(self._text)) if sampling.has_ended else ():
            if sampling.has_ended(self._text[:end]):
                return Completion(self._text[:end], end, "stop")
        return Completion(self._text, len(self._text), "eos")

    async def score(self, prefix, texts):
        self.read += [prefix + text for text in texts]
        return [Likelihood(len(text), -1.0) for text in texts]

    async def special_spellings(self, text):
        return [f"<{self.name}-end>"]

    def retain(self, *_):
        pass


def solve(name, models, prompts, **settings):
    method = find_method(name)
    task = Task("p", "Q?", prompts["a"], models, equivalent, 0, prompts=prompts)
    task.templates.update(synthesis_prompt=load_template("synthesis", ()))
    return asyncio.run(method.solve(task, method.resolve(settings, {}))), task.trail


THINKING = {
    "a": Prompt("{question}<think>\n", chat=True),
    "b": Prompt("{question}", chat=True, marks=ThinkingMarks("<mull>", "</mull>")),
}


def test_no_mark_of_one_model_reaches_another():
    models = [
        Chatter("a", "Surely 7?\n</think>\n\nFirst.\n\nIt is \\boxed{8}.<b-end>More"),
        Chatter("b", "<mull>\nHm.</mull>Nine.\n\nNo.<|im_end|>More"),
    ]
    sizes = {"beam_width": 1, "candidates_per_round": 2, "step_boundary": "paragraph"}
    outcome, trail = solve("cbs", models, THINKING, **sizes)
    assert [(step.text, step.finished) for step in events(trail, Candidate)] == [
        ("Surely 7?\n\nFirst.\n\nIt is \\boxed{8}.", True),
        ("Hm.\n\nNine.\n\nNo.", True),
    ]
    assert (outcome.answer, outcome.truncated) == ("8", False)


def test_models_read_each_others_replies_without_the_thinking():
    models = [
        Chatter("a", "Secret 7.</think>It is 8."),
        Chatter("b", "<mull>Secret</mull>It is 9."),
    ]
    outcome, trail = solve("moa", models, THINKING)
    request = events(trail, Exchange)[-1].request
    assert "Attempt 1:\nIt is 8.\nAttempt 2:\nIt is 9.\n" in request
    assert [model.read[1] for model in models] == [f"{request}<think>\n", request]
    assert outcome.answer == "8"


def test_an_aggregator_that_never_ends_its_thinking_has_no_answer():
    models = [Chatter("a", "The final answer is 7."), Chatter("b", "It is 9.")]
    assert solve("moa", models, THINKING)[0].answer is None
