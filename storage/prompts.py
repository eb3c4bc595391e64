"""Each model's prompts as rows, and back again."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, get_args

from sqlalchemy import Connection, insert, select

from cobeam.reasoning.answers import Kind
from cobeam.reasoning.chat_marks import ThinkingMarks
from cobeam.reasoning.prompts import PLACEHOLDER, Prompt
from cobeam.storage.tables import ModelPrompt

MESSAGE = "message"  # The variant that is a chat of one message, with no thinking.
SHARED_VARIANTS = (*get_args(Kind), MESSAGE)  # Any other is that of some problems' earlier turns.

Prompts = Mapping[str, Mapping[str, Prompt]]  # By variant and model.


def store_prompts(connection: Connection, run_id: int, prompts: Prompts) -> None:
    rows = [
        {"run_id": run_id, "variant": variant, "model": model, **_columns(prompt)}
        for variant, own in prompts.items()
        for model, prompt in own.items()
    ]
    if rows:
        connection.execute(insert(ModelPrompt), rows)


def variants_of(connection: Connection, run_id: int) -> set[str]:
    return set(connection.scalars(select(ModelPrompt.variant).where(ModelPrompt.run_id == run_id)))


def load_prompts(
    connection: Connection, run_id: int, variants: Collection[str] | None = None
) -> Prompts:
    """Load the run's prompts of these variants, or else all of them."""
    found: dict[str, dict[str, Prompt]] = defaultdict(dict)
    query = select(ModelPrompt).where(ModelPrompt.run_id == run_id)
    for row in connection.execute(
        query.where(ModelPrompt.variant.in_(variants)) if variants else query
    ):
        marks, turns = row.details.get("marks"), row.details.get("turns", ())
        found[row.variant][row.model] = Prompt(
            row.opening + PLACEHOLDER + row.closing,
            row.chat,
            marks and ThinkingMarks(*marks),
            tuple(map(tuple, turns)),
            row.details.get("said", ""),
            row.details.get("shared"),
        )
    return dict(found)


def _columns(prompt: Prompt) -> dict[str, Any]:
    opening, closing = prompt.parts
    marks = prompt.marks and (prompt.marks.opening, prompt.marks.closing)
    details = {"marks": marks, "turns": prompt.turns, "said": prompt.said, "shared": prompt.shared}
    return {"opening": opening, "closing": closing, "chat": prompt.chat} | {
        "skipped": len(prompt.said),
        "details": details,
    }
