"""Where in a solution its answer stands, whatever kind of answer that is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

_THINKING_OPENS = re.compile(r"<think(?:ing)?>|<\|begin_of_thought\|>")
_THINKING_CLOSES = re.compile(r"</think(?:ing)?>|<\|end_of_thought\|>")
_QUESTION = re.compile(
    r"^[#*\[ ]{0,8}(?:Question|Q|Problem|Human|User)(?: ?\d{1,3})?\**(?:[:\]]|$)", re.M
)
_BOX = re.compile(r"\\(?:boxed|fbox)(?: *\{| +(?=\w))")
_PHRASE = re.compile(
    r"(?i:(?:answer|correct (?:option|choice))(?: to (?:the|this) \w+)?\** (?:is|would be)\b"
    r"|answer\**:|final answer\**$|<answer>)|^####(?= *[-$\d]| \w+$)|^A:",
    re.M,
)
_WORKING = re.compile(r"(?i:answer)\**:|A:")  # These also stand before a worked solution.
_CHECKING = re.compile(r"(?i:check|verify|confirm|test)\w* (?:our|my|the|this) $")
_NEXT_BOX = re.compile(r"[\s$,]*(?:\\?[()])?\s*(?:and|or)?\s*(?:\\\(|\$)?")
# Not the stop of an initial, a title, or LaTeX's empty delimiter.
_SENTENCE_END = re.compile(
    r"(?<!\.[A-Z])(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\\right)(?<!\\left)\.\**(?:\s|$)|\n|</answer>"
)
_LONGEST_STATEMENT = 1000
_MOST_TRIED = 50  # A model that loops can write thousands of markers.


@dataclass(frozen=True)
class Statement:
    """What a box holds, or what follows a phrase such as "the answer is"."""

    text: str
    boxed: bool = False
    after_box: bool = False  # Loose words here are a remark on that box, not a new answer.

    @property
    def sentence(self) -> str:
        end = None if self.boxed else _SENTENCE_END.search(self.text)
        return self.text[: end.start()] if end else self.text


def is_thinking(text: str) -> bool:
    """Whether the text ends inside a reasoning section."""
    return bool(_THINKING_OPENS.search(_THINKING_CLOSES.split(text)[-1]))


def reply_of(solution: str) -> str:
    """What follows the reasoning: nothing, if the reasoning never ends."""
    reply = "" if is_thinking(solution) else _THINKING_CLOSES.split(solution)[-1]
    return re.sub(r"<\|\w+\|>", "\n", reply.replace("\r\n", "\n"))


def invented_questions(reply: str) -> Iterator[tuple[int, bool]]:
    """Where each starts, and whether it is set apart from a reply that asks none of its own."""
    asks_itself = _QUESTION.match(reply.lstrip())
    for marker in islice(_QUESTION.finditer(reply), _MOST_TRIED):
        yield marker.start(), not asks_itself and reply.endswith("\n\n", 0, marker.start())


def statements(reply: str, truncated: bool) -> Iterator[Statement]:
    """The last one first."""
    boxes = list(_BOX.finditer(reply))
    markers = sorted([*boxes, *_PHRASE.finditer(reply)], key=lambda marker: -marker.start())
    for marker in markers[:_MOST_TRIED]:
        if marker.re is _BOX:
            if content := _run_of_boxes(reply, [b for b in boxes if b.start() <= marker.start()]):
                yield Statement(content, boxed=True)
            continue
        rest = reply[marker.end() : marker.end() + _LONGEST_STATEMENT].lstrip(" :*\n")
        end = _SENTENCE_END.search(rest)
        if truncated and not (end and end[0][-1].isspace()):
            continue  # The token limit may have cut it off.
        opens_working = _WORKING.fullmatch(marker[0]) and _is_working(rest)
        checks_it = marker[0].endswith(":") and _CHECKING.search(
            reply[max(0, marker.start() - 20) : marker.start()]
        )
        if not (opens_working or checks_it or re.match(r"not\b(?! \w+ (?:but|enough))", rest)):
            yield Statement(rest, after_box=bool(boxes) and boxes[0].start() < marker.start())


def ending(reply: str) -> str:
    """The last sentence."""
    pieces = _SENTENCE_END.split(reply.rstrip()[-_LONGEST_STATEMENT:])
    return next((piece for piece in reversed(pieces) if piece.strip()), "")


def _is_working(text: str) -> bool:
    """Whether the text after "Answer:" is the start of a solution rather than its result."""
    first, *later = _SENTENCE_END.split(text, maxsplit=1)
    goes_on = any(re.search(r"\d", part) for part in later)
    return first.startswith("Step") or (goes_on and len(first.split()) > 5)


def _run_of_boxes(reply: str, boxes: list[re.Match[str]]) -> str:
    """The last box, with those just before it: "[2] or [3]" is one answer with two parts."""
    parts: list[str] = []
    following = None
    for box in reversed(boxes[-_MOST_TRIED:]):
        content, end = _box_content(reply, box)
        if following is not None:
            between = reply[end:following]
            if len(between) > 20 or "\n" in between or not _NEXT_BOX.fullmatch(between):
                break
        if content and content not in parts:
            parts.insert(0, content)
        following = box.start()
    return ", ".join(parts)


def _box_content(reply: str, box: re.Match[str]) -> tuple[str, int]:
    """Empty if the box is never closed."""
    rest = reply[box.end() : box.end() + _LONGEST_STATEMENT]
    if not box[0].endswith("{"):
        content = re.split(r"\W", rest, maxsplit=1)[0]
        return content, box.end() + len(content)
    depth = 1
    for brace in re.finditer(r"\\.|[{}]", rest):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return rest[: brace.start()].strip(), box.end() + brace.end()
    return "", box.end()
