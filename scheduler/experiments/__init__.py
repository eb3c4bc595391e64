"""An experiment is a YAML file that stands for a grid of runs."""

from pathlib import Path


def is_experiment(name: str | None) -> bool:
    return Path(name or "").suffix.lower() in (".yaml", ".yml")
