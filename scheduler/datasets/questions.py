"""A row's question: plain text, an object with a stem, an instruction with its input, or a chat."""

from typing import Any

from cobeam.reasoning.prompts import Turn
from cobeam.scheduler.datasets.columns import (
    Cell,
    Columns,
    cell_text,
    member,
    objects_in,
    only_one,
    parsed,
)
from cobeam.scheduler.datasets.files.records import Record

_SPEAKERS = {"human": "user", "developer": "system", "gpt": "assistant", "model": "assistant"}


def read_question(
    record: Record, columns: Columns
) -> tuple[str, list[Cell], list[Turn], Cell | None]:
    """Give the question and the objects that it lies in; of a chat, its other turns and reply."""
    cells, objects = columns.find(record, "question"), objects_in(record)
    holders = [cell for cell in cells if isinstance(cell.value, dict)]
    if holders or not cells:
        cells = _within(record, columns, holders or objects)
    if not cells:
        if columns.layout.header.score(record.columns):
            raise record.fault("the question is blank")
        names = ", ".join(record.columns)[:200]
        raise record.fault(f"no question among its columns ({names}); add --question-column")

    texts, earlier, reply = {}, list[Turn](), None
    for cell in cells:
        if turns := _turns(cell.value):
            texts[cell.path], earlier, reply = _read_chat(record, cell.path, turns)
        else:
            texts[cell.path] = cell_text(record, cell)
    if (question := only_one(record, "question", texts)) is None:
        raise record.fault("the question is blank")
    columns.use("question", texts)
    parents = [each for each in objects if cells[0].path.startswith(f"{each.path}.")]

    if "question" not in columns.layout.named:
        for cell in columns.named_like(record, ("instruction",)):
            columns.use("question", [cell.path])
            question = put_before(cell_text(record, cell), question)
    return question, parents, earlier, reply


def put_before(text: str | None, question: str) -> str:
    """Put a text on a line before the question, unless the question begins with it already."""
    return question if text is None or question.startswith(text) else f"{text}\n{question}"


def _within(record: Record, columns: Columns, objects: list[Cell]) -> list[Cell]:
    """Look for the question one level down, and then in an object that it finds there."""
    names = ("question", "problem", "stem", "input", "prompt", "query", "text")
    found = []
    for parent in objects:
        is_question = bool(columns.layout.header.score([parent.path]))
        inner = Record.of(record.place, parent.value)
        cells = columns.named_like(inner, names[:3], names[3 : None if is_question else -1])
        found += [Cell(f"{parent.path}.{cell.path}", cell.value) for cell in cells]
    return found


def _turns(value: Any) -> list[tuple[str, Any]]:
    """List each message's speaker and content; none if the value is no chat."""
    if isinstance(value, str) and not value.startswith("[{"):
        return []
    messages = parsed(value)
    if not (isinstance(messages, list) and all(isinstance(each, dict) for each in messages)):
        return []
    speakers = [str(member(message, "role", "from") or "").lower() for message in messages]
    contents = [member(message, "content", "value") for message in messages]
    turns = zip((_SPEAKERS.get(each, each) for each in speakers), contents, strict=True)
    return list(turns) if all(speakers) else []


def _read_chat(
    record: Record, path: str, turns: list[tuple[str, Any]]
) -> tuple[str | None, list[Turn], Cell | None]:
    """Give the user's last message, the turns before it, and the reply after it."""

    def text_of(content: Any) -> str:
        parts = content if isinstance(content, list) else [content]
        if any(isinstance(part, dict) and member(part, "text") is None for part in parts):
            raise record.fault(f"{path!r} has a message with something other than text in it")
        texts = (member(part, "text") if isinstance(part, dict) else part for part in parts)
        return "\n".join(filter(None, (record.as_text(path, text) for text in texts)))

    said = [(speaker, text) for speaker, content in turns if (text := text_of(content))]
    reply = Cell(path, said.pop()[1]) if said and said[-1][0] == "assistant" else None
    if others := {speaker for speaker, _ in said} - {"system", "user", "assistant"}:
        raise record.fault(
            f"{path!r} has a {min(others)!r} turn; only system, user and assistant go"
        )
    said.sort(key=lambda turn: turn[0] != "system")
    if said and said[-1][0] == "assistant":
        raise record.fault(f"{path!r} ends in two replies, with no question between them")
    return (said[-1][1] if said and said[-1][0] == "user" else None), said[:-1], reply
