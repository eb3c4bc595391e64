"""Loading a model as it is published: its kernels, its own code, its tokenizer and its RoPE."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import sentencepiece
import torch
from transformers import PreTrainedModel
from transformers.integrations import hub_kernels

from cobeam.reasoning.errors import InputError
from cobeam.reasoning.prompts import load_template
from cobeam.scheduler.models.checkpoints import open_checkpoint
from cobeam.worker.models.loading import load_local, weights_bytes
from cobeam.worker.training import training
from tests.support import tiny, tiny_specialists
from tests.support.servers import COMMAND
from tests.support.tiny import change_config

OWN_CODE = """
import pathlib
from transformers import LlamaConfig, LlamaForCausalLM

pathlib.Path("it-ran").touch()

class OwnConfig(LlamaConfig):
    model_type = "own"

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""
# As code that was written for transformers 4 does, it calls a method that caches have lost.
OUTDATED_FORWARD = """
    def forward(self, input_ids=None, use_cache=None, **rest):
        if use_cache:
            __import__("transformers").DynamicCache.from_legacy_cache(None)
        return super().forward(input_ids=input_ids, use_cache=use_cache, **rest)
"""


def load(folder, device=None, *, trusted=False):
    revision = open_checkpoint(folder).revision
    return load_local(folder, revision, device, "float32", trusted=trusted)


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    """Saves a model that maps no `AutoModel`, in a folder named as no other test's is."""
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )

    def save(name, more_code=""):
        tiny.save(name, "llama")
        Path(name, "own.py").write_text(OWN_CODE.replace('"own"', repr(name)) + more_code)
        classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
        change_config(name, model_type=name, auto_map=classes)
        return name

    return save


@pytest.fixture
def fetched(monkeypatch):
    """The kernels that were asked of the Hub, which has none."""
    names = []

    def fetch(name, **_):
        names.append(name)
        raise ConnectionError("the Hub is away")

    monkeypatch.setattr(hub_kernels, "get_kernel_hub", fetch)
    return names


