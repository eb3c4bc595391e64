"""Models in their own chat templates, alone and together."""

import json
from pathlib import Path

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from cobeam.reasoning.methods import METHODS
from tests.support import tiny

TURNS = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>\n{% endfor %}"
REPLY = "{% if add_generation_prompt %}<s>assistant:\n{% endif %}"
TEMPLATES = {
    "plain": TURNS + REPLY,
    # As Gemma's, it has no system role. As Qwen3's, it thinks unless it is told not to.
    "thinker": "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no') }}"
    "{% endif %}[{{ m.role }}{{ tone }}] {{ m.content }}\n{% endfor %}[assistant]\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}",
    "always": TURNS + REPLY + "<think>\n",
}
PROMPTS = "SELECT model, prompt FROM v_prompts WHERE problem_id = '0'"
SEARCH = ["--method=cbs", "--set=beam_width=2", "--set=candidates_per_round=8", "--set=max_steps=3"]


@pytest.fixture(scope="module")
def chatting(tmp_path_factory):
    folders = {}
    for (name, template), build in zip(
        TEMPLATES.items(),
        [("llama", "pieces"), ("qwen3", "bytes"), ("llama", "bytes")],
        strict=True,
    ):
        folders[name] = tiny.save(tmp_path_factory.mktemp(name), *build)
        Path(folders[name], "chat_template.jinja").write_text(template)
    return folders


@pytest.fixture
def both(chatting, problems):
    models = f"--model={chatting['plain']}", f"--model={chatting['thinker']}"
    return [problems, *models, "--dtype=float32", "--set=chat=true"]


def prompts(cobeam, chatting):
    found = {row["model"]: row["prompt"] for row in cobeam.sql(PROMPTS)}
    return {name: found[folder] for name, folder in chatting.items() if folder in found}


@pytest.mark.parametrize("settings", ["thinking=false", "thinking=default", "2.chat=false"])
def test_each_perplexity_is_that_after_the_models_own_prompt(cobeam, both, settings):
    call = *SEARCH, "--set=max_step_tokens=12", "--limit=3", f"--set={settings}", "--name=it"
    (summary,) = cobeam.rows("run", *both, *call)
    steps = {row["candidate_id"]: row for row in cobeam.sql("SELECT * FROM v_candidates")}
    rows = cobeam.sql(
        "SELECT * FROM v_candidates JOIN v_perplexities USING (candidate_id)"
        " JOIN v_prompts USING (run, problem_id, model)"
    )
    assert len(rows) == 2 * len(steps) > 60
    for name in {row["model"] for row in rows}:
        model, words = (
            kind.from_pretrained(name) for kind in (AutoModelForCausalLM, AutoTokenizer)
        )
        for row in (row for row in rows if row["model"] == name):
            before, step = "", row
            while step := steps.get(step["parent_id"]):
                before = step["text"] + before
            expected = tiny.plain_perplexity(
                model,
                words,
                row["prompt"] + before,
                row["text"],
                add_special_tokens=not row["chat"],
            )
            assert (row["tokens"], row["perplexity"]) == pytest.approx(expected, rel=1e-3)
    assert not any("<s>" in step["text"] or "</s>" in step["text"] for step in steps.values())
    # Beyond the distinct tokens, each model's preamble is computed once.
    preambles = sum(
        len(words.encode(r["prompt"].partition("What is 0")[0])) for r in cobeam.sql(PROMPTS)
    )
    assert summary["computed_tokens"] < 1.15 * (summary["distinct_tokens"] + preambles)
    cobeam("verify", "it")


def test_a_search_asks_for_steps_or_opens_the_thinking(cobeam, both, chatting):
    cobeam("submit", *both, *SEARCH, "--set=thinking=false", "--set=system=Be {question}.")
    found = prompts(cobeam, chatting)
    assert found["plain"].startswith("<s>system: Be {question}.</s>\n<s>user: What is 0 + 0?\n")
    assert found["thinker"].startswith("[user] Be {question}.\n\nWhat is 0 + 0?\n")
    assert found["thinker"].endswith('"Step 2:" and so on.\n[assistant]\n<think>\n\n</think>\n\n')

    cobeam("submit", *both, *SEARCH, "--db=sqlite:///thinking.db")
    (row,) = cobeam.rows("sql", f"{PROMPTS} AND prompt LIKE '[%'", "--db=sqlite:///thinking.db")
    assert row["prompt"].endswith("\\boxed{}.\n[assistant]\n<think>\n")
    (run,) = cobeam.rows("sql", "SELECT settings FROM v_runs", "--db=sqlite:///thinking.db")
    assert json.loads(run["settings"])["step_boundary"] == "paragraph"


