"""What a model's own tokenizer and template say of its reasoning and its turns."""

import asyncio
from contextlib import closing
from pathlib import Path

import pytest

from cobeam.reasoning import chat_marks
from cobeam.reasoning.chat_marks import ThinkingMarks, end_of_turn, own_thinking_marks
from cobeam.reasoning.methods.prune.judges import _cue
from cobeam.reasoning.models import Sampling
from cobeam.reasoning.prompts import Prompt
from cobeam.reasoning.task import Task
from cobeam.storage.database import Database
from cobeam.storage.runs import find_run, load_run
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.loaded_model import LoadedModel
from tests.support import tiny
from tests.support.tiny_specialists import words_with
from tests.worker.engine.test_engine import PREAMBLE, lend

OWN_MARKS = (
    "{% for m in messages %}{{ m.role }}: "
    "{% if m.reasoning_content %}<muse>\n{{ m.reasoning_content }}\n</muse>{% endif %}"
    "{{ m.content }}<done>\n{% endfor %}{% if add_generation_prompt %}assistant: <muse>{% endif %}"
)
HARMONY = (
    "<|start|>user<|message|>Why?<|end|><|start|>assistant<|channel|>analysis<|message|>"
    "SampleThought<|end|><|start|>assistant<|channel|>final<|message|>SampleReply"
)


@pytest.mark.parametrize("marks", chat_marks.KNOWN_MARKS, ids=lambda marks: marks.opening)
def test_a_probe_closes_the_reasoning_that_its_trace_opened(marks):
    task = Task("p", "Q?", Prompt("{question}\n", chat=True), (), None, 0)
    trace = f"{marks.opening}The answer is 4. Or"
    assert task.answer_in(trace, False) is None
    assert marks.closing in _cue(task, trace)
    assert task.answer_in(trace + _cue(task, trace) + "6}", False) == "6"


def test_an_import_knows_which_traces_never_finished_reasoning(cobeam):
    Path("t.jsonl").write_text(
        '{"question": "Q?", "answer": 4, "traces": ["[THINK]4", "[THINK]5[/THINK]4"]}'
    )
    cobeam("traces", "import", "t.jsonl", "--name=it")
    found = cobeam.sql("SELECT finished, answer FROM v_traces ORDER BY trace_index")
    assert found == [{"finished": 0, "answer": None}, {"finished": 1, "answer": "4"}]


def test_marks_are_learnt_from_the_template_and_kept_with_the_run(cobeam, problems):
    folder = tiny.save("musing", "qwen3")
    Path(folder, "chat_template.jinja").write_text(OWN_MARKS)
    settings = ("chat=true", "traces=2", "max_tokens=12", "pause_tokens=4")
    command = ["run", problems, "--method=prune", "--model=musing", "--limit=1", "--name=it"]
    cobeam(*command, *(f"--set={setting}" for setting in settings))
    assert all("</muse>" in trace["probe_text"] for trace in cobeam.sql("SELECT * FROM v_traces"))
    with closing(Database("sqlite:///cobeam.db")) as database, database.read() as connection:
        prompt = load_run(connection, find_run(connection, "it")).prompt("number")
    for text, answer in {"The answer is 4.": None, "The answer is 4.</muse>6": "6"}.items():
        assert prompt.answer_in(text, "number", (), truncated=False) == answer


def test_a_response_template_says_more_than_a_chat_template():
    fields = {"reasoning_content": {"open": "<<why\n", "close": "why>>"}}
    found = own_thinking_marks("<a>SampleThought</a>SampleReply", {"fields": fields})
    assert found == ThinkingMarks("<<why", "why>>")


def test_harmony_needs_no_marks_of_its_own_and_its_reasoning_ends_no_turn():
    assert own_thinking_marks(HARMONY + "<|return|>") is None
    assert end_of_turn(HARMONY + "<|return|>") == "<|return|>"
    assert end_of_turn(HARMONY + "<|end|>") is None


@pytest.mark.parametrize(("template", "ending"), [(OWN_MARKS, "eos"), (None, "length")])
def test_a_model_stops_at_the_end_of_turn_that_only_its_template_has(template, ending):
    words = words_with("<done>", chat_template=template)
    model, _ = tiny.build("llama", vocab_size=len(words))
    model.lm_head.register_forward_hook(lambda *call: call[2].index_fill(-1, done, 99))
    done = model.lm_head.weight.new_tensor([len(words) - 1]).long()
    with (
        closing(Engine([LoadedModel("m", model, words, 1024)], 2**24)) as engine,
        lend(engine, "") as m,
    ):
        (sample,) = asyncio.run(m.generate(PREAMBLE, [Sampling(3)]))
    assert sample.ending == ending


def test_a_server_is_told_the_end_of_turn(cobeam, server, problems):
    def reply(path, body):
        if path == "/tokenize" and len(body.get("messages", ())) == 2:
            return {"tokens": [*map(ord, "User: Why?\nSampleReply<done>")]}
        return {"tokens": [7]} if body and body.get("prompt") == "<done>" else usual(path, body)

    usual, server.reply = server.reply, reply
    cobeam("run", problems, "--method=greedy", server.models[0], "--limit=1")
    assert [request["stop_token_ids"] for request in server.completions()] == [[7]]
