"""Time every method and command on a small input, on ten times the problems, and on longer ones.

    python -m bench.every_task TRACES.jsonl [--only TASK ...] [--commands TASK ...]

The models are tiny, so what is timed is cobeam's own work. The API's times leave out start-up.
TRACES.jsonl is a file that `traces import` takes. Its problems and traces are repeated as needed.
A task on stored runs needs `import` and the first two replays, through the same interface.
"""

import argparse
import json
import logging
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import torch

from bench.commands import measure, scratch_folder
from bench.limits import seconds_of
from cobeam.api import Client
from tests.support import tiny, tiny_specialists


class Size(NamedTuple):
    problems: int
    length: int  # Multiplies a live problem's tokens or steps, and a stored problem's traces.


SIZES = {"small": Size(1, 1), "more": Size(10, 1), "longer": Size(1, 10)}
LIVE_PROBLEMS, STORED_PROBLEMS, STORED_TRACES = 2, 100, 8
ONE, TWO = ["llama"], ["llama", "qwen"]
TRACES, STEPS = {"max_tokens": 24}, {"max_steps": 1}
SHORT = {"max_step_tokens": 8}
VOTES = ("self-consistency", "adaptive-consistency", "esc", "best-of-n", "deepconf", "prune")
# By task: its method, its models, the settings that grow with the length, and the others.
LIVE = {
    **{method: (method, ONE, TRACES, {}) for method in ("greedy", *VOTES)},
    **{method: (method, TWO, TRACES, {}) for method in ("auto", "moa", "sweetspan")},
    "llm-blender": (
        "llm-blender",
        TWO,
        TRACES,
        {"ranker": "ranker", "fuser": "google/flan-t5-small"},
    ),
    "beam": ("beam", ONE, STEPS, SHORT),
    "panel": ("panel", ONE, STEPS, SHORT | {"max_critique_tokens": 8}),
    "cbs": ("cbs", TWO, STEPS, SHORT),
    "cbs-prm": ("cbs-prm", TWO, STEPS, SHORT | {"reward_model": "prm"}),
    "le-mcts": ("le-mcts", TWO, {"iterations": 4}, SHORT | {"reward_model": "prm"}),
    "cbs-hybrid": ("cbs", ["hybrid", "llama"], STEPS, SHORT),
    "cbs-chat": ("cbs", TWO, STEPS, SHORT | {"chat": True}),
}
REPLAYS = ("self-consistency", "adaptive-consistency", "esc", "auto", "prune")


def save_models():
    for name, kind in {"llama": "llama", "qwen": "qwen3", "hybrid": "qwen3_5_text"}.items():
        tiny.save(name, kind, max_position_embeddings=8192)
        Path(name, "chat_template.jinja").write_text(tiny_specialists.CHAT)
    tiny_specialists.shepherd("prm")
    tiny_specialists.pair_rm("ranker")


def write_inputs(source, name, size):
    def write(kind, rows):
        Path(f"{kind}-{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))

    count = STORED_TRACES * size.length
    problems = [
        each | {"id": str(n), "traces": [*islice(cycle(each["traces"]), count)]}
        for n, each in enumerate(islice(cycle(source), STORED_PROBLEMS * size.problems))
    ]
    write("traces", problems)
    write("questions", [{key: each[key] for key in ("question", "answer")} for each in problems])
    pairs = [(trace["text"], each["answer"]) for each in problems for trace in each["traces"]]
    write("outputs", [{"output": text, "gold": gold} for text, gold in pairs])


def run(name, settings, **spec):
    """Give a run as a call of the API, and as a command."""
    settings = settings | {"reuse": False}
    options = [f"--model={model}" for model in spec.get("models", ())]
    options += [f"--set={key}={value}" for key, value in settings.items()]
    for key in spec.keys() - {"models"}:
        options.append(spec[key] if key == "dataset" else f"--{key.replace('_', '-')}={spec[key]}")

    def call(client):
        summary = client.wait(client.submit(name=name, settings=settings, **spec))
        assert not summary["failed"], client.failures(name)

    return call, ["run", f"--name={name}", *options]


def tasks(name, size):
    """Yield each task's name, call and command, in an order in which each has what it needs."""
    for task, (method, models, growing, fixed) in LIVE.items():
        settings = fixed | {key: value * size.length for key, value in growing.items()}
        dataset = {"dataset": f"questions-{name}.jsonl", "limit": LIVE_PROBLEMS * size.problems}
        yield task, *run(f"{task}-{name}", settings, method=method, models=models, **dataset)

    def simple(method, *arguments, command=None, **options):
        flags = [f"--{key}={value}" for key, value in options.items()]
        words = (command or method).split()
        return lambda c: getattr(c, method)(*arguments, **options), [*words, *arguments, *flags]

    file = f"traces-{name}.jsonl"
    yield "import", *simple("import_traces", file, command="traces import", name=name)
    for method in REPLAYS:
        settings = {"traces": STORED_TRACES * size.length}
        settings |= {"judge": "oracle"} if method == "prune" else {}
        replay = run(f"{method}-again-{name}", settings, method=method, traces_from=name)
        yield f"replay {method}", *replay
    vote, other = (f"{method}-again-{name}" for method in REPLAYS[:2])
    yield "grade", *simple("grade", f"outputs-{name}.jsonl")
    yield "regrade", *simple("regrade", vote)
    yield "compare", *simple("compare", vote, other)
    yield "verify", *simple("verify", vote)
    yield "export", *simple("export", vote, output=f"{name}.parquet", table="traces")
    yield "report", *simple("report", vote, other, output=f"{name}.html")
    yield "status", *simple("status", vote)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", nargs="+", metavar="TASK")
    parser.add_argument("--commands", nargs="*", metavar="TASK", help="time only these as commands")
    args = parser.parse_args()
    source = list(map(json.loads, args.file.read_text(encoding="utf-8").splitlines()))
    logging.disable()
    with scratch_folder(), Client("sqlite:///api.db") as client:
        save_models()
        for name, size in SIZES.items():
            write_inputs(source, name, size)
        dataset = {"dataset": "questions-small.jsonl", "limit": 1}
        warm_up, _ = run("warm-up", TRACES, method="greedy", models=ONE, **dataset)
        warm_up(client)
        print(f"Seconds for {', '.join(SIZES)}: through the API; as a command")
        for sized in zip(*(tasks(name, size) for name, size in SIZES.items()), strict=True):
            (task, *_), calls, commands = zip(*sized, strict=True)
            if args.only and task not in args.only:
                continue
            found = [seconds_of(partial(call, client), torch.device("cpu")) for call in calls]
            if args.commands is None or task in args.commands:
                found += [measure(*command).seconds for command in commands]
            print(f"{task:28}", *(f"{seconds:6.1f}" for seconds in found), flush=True)


if __name__ == "__main__":
    main()
