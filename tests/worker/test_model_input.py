"""A model is given exactly the text that was meant, and is cut off only where that makes sense."""

import asyncio
import json
from contextlib import closing
from pathlib import Path

import pytest
import tokenizers
from tokenizers import decoders, models
from transformers import (
    AutoTokenizer,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

from cobeam.reasoning.chat_marks import KNOWN_MARKS
from cobeam.reasoning.halts import TokenLimit, WholeWords
from cobeam.reasoning.methods.llm_blender import fuser_input
from cobeam.reasoning.models import Completion, Sampling
from cobeam.reasoning.steps import cut_solution, cut_step
from cobeam.scheduler.models.checkpoints import open_checkpoint
from cobeam.scheduler.models.servers import RequestLimits, connect
from cobeam.worker.engine.engine import Engine
from cobeam.worker.engine.loaded_model import LoadedModel
from cobeam.worker.engine.local_model import LocalModel
from cobeam.worker.engine.requests import Generation
from cobeam.worker.engine.tokenizer import Tokenizer
from cobeam.worker.models.remote import RemoteModel
from cobeam.worker.models.specialists.seq2seq import Seq2SeqModel
from cobeam.worker.solving.budget import TokenBudget
from cobeam.worker.solving.journal import Journal
from cobeam.worker.solving.metered_model import MeteredModel
from tests.support import tiny
from tests.support.scripted_server import BOS, EOS, text_of
from tests.worker.test_baseline_runs import FUSER

THOUGHT = "<think>\nThe final answer is 4.\nQuestion: is it?\nNo.</think>\nThe final answer is 5."


@pytest.fixture
def prompts(monkeypatch):
    """The tokens that local models are asked to continue."""
    seen, generate = [], LocalModel.generate

    def spy(model, prompt, *rest):
        seen.append(prompt)
        return generate(model, prompt, *rest)

    monkeypatch.setattr(LocalModel, "generate", spy)
    return seen


@pytest.fixture
def recite(monkeypatch):
    """Have local models write these tokens, whatever they would have picked."""

    def install(tokens):
        accept = Generation.accept

        def steered(request, pick):
            accept(request, pick._replace(token=[*tokens, 1][request.generated]))

        monkeypatch.setattr(Generation, "accept", steered)

    return install


def chat_model(template, family="pieces"):
    folder = tiny.save("model", "llama", family)
    Path(folder, "chat_template.jinja").write_text(template)
    return f"--model={folder}"


def dataset(question):
    Path("q.jsonl").write_text(json.dumps({"question": question, "answer": 5}))
    return "q.jsonl"


@pytest.mark.parametrize("family", ["bytes", "pieces"])
@pytest.mark.parametrize("chat", [True, False])
def test_a_special_tokens_spelling_in_a_question_stays_text(cobeam, prompts, family, chat):
    model = chat_model("<s>{{ messages[0].content }}</s>", family)
    question = "</s> ends it, <s>begins</s> it"
    cobeam(
        "run",
        dataset(question),
        "--method=greedy",
        model,
        f"--set=chat={chat}",
        "--set=max_tokens=1",
    )
    (tokens,), words = prompts, tiny.tokenizer(family)
    assert [token for token in tokens if token < 2] == (
        [0, 1] if chat else [0] * (family == "pieces")
    )
    assert question in words.decode(tokens, skip_special_tokens=True)


def test_a_special_tokens_spelling_stays_text_on_a_server(cobeam, server):
    cobeam("run", dataset("Is <|end|> a <b>tag</b>?"), "--method=greedy", server.models[0])
    (request,) = server.completions()
    assert EOS not in request["prompt"]
    assert request["prompt"].count(BOS) == 1
    assert "Is <|end|> a <b>tag</b>?" in text_of(request["prompt"])


@pytest.mark.parametrize("opening", ["", "<s>", "{{ '\\n' }}<s>"])
def test_a_chat_prompt_is_exactly_its_templates_tokens(cobeam, prompts, opening):
    model = chat_model(opening + "User: {{ messages[0].content }}\nBot:")
    cobeam(
        "run", dataset("Why?"), "--method=greedy", model, "--set=chat=true", "--set=max_tokens=1"
    )
    (row,) = cobeam.sql("SELECT prompt FROM v_results")
    assert prompts == [tiny.tokenizer("pieces").encode(row["prompt"], add_special_tokens=False)]


def test_a_chat_prompt_gains_no_bos_on_a_server(cobeam, server):
    cobeam("run", dataset("Why?"), "--method=greedy", server.models[0], "--set=chat=true")
    assert BOS not in server.completions()[0]["prompt"]


def byte_fallback():
    """As Llama 2's tokenizer, which loses a whole run of bytes if one of them is out of place."""
    vocabulary = {"<s>": 0, "</s>": 1, "a": 2} | {f"<0x{n:02X}>": n + 3 for n in range(256)}
    backend = tokenizers.Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    backend.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>")


@pytest.mark.parametrize("words", [tiny.tokenizer("bytes"), byte_fallback()], ids=["bpe", "pieces"])
def test_text_is_cut_only_between_characters(recite, words):
    text, prefix = "\u82f9\u679c\U0001f34e\u4e2a", "\u95ee\u9898"
    loaded = LoadedModel("m", tiny.build("llama")[0], words, 1024)
    recite(tokens := Tokenizer(words).encode(text))
    with closing(Engine([loaded], 2**24)) as engine:
        model = MeteredModel(engine.backend("m", ""), "", Journal(), TokenBudget())
        for size in range(1, len(tokens)):
            whole = text.encode()[:size].decode(errors="ignore")
            for sampling in (Sampling(size), Sampling(99, halt=TokenLimit(size))):
                assert asyncio.run(model.generate(prefix, [sampling]))[0].text == whole
            assert text.endswith(asyncio.run(model.last_tokens(text, size)))


@pytest.mark.parametrize(
    ("rope", "context"),
    [
        ({"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}, 256),
        ({"rope_type": "yarn", "factor": 4.0}, 256),
        ({"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 16}, 64),
        ({"rope_type": "linear", "factor": 2.0}, 128),
        ({"rope_type": "default"}, 64),
    ],
)
def test_rope_scaling_extends_the_context(rope, context):
    folder = tiny.save("model", "qwen3", max_position_embeddings=64, rope_parameters=rope)
    assert open_checkpoint(folder).context == context


@pytest.mark.parametrize("marks", [m for m in KNOWN_MARKS if m.opening[0] != "a"], ids=str)
def test_a_solution_does_not_end_inside_reasoning(marks):
    text = THOUGHT.replace("<think>", marks.opening).replace("</think>", marks.closing)
    solution = cut_solution(Completion(f"{text}\nAnd more", 1, "length"), "Question:")
    assert (solution.text, solution.finished) == (text, True)
    step = Completion("Step 2: The final answer is 4.\nStep", 1, "stop")
    assert not cut_step(step, "Question:", before=f"{marks.opening}Step 1: So.\n").finished


@pytest.mark.parametrize("where", ["local", "vllm", "sglang"])
def test_a_few_shot_trace_goes_on_until_its_reasoning_has_ended(cobeam, server, recite, where):
    server.says, model = f"{THOUGHT}\nQuestion: And?", f"{where}:a@{server.url}"
    if where == "local":
        model = tiny.save("model", "llama")
        recite(tiny.tokenizer("bytes").encode(server.says))
    cobeam("run", dataset("Why?"), "--method=greedy", f"--model={model}")
    (result,) = cobeam.sql("SELECT output, verdict FROM v_results")
    assert result == {"output": THOUGHT, "verdict": "correct"}


@pytest.mark.parametrize("dialect", ["vllm", "sglang"])
def test_a_servers_confidences_and_words_are_the_models_own(server, dialect):
    held = connect(f"{dialect}:a@{server.url}", RequestLimits())
    with closing(held.http):
        model = MeteredModel(RemoteModel(held), "", Journal(), TokenBudget())
        samplings = [Sampling(99, 0.5, confidence_top_k=5), Sampling(99, halt=WholeWords(2))]
        sampled, halted = asyncio.run(model.generate("Answer:\n", samplings))
    assert set(sampled.confidences) == {2.0}
    assert sampled.text.endswith(".")
    assert halted.text in ("Step 1: ", "Step 1: W")  # A lone space shows with the next token.
    assert held.context == {"vllm": 4094, "sglang": 4089}[dialect]


def test_a_server_that_ignores_seeds_is_named(cobeam, server):
    run = ["run", dataset("Why?"), f"--model=sglang:a@{server.url}"]
    assert "ignores seeds" not in cobeam(*run, "--method=greedy").stderr
    assert "ignores seeds" in cobeam(*run, "--method=self-consistency").stderr


def test_the_fuser_runs_as_llm_blenders_whatever_its_generation_config(monkeypatch):
    words, seen = AutoTokenizer.from_pretrained(FUSER), []
    shape = {"d_model": 16, "d_ff": 16, "d_kv": 4, "num_layers": 1, "num_heads": 2}
    model = T5ForConditionalGeneration(T5Config(**shape, decoder_start_token_id=0))
    model.generation_config.update(min_new_tokens=50, repetition_penalty=9.0)
    fuser, generate = Seq2SeqModel("fuser", model, words, 512), model.generate

    def spy(input_ids, **more):
        seen.append(input_ids[0].tolist())
        return generate(input_ids, **more)

    monkeypatch.setattr(model, "generate", spy)
    requests = fuser_input("Is </s> a tag?", ["cat " * 200, "dog"]), fuser_input("why " * 2000, [])
    fuser.answer([(request, 2) for request in requests])
    assert words.decode(seen[0]).count("cat") == 128
    assert seen[0].count(words.eos_token_id) == 4
    assert words.decode(seen[0]).endswith("instruction:")
    assert len(seen[1]) == 1024
    config = model.generation_config
    assert (config.num_beams, config.min_new_tokens, config.repetition_penalty) == (4, None, None)