def test_each_model_can_be_set_alone(cobeam, both, chatting):
    Path("system.txt").write_text("From a file.\n", encoding="utf-8-sig")
    own = [
        "1.chat=false",
        '2.template_args={"tone": "!"}',
        "3.thinking=false",
        "3.system=system.txt",
    ]
    third = f"--model={chatting['always']}"
    cobeam("submit", *both, third, "--method=auto", *(f"--set={each}" for each in own))
    found = prompts(cobeam, chatting)
    assert found["plain"].endswith("Question: What is 0 + 0?\nAnswer:\n")
    assert found["thinker"].startswith("[user!] What is")
    assert found["thinker"].endswith("[assistant]\n")
    assert found["always"].startswith("<s>system: From a file.</s>")
    assert found["always"].endswith("<think>\n\n</think>\n\n")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("3.chat=false", "there is no model 3 to set"),
        ("0.chat=false", "there is no model 0 to set"),
        ("2.beam_width=2", "beam_width cannot be set for one model"),
        ("2.thinking=maybe", "setting 2.thinking=maybe"),
        ("2.chat=false 2.system=Hi", "2.system is for a chat"),
        ("chat=false system=Hi", "system is for a chat; add --set chat=true"),
        ("system=gone.txt", "cannot read prompt gone.txt"),
        ("template_args={tone}", "must be a JSON object"),
        ("template_args=[1]", "valid dictionary"),
        ('template_args={"tokenize":true}', "tokenize is no variable"),
        ("1.revision=main", "revision is for the Hugging Face Hub and for servers"),
    ],
)
def test_a_wrong_setting_is_named(cobeam, both, settings, cause):
    assert cause in cobeam.error(
        "submit", *both, *SEARCH, *(f"--set={s}" for s in settings.split())
    )


def test_the_same_name_needs_the_same_prompts(cobeam, both):
    call = "submit", *both, *SEARCH, "--name=it", "--set=system=system.txt"
    Path("system.txt").write_text("One.")
    cobeam(*call)
    cobeam(*call)
    assert "differs in per_model" in cobeam.error(*call, "--set=2.temperature=1")
    Path("system.txt").write_text("Two.")
    assert "differs in prompt" in cobeam.error(*call)


@pytest.mark.parametrize(
    "name", [m for m in METHODS if m not in ("cbs-prm", "le-mcts", "llm-blender")]
)
def test_every_method_chats(cobeam, both, chatting, name):
    method, (dataset, first, second, *rest) = METHODS[name], both
    sizes = {
        "max_tokens": 24,
        "traces": 4,
        "max_steps": 2,
        "candidates_per_round": 4,
        "pause_tokens": 5,
    }
    small = (f"--set={k}={v}" for k, v in sizes.items() if k in method.settings.model_fields)
    models = [first, second] if method.ensemble else [second]
    cobeam("run", dataset, *models, *rest, *small, f"--method={name}", "--limit=1", "--name=it")
    assert prompts(cobeam, chatting)["thinker"].startswith("[user] What is 0 + 0?")
    assert not cobeam.sql("SELECT * FROM v_events")
    cobeam("verify", "it")


def test_only_methods_of_whole_traces_chat_by_default(cobeam, server):
    Path("aime.jsonl").write_text(json.dumps({"id": 1, "problem": "Find x.", "answer": "7"}))
    for method in ("greedy", "cbs", "moa"):
        call = "aime2024", "--from=aime.jsonl", f"--method={method}", f"--name={method}"
        cobeam("submit", *call, server.models[0])
    found = cobeam.sql("SELECT run, chat FROM v_prompts ORDER BY run")
    assert [(row["run"], row["chat"]) for row in found] == [("cbs", 0), ("greedy", 1), ("moa", 0)]


def test_a_question_keeps_its_turns(cobeam, both, chatting, server, database_url, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", database_url)
    said = [
        ("system", "Be é."),
        ("user", "Is {question} </s>?"),
        ("assistant", "No."),
        ("user", "2?"),
    ]
    messages = [{"role": role, "content": text} for role, text in said]
    rows = [{"prompt": messages, "answer": 1}, {"prompt": messages[-1:], "answer": 1}]
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("bare.txt").write_text("{question}")
    models = *both[1:], f"--model={server.endpoints[0]}", "--set=2.chat=false"
    call = "--method=auto", "--set=prompt=bare.txt", "--set=max_tokens=4", "--name=it"
    cobeam("run", "chats.jsonl", *models, *call)

    found, spelt = (
        prompts(cobeam, chatting),
        "System: Be é.\nUser: Is {question} </s>?\nAssistant: No.\nUser: 2?",
    )
    words = AutoTokenizer.from_pretrained(chatting["plain"])
    assert found["plain"] == words.apply_chat_template(
        messages, tokenize=False, add_generation_prompt=True
    )
    assert found["thinker"] == f"{spelt}\n"
    assert {json.dumps(body["messages"]) for body in server.chats()} == {
        json.dumps(r["prompt"]) for r in rows
    }
    first, second = cobeam.rows("export", "it")
    assert (first["question"], first["prompt"]) == (spelt, found["plain"])
    assert second["prompt"] == "<s>user: 2?</s>\n<s>assistant:\n"


def test_a_model_samples_at_its_own_temperature(cobeam, problems, server):
    cobeam("run", problems, *SEARCH, *server.models, "--set=2.temperature=1.5", "--limit=1")
    assert {(b["model"], b["temperature"]) for b in server.completions()} == {
        ("a", 0.6),
        ("b", 1.5),
    }


def test_an_experiment_sets_models_by_their_place(cobeam, problems, chatting):
    Path("grid.yaml").write_text(f"""
        datasets: {problems}
        models: [{chatting["plain"]}, {chatting["thinker"]}]
        settings: {{chat: true, 1.chat: false, 2.template_args: {{tone: 7, x: "7"}}}}
        arms: [{{method: greedy}}, {{method: cbs, settings: {{2.thinking: [true, false]}}}}]""")
    cobeam("submit", "grid.yaml")
    own = [
        json.loads(r["settings"])["per_model"] for r in cobeam.sql("SELECT settings FROM v_runs")
    ]
    first, second = {"chat": False}, {"template_args": {"tone": 7, "x": "7"}}
    assert own == [
        {"1": first},
        {"1": second},
        *({"1": first, "2": second | {"thinking": state}} for state in (True, False)),
    ]