@pytest.mark.gpu
def test_offline_a_search_under_its_defaults_has_every_model_on_the_tree(cobeam, tiny_models):
    deep = tiny.save("deep", "llama", **tiny.DEEP)
    Path("test.jsonl").write_text('{"question": "What is 2 + 3?", "answer": "#### 5"}\n')
    command = [COMMAND, "run", "gsm8k", "--from=test.jsonl", "--method=cbs", "--dtype=bfloat16"]
    command += [f"--model={model}" for model in (deep, tiny_models[1])]
    command += ["--set=max_steps=2", "--set=max_step_tokens=4"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    run = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count("on the token tree") == 2
    assert "does without" not in run.stderr
    used = cobeam.sql("SELECT device, engine_path FROM v_models")
    assert used == [{"device": str(tiny.DEVICE), "engine_path": "tree"}] * 2


@pytest.mark.gpu
def test_no_loader_replaces_layers_with_kernels_from_the_hub(tiny_models, monkeypatch):
    def kernelize(*_, **__):
        raise AssertionError("on a GPU, this fetches kernels")

    monkeypatch.setattr("transformers.modeling_utils.kernelize", kernelize)
    recipe = training.TrainingOptions(tiny.save_encoder("base"), 1, 2, 0.1, 32, 2.0, 0.5, 0, None)
    tiny_specialists.pair_rm("ranker")
    for loaded in (load(tiny_models[0]), load("ranker"), training._untrained(recipe)):
        assert isinstance(loaded.model, PreTrainedModel)
        assert loaded.model.device == tiny.DEVICE


@pytest.mark.parametrize(
    "named",
    [
        {"attn_implementation": "kernels-community/flash-attn2"},
        {"_attn_implementation": "flash_attention_2"},
        {"experts_implementation": "sonicmoe"},
    ],
)
def test_a_kernel_that_a_config_names_is_not_fetched(named, fetched):
    folder = tiny.save("named", "qwen3_moe", num_experts=8, moe_intermediate_size=16)
    change_config(folder, **named)
    assert weights_bytes(open_checkpoint(folder), "float32")
    assert (load(folder).path, fetched) == ("tree", [])


def test_a_quantised_format_names_its_kernel_and_fetches_it_only_if_allowed(fetched):
    folder = tiny.save("quantised", "gpt_oss", num_local_experts=4, head_dim=8)
    change_config(folder, quantization_config={"quant_method": "mxfp4"})
    kernel = "kernels-community/gpt-oss-triton-kernels"
    with pytest.raises(InputError, match=f"mxfp4 format needs the kernel {kernel}.*--trust-remote"):
        load(folder)
    assert fetched == []
    with pytest.raises(InputError, match="the Hub is away"):
        load(folder, trusted=True)
    assert fetched == [kernel]


@pytest.mark.gpu
def test_a_models_own_code_runs_only_if_the_worker_allows_it(cobeam, problems, own_model):
    model = f"--model={own_model('own')}"
    cobeam("submit", problems, "--method=greedy", model, "--set=max_tokens=2", "--name=own")
    assert "--trust-remote-code" in cobeam("resume", "own", expect=2).stderr
    cobeam("doctor")
    assert not Path("it-ran").exists()
    assert cobeam.rows("resume", "own", "--trust-remote-code")[0]["done"] == 12
    assert Path("it-ran").exists()


def test_code_that_loads_and_cannot_generate_is_refused_before_any_problem(
    cobeam, problems, own_model
):
    model = f"--model={own_model('outdated', OUTDATED_FORWARD)}"
    run = cobeam("run", problems, "--method=greedy", model, "--trust-remote-code", expect=2)
    error = run.stderr.splitlines()[-1]
    assert all(part in error for part in ("outdated", "from_legacy_cache", "vllm:NAME@URL"))
    assert cobeam.rows("runs") == []


@pytest.mark.parametrize("kind", ["own code", "untied", "tied", "reward model", "ranker"])
def test_the_size_of_the_weights_is_known_before_they_are_loaded(kind, own_model, monkeypatch):
    monkeypatch.setattr("cobeam.worker.engine.parity.packable_layers", lambda _: {})
    if kind == "own code":
        folder = own_model("sized")
    elif kind in ("untied", "tied"):
        folder = tiny.save("sized", "llama", tie_word_embeddings=kind == "tied")
    else:
        folder = "sized"
        (tiny_specialists.pair_rm if kind == "ranker" else tiny_specialists.qwen_prm)(folder)
    expected = weights_bytes(open_checkpoint(folder, trusted=True), "float32")
    weights = load(folder, "cpu", trusted=True).model.parameters()
    assert expected == sum(weight.nbytes for weight in weights)


@pytest.mark.parametrize(("family", "wanted"), [("bytes", True), ("pieces", False)])
def test_a_tokenizers_config_decides_whether_text_starts_with_bos(family, wanted):
    folder = tiny.save("bos", "llama", family)
    assert (load(folder).tokenizer.encode("Step")[0] == 0) is not wanted
    change_config(folder, "tokenizer_config.json", add_bos_token=wanted)
    assert (load(folder).tokenizer.encode("Step")[0] == 0) is wanted


def test_a_tokenizer_with_only_a_sentencepiece_file_gives_its_tokens():
    tiny.build("llama")[0].save_pretrained("pieces")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(load_template("arithmetic").splitlines()),
        model_prefix="pieces/tokenizer",
        **{"model_type": "bpe", "vocab_size": 400, "byte_fallback": True, "minloglevel": 2},
    )
    settings = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    Path("pieces/tokenizer_config.json").write_text(json.dumps(settings))
    text = "Step 1: The shelves hold 210 books."
    expected = sentencepiece.SentencePieceProcessor("pieces/tokenizer.model").encode(text)
    assert load("pieces").tokenizer.encode(text) == [1, *expected]


@pytest.mark.parametrize(
    ("more", "scale"),
    [({}, 1.138629), ({"attn_factor": 0.8782488562869419}, 1), ({"attn_factor": 0.5}, 0.569315)],
)
def test_attn_factor_multiplies_the_scale_of_yarn(more, scale):
    yarn = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256}
    folder = tiny.save("yarn", "qwen3")
    change_config(folder, rope_parameters=None, rope_scaling=yarn | more, rope_theta=1e6)
    rotary = load(folder, "cpu").model.model.rotary_emb
    cosines, _ = rotary(torch.zeros(1), torch.zeros(1, 1))
    assert cosines.unique().tolist() == pytest.approx([scale], rel=1e-5)
