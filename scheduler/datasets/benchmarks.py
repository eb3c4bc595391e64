"""The benchmarks that go by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.errors import InputError, first_line
from cobeam.scheduler.datasets.files.records import Record

_RAW = "https://raw.githubusercontent.com"
_GSM8K = f"{_RAW}/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c"
_PRM800K = "https://github.com/openai/prm800k/raw/7ecc794703b2877f63226f2477a49b34f9b25163"
_LOGIC_LM = f"{_RAW}/teacherpeterpan/Logic-LLM/d29f1e5e7203e8826cb9c41ba3003e43dc0b9d34"
_STRATEGYQA = f"{_RAW}/eladsegal/strategyqa/1ba1e97452e189569357876f2854b01357ffbe37"
_BBH = f"{_RAW}/suzgunmirac/BIG-Bench-Hard/9ee07bd481feebf959a6b59d61ea57bdcf30964d"
_DYNASOR = f"{_RAW}/hao-ai-lab/Dynasor/0d2f1b93a60e031cfc7fb43843d2b736b225960c"
_DEER = f"{_RAW}/iie-ycx/DEER/c9dd19fbffa27f841cfe47502d015b63811b4d1b"
_GPQA = "Idavidrein/gpqa"

_HARD = {"max_tokens": 2048, "max_steps": 24, "max_step_tokens": 256, "pause_tokens": 150}


@dataclass(frozen=True)
class Benchmark:
    rows: int
    kind: Kind
    url: str
    sha256: str | None  # None for a gated file, which only the hub's own client can fetch.
    few_shot: Mapping[str, object] = field(default_factory=dict)  # Over the defaults of its kind.
    chat: bool = False  # Whole traces go through the chat template unless the user says not.
    id_column: str | None = None
    adapt: Callable[[Record], Record] = lambda record: record


def _without_copy(record: Record) -> Record:
    """Drop `question`, in which some copies of AIME give the problem a second time."""
    fields = record.fields
    return replace(record, fields={**fields, "question": None}) if "problem" in fields else record


BENCHMARKS = {
    "gsm8k": Benchmark(
        1319,
        "number",
        f"{_GSM8K}/grade_school_math/data/test.jsonl",
        "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    ),
    "math500": Benchmark(
        500,
        "math",
        f"{_PRM800K}/prm800k/math_splits/test.jsonl",
        "35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132",
    ),
    "prontoqa": Benchmark(
        500,
        "choice",
        f"{_LOGIC_LM}/data/ProntoQA/dev.json",
        "2d2e9d0adbef05cd66b51d11516b8fb3d3fb2cbc1664867d1123a000f7b11a5f",
        {"prompt": "ontology", "max_steps": 16, "max_step_tokens": 64},
    ),
    "proofwriter": Benchmark(
        600,
        "choice",
        f"{_LOGIC_LM}/data/ProofWriter/dev.json",
        "e792b54981065c91d4aecc908be17ce9a730f2327548e6fa36717ef01e472240",
        {"prompt": "rules", "max_steps": 24, "max_step_tokens": 96, "max_tokens": 1024},
    ),
    "strategyqa": Benchmark(
        229,
        "boolean",
        f"{_STRATEGYQA}/data/strategyqa/dev.json",
        "0d94842ffb022db8fd5ecd2168b785d5cf67f6faf64f665476bad544a3eb9dde",
    ),
    "date": Benchmark(
        250,
        "choice",
        f"{_BBH}/bbh/date_understanding.json",
        "0148d4ac5fca05b2f82373e5fef7208e15363b9c6079493034d77b3dab496bf5",
        {"prompt": "dates", "max_steps": 8, "max_tokens": 320, "pause_tokens": 25},
    ),
    "aime2024": Benchmark(
        30,
        "number",
        f"{_DYNASOR}/benchmark/TokenDeprivation/data/aime24/test.jsonl",
        "af2b8bd2aa911b6333ad0df32f3ca05c7ae8ed10f1731f4372c8ae26990bf7ac",
        {"prompt": "math", **_HARD},
        chat=True,
        adapt=_without_copy,
    ),
    "aime2025": Benchmark(
        30,
        "number",
        f"{_DEER}/data/aime25/test.jsonl",
        "a2f9d4e12f87e94e8d009bed2ca59c04cf3126ce8c8a031150dd7d95f2432b87",
        {"prompt": "math", **_HARD},
        chat=True,
    ),
    "gpqa": Benchmark(
        198,
        "choice",
        f"https://huggingface.co/datasets/{_GPQA}/blob/main/gpqa_diamond.csv",
        None,
        _HARD,
        chat=True,
        id_column="record_id",
    ),
}


def download(name: str) -> Path:
    """Find the benchmark's file, which is fetched into the user's cache the first time."""
    import pooch
    from huggingface_hub import hf_hub_download

    benchmark = BENCHMARKS[name]
    file = PurePosixPath(benchmark.url)
    pooch.get_logger().setLevel("WARNING")
    try:
        if benchmark.sha256 is None:
            return Path(hf_hub_download(_GPQA, file.name, repo_type="dataset"))
        folder = pooch.os_cache("cobeam")
        return Path(pooch.retrieve(benchmark.url, benchmark.sha256, name + file.suffix, folder))
    except Exception as error:  # Each HTTP library has its own.
        gated = "" if benchmark.sha256 else "accept its terms and run `hf auth login`, or "
        raise InputError(
            f"cannot download {name} ({first_line(error)[:80]}); "
            f"{gated}get {benchmark.url} and pass it with --from FILE"
        ) from error
