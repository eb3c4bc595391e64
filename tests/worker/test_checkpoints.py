"""Checkpoints as people have them: adapters, revisions, multimodal wrappers and quantised."""

import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from peft import LoraConfig, PromptTuningConfig, get_peft_model
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    BitsAndBytesConfig,
)

from cobeam.scheduler.models.checkpoints import open_checkpoint
from cobeam.worker.models.loading import load_local, weights_bytes
from tests.support import tiny

SCORED = """SELECT prompt, text, tokens, perplexity FROM v_candidates JOIN v_perplexities
            USING (candidate_id) JOIN v_prompts USING (run, problem_id, model)"""
SEARCH = "--method=beam --set=max_steps=1 --set=max_step_tokens=6 --set=candidates_per_round=4"
VISION = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
WRAPPERS = {
    "mistral3": (VISION | {"model_type": "pixtral", "head_dim": 8}, {"model_type": "mistral"}),
    "gemma3": (VISION | {"image_size": 28, "patch_size": 14}, {}),
    "gemma4": (
        VISION | {"num_key_value_heads": 2, "head_dim": 8},
        {"vocab_size_per_layer_input": 400, "hidden_size_per_layer_input": 8, "global_head_dim": 8},
    ),
    "qwen3_5": (
        VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 32},
        {"layer_types": ["linear_attention", "full_attention"]},
    ),
}


@pytest.fixture
def scores_as(cobeam, problems):
    def check(name, model, *more, words=None, tolerance=1e-3):
        call = *SEARCH.split(), "--limit=1", "--dtype=float32", "--device=cpu", *more
        cobeam("run", problems, f"--model={name}", *call)
        rows, words = cobeam.sql(SCORED), words or tiny.tokenizer("bytes")
        assert rows
        for row in rows:
            expected = tiny.plain_perplexity(model.eval(), words, row["prompt"], row["text"])
            assert (row["tokens"], row["perplexity"]) == pytest.approx(expected, rel=tolerance)
        return cobeam.sql("SELECT engine_path, revision FROM v_models")[0]

    return check


def adapt(model, folder, **options):
    """Save a random adapter, and give the model with it applied but not merged."""
    options = {"r": 4, "lora_alpha": 2, "target_modules": ["q_proj", "down_proj"]} | options
    adapted = get_peft_model(model, LoraConfig(init_lora_weights=False, **options))
    with torch.no_grad():
        for weight in (each for each in adapted.parameters() if each.requires_grad):
            weight.normal_(std=0.3)
    adapted.save_pretrained(folder)
    return adapted


def base(**shape):
    return AutoModelForCausalLM.from_pretrained(tiny.save("base", "llama", **shape))


@pytest.mark.parametrize(
    ("saved_in", "named"),
    [
        ("runs/7", "runs/7"),
        ("base", "base"),
        ("base/lora_adapter", "base"),
        ("base/lora_adapter", "base/lora_adapter"),
    ],
)
def test_an_adapter_gives_the_perplexities_of_its_merged_model(scores_as, saved_in, named):
    merged = adapt(base(), saved_in).merge_and_unload()
    if "lora_adapter" in saved_in:  # As verl writes it.
        tiny.change_config(saved_in, "adapter_config.json", base_model_name_or_path=None)
    assert scores_as(named, merged)["engine_path"] == "tree"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options", [{"use_dora": True}, {"target_modules": ["lm_head"]}, {"modules_to_save": ["norm"]}]
)
def test_other_adapters_give_what_was_trained(scores_as, options):
    scores_as("adapter", adapt(base(tie_word_embeddings=True), "adapter", **options))


def test_an_adapter_may_bring_more_tokens(scores_as):
    model, words = base(), open_checkpoint("base").tokenizer
    words.add_tokens(["What is"])
    words.save_pretrained("adapter")
    model.resize_token_embeddings(len(words), mean_resizing=False)
    scores_as(
        "adapter", adapt(model, "adapter", modules_to_save=["embed_tokens", "lm_head"]), words=words
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lora_alpha": 0}, "lora_alpha of 0"),
        ({"target_modules": ["q_proj", "v_proj"]}, "do not fit"),
        ({"target_modules": ["q_proj"]}, "do not fit"),
        ({"base_model_name_or_path": None}, "names no base_model_name_or_path"),
        ({"task_type": "SEQ_CLS"}, "is for SEQ_CLS"),
        (PromptTuningConfig(num_virtual_tokens=2).to_dict(), "cannot be merged"),
    ],
)
def test_an_adapter_that_would_not_work_is_refused(cobeam, problems, change, cause):
    adapt(base(), "adapter")
    tiny.change_config("adapter", "adapter_config.json", **change)
    assert cause in cobeam("run", problems, "--method=greedy", "--model=adapter", expect=2).stderr


