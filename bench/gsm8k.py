"""The problems and options that the speed benchmarks share."""

import argparse
import json
from pathlib import Path

import torch

from cobeam.reasoning.prompts import Prompt, load_template
from cobeam.worker.engine.devices import default_dtype

PROMPT = Prompt(load_template("arithmetic"))


def parser_for(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=lambda path: Path(path).resolve(), help="GSM8K's test.jsonl")
    parser.add_argument("--dtype", default=default_dtype(torch.device("cpu")))
    return parser


def questions(args, count):
    lines = args.file.read_text(encoding="utf-8").splitlines()[:count]
    return [json.loads(line)["question"] for line in lines]


def run_command(args, name, problems, method, models, **settings):
    return [
        *("run", "gsm8k", f"--from={args.file}", f"--limit={problems}", f"--name={name}"),
        *(f"--method={method}", f"--dtype={args.dtype}", "--device=cpu", "--set=reuse=false"),
        *(f"--model={model}" for model in models),
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]
