"""Judges say how likely two paused traces are to reach the same answer."""

from asyncio import gather
from collections.abc import Awaitable, Callable, Sequence

from cobeam.reasoning.answers import extract_answer
from cobeam.reasoning.chat_marks import open_section
from cobeam.reasoning.cost import Cost
from cobeam.reasoning.methods.prune.settings import ORACLE, PROBE, PruneSettings
from cobeam.reasoning.models import Comparison, PairJudge, Sampling
from cobeam.reasoning.task import Equivalence, Task
from cobeam.reasoning.traces.source import TraceSource
from cobeam.reasoning.trail import Probe, Trace
from cobeam.reasoning.voting import group_answers

Pairs = Sequence[tuple[int, int]]  # Of trace indices.
Judge = Callable[[Pairs], Awaitable[list[Comparison]]]


async def judge_for(
    task: Task, settings: PruneSettings, source: TraceSource, paused: Sequence[Trace]
) -> Judge:
    if settings.judge == PROBE:
        return await by_answer(await probe(task, settings, paused), task.equivalent)
    if settings.judge == ORACLE:
        wholes = (source.complete(trace.index) for trace in paused)
        return await by_answer(
            [whole.answer if whole else None for whole in wholes], task.equivalent
        )
    assert task.cast.judge
    return _by_text(task.cast.judge, paused)


async def by_answer(answers: Sequence[str | None], equivalent: Equivalence) -> Judge:
    """Make a judge that compares answers. A trace without one agrees with no other."""
    groups = await group_answers(answers, equivalent)
    same, different = Comparison(1.0), Comparison(0.0)

    async def judge(pairs: Pairs) -> list[Comparison]:
        return [
            same if groups[a] is not None and groups[a] == groups[b] else different
            for a, b in pairs
        ]

    return judge


def _by_text(model: PairJudge, paused: Sequence[Trace]) -> Judge:
    return lambda pairs: model.compare([(paused[a].text, paused[b].text) for a, b in pairs])


async def probe(task: Task, settings: PruneSettings, paused: Sequence[Trace]) -> list[str | None]:
    """Find the answer that each trace is heading for. One that has ended need not be asked."""

    async def ask(trace: Trace) -> tuple[Probe, Cost]:
        if task.recording and (recorded := task.recording.traces[trace.index].probes):
            said = recorded.at(trace.tokens)
            cost = Cost(distinct_tokens=settings.probe_tokens, judge_tokens=settings.probe_tokens)
            return Probe(trace.index, said or "", said), cost + Cost(judge_prompts=1)
        model = task.models[0]
        cue = settings.probe_cue or _cue(task, trace.text)
        sampling = Sampling(settings.probe_tokens, stop=("\n",))
        prefix = task.prompt_text + trace.text + cue
        (reply,) = await model.generate(prefix, [sampling])
        if not reply.tokens and await model.count_tokens(prefix) + 1 >= model.context:
            raise ValueError(f"a paused trace leaves no room to probe in {model.name}'s context")
        answer = extract_answer(
            cue + reply.text, task.kind, task.choices, truncated=reply.ending == "length"
        )
        asked = await model.count_tokens(cue) + reply.tokens  # They count as the judge's alone.
        cost = Cost(generated_tokens=-reply.tokens, judge_prompts=1, judge_tokens=asked)
        return Probe(trace.index, cue + reply.text, answer), cost

    answers = {trace.index: trace.answer for trace in paused}
    for found, cost in await gather(*(ask(trace) for trace in paused if trace.stopped)):
        task.trail.extend((found, cost))
        answers[found.index] = found.answer
    return list(answers.values())


def _cue(task: Task, text: str) -> str:
    """Word the question so that it suits the prompt, and close any reasoning before it."""
    section = open_section(task.prompt.reply_opening + text, task.prompt.marks)
    if not (task.prompt.chat or section):
        return ("" if text.endswith("\n") else "\n") + "The final answer is"
    closing = f"\n{section.closing}" if section else ""
    return f"\n\nThat is enough to answer.{closing}\n\nThe final answer is \\boxed{{"