@pytest.mark.parametrize(("named", "changed"), [("adapter", "base"), ("base", "base/lora_adapter")])
def test_a_run_keeps_its_adapter_and_its_base(cobeam, problems, named, changed):
    adapt(base(), "adapter" if named == "adapter" else changed)
    cobeam("submit", problems, "--method=greedy", f"--model={named}", "--name=it")
    Path(changed, "more.json").write_text("{}")
    assert "have changed since" in cobeam("resume", "it", expect=2).stderr


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Puts a folder into an offline cache of the hub, as a revision of a repository."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def publish(folder, name, branch, commit):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        shutil.move(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / branch).write_text(commit)

    return publish


def test_a_hub_revision_is_named_and_pinned(cobeam, problems, scores_as, hub):
    hub(tiny.save("new", "qwen3"), "us/model", "main", "a" * 40)
    hub(tiny.save("old", "llama"), "us/model", "step1", "b" * 40)
    assert (
        scores_as("us/model", tiny.build("llama")[0], "--set=1.revision=step1")["revision"]
        == "b" * 40
    )
    call = "submit", problems, "--method=greedy", "--model=us/model", "--set=1.revision=step2"
    assert "at revision 'step2'" in cobeam.error(*call)


def test_an_adapter_on_the_hub_is_pinned_with_its_base(scores_as, hub):
    adapted = adapt(base(), "adapter")
    tiny.change_config("adapter", "adapter_config.json", base_model_name_or_path="us/base")
    hub("base", "us/base", "main", "a" * 40)
    hub("adapter", "us/adapter", "main", "b" * 40)
    assert scores_as("us/adapter", adapted)["revision"] == f"{'b' * 40}+{'a' * 40}"


@pytest.mark.parametrize(
    ("family", "has_adapter"), [*((f, False) for f in WRAPPERS), ("qwen3_5", True)]
)
def test_a_multimodal_wrapper_gives_its_language_model(scores_as, family, has_adapter):
    (vision, own), words = WRAPPERS[family], tiny.tokenizer("bytes")
    text = tiny.ARCHITECTURES["llama"] | {
        "vocab_size": len(words),
        "head_dim": 8,
        "pad_token_id": 1,
    }
    config = AutoConfig.for_model(family, text_config=text | own, vision_config=vision)
    model = AutoModelForImageTextToText.from_config(config)
    for part in (model, words):
        part.save_pretrained("wrapper")
    model = adapt(model, "wrapper") if has_adapter else model
    found = scores_as("wrapper", model, words=open_checkpoint("wrapper").tokenizer)
    assert family == "qwen3_5" or found["engine_path"] == "tree"
    loaded = load_local("wrapper", found["revision"], "cpu", "float32", trusted=False)
    assert not [
        name
        for name, _ in loaded.model.named_parameters()
        if "vision_tower" in name or "visual" in name
    ]


def quantise(bits):
    pytest.importorskip("bitsandbytes")
    scheme = BitsAndBytesConfig(**{f"load_in_{bits}bit": True}, bnb_4bit_quant_type="nf4")
    tiny.save("base", "llama", hidden_size=64, intermediate_size=512)
    model = AutoModelForCausalLM.from_pretrained(
        "base", quantization_config=scheme, device_map="cpu"
    )
    for part in (model, tiny.tokenizer("bytes")):
        part.save_pretrained("small")
    return AutoModelForCausalLM.from_pretrained("small", device_map="cpu")


@pytest.mark.parametrize("has_adapter", [False, True])
def test_nf4_stays_on_the_tree(scores_as, has_adapter):
    model = adapt(quantise(4), "adapter") if has_adapter else quantise(4)
    assert (
        scores_as("adapter" if has_adapter else "small", model, tolerance=0.2)["engine_path"]
        == "tree"
    )
    estimate = weights_bytes(open_checkpoint("small"), "float32")
    assert estimate == pytest.approx(Path("small/model.safetensors").stat().st_size, rel=0.1)


@pytest.mark.parametrize(("fault", "path"), [(None, "tree"), ("wrong_mask", "plain")])
def test_rounded_activations_pass_the_check_and_a_wrong_mask_does_not(request, fault, path):
    quantise(8)
    if fault:
        request.getfixturevalue(fault)
    assert load_local("small", "", "cpu", "float32", trusted=False).path == path
