"""The benchmarks that go by name, and the settings that suit each way of prompting."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError, first_line

_GITHUB = "https://raw.githubusercontent.com"
_GSM8K = f"{_GITHUB}/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c"
_DYNASOR = f"{_GITHUB}/hao-ai-lab/Dynasor/0d2f1b93a60e031cfc7fb43843d2b736b225960c"
_DEER = f"{_GITHUB}/iie-ycx/DEER/c9dd19fbffa27f841cfe47502d015b63811b4d1b"

_FEW_SHOT = {"prompt": "arithmetic", "pause_tokens": 40}
_LONG_FEW_SHOT = {"max_tokens": 2048, "max_steps": 24, "max_step_tokens": 256, "pause_tokens": 150}
_CHAT = {"prompt": "chat-math", "max_tokens": 64_000, "top_p": 0.95, "pause_tokens": 500}


@dataclass(frozen=True)
class Benchmark:
    url: str
    sha256: str
    kind: Kind = "number"
    chat: bool = False  # Whole traces go through the chat template unless the user says not.
    few_shot: Mapping[str, object] = field(default_factory=dict)


BENCHMARKS = {
    "gsm8k": Benchmark(
        f"{_GSM8K}/grade_school_math/data/test.jsonl",
        "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    ),
    "aime2024": Benchmark(
        f"{_DYNASOR}/benchmark/TokenDeprivation/data/aime24/test.jsonl",
        "af2b8bd2aa911b6333ad0df32f3ca05c7ae8ed10f1731f4372c8ae26990bf7ac",
        chat=True,
        few_shot=_LONG_FEW_SHOT,
    ),
    "aime2025": Benchmark(
        f"{_DEER}/data/aime25/test.jsonl",
        "a2f9d4e12f87e94e8d009bed2ca59c04cf3126ce8c8a031150dd7d95f2432b87",
        chat=True,
        few_shot=_LONG_FEW_SHOT,
    ),
}


def default_settings(dataset: str, *, chat: bool) -> Mapping[str, object]:
    if chat:
        return _CHAT
    return {**_FEW_SHOT, **(BENCHMARKS[dataset].few_shot if dataset in BENCHMARKS else {})}


def download(name: str) -> Path:
    """The benchmark's file, fetched into the user's cache the first time."""
    import pooch

    benchmark = BENCHMARKS[name]
    pooch.get_logger().setLevel("WARNING")
    try:
        folder = pooch.os_cache("cobeam")
        return Path(pooch.retrieve(benchmark.url, benchmark.sha256, f"{name}.jsonl", folder))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {name} ({first_line(error)[:80]}); "
            f"get {benchmark.url} and pass it with --from FILE"
        ) from error
