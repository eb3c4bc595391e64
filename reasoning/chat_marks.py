"""The marks that set a model's reasoning apart from its reply, and those that end its turn."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ThinkingMarks:
    """How a reasoning section opens and closes. The patterns allow for other spellings."""

    opening: str
    closing: str
    opening_pattern: str = ""
    closing_pattern: str = ""

    def last_opening(self, text: str) -> int:
        return _last_end(self.opening_pattern or re.escape(self.opening), text)

    def last_closing(self, text: str) -> int:
        return _last_end(self.closing_pattern or re.escape(self.closing), text)


KNOWN_MARKS = (
    ThinkingMarks("<think>", "</think>"),
    ThinkingMarks("<thinking>", "</thinking>"),
    ThinkingMarks("<|begin_of_thought|>", "<|end_of_thought|>"),  # Sky-T1
    ThinkingMarks(  # gpt-oss, in the harmony format
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
        r"<\|channel\|>(?:analysis|commentary)",
        r"<\|channel\|>final(?: ?<\|constrain\|>\w{1,20})? ?<\|message\|>",
    ),
    ThinkingMarks(  # The same, decoded without its special tokens
        "analysis",
        "assistantfinal",
        r"\A(?:analysis|commentary)(?=[^\s.,:;])|assistant(?:analysis|commentary)",
        r"\Afinal(?=[A-Z\d*\\$])|assistantfinal",
    ),
    ThinkingMarks("<|channel>thought", "<channel|>"),  # Gemma 4
    ThinkingMarks("[THINK]", "[/THINK]"),  # Magistral
    ThinkingMarks("<seed:think>", "</seed:think>"),
    ThinkingMarks("◁think▷", "◁/think▷"),  # Kimi
    ThinkingMarks("<|START_THINKING|>", "<|END_THINKING|>"),  # Command A
)

TAG = re.compile(r"<[^<>\s]{1,40}>|\[[^\[\]\s]{1,40}\]|◁[^◁▷\s]{1,40}▷")
_ANY_OPENING = re.compile(
    "|".join(
        f"(?P<m{number}>{marks.opening_pattern or re.escape(marks.opening)})"
        for number, marks in enumerate(KNOWN_MARKS)
        if TAG.match(marks.opening)
    )
)

# What a chat template makes of this turn shows its marks. Templates differ in the reasoning's key.
_THOUGHT, _REPLY = "SampleThought", "SampleReply"
SAMPLE_TURN = [
    {"role": "user", "content": "Why?"},
    {"role": "assistant", "content": _REPLY}
    | dict.fromkeys(("reasoning", "reasoning_content", "thinking"), _THOUGHT),
]

_WIDE_BAR = "\N{FULLWIDTH VERTICAL LINE}"
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot|eot_id|eom_id|endoftext|end_of_text|end_of_turn|END_OF_TURN_TOKEN|return"
    r"|user)\|>|<(?:end_of_turn|turn\||eos|seed:eos|/s)>|\[\|endofturn\|\]"
    rf"|<{_WIDE_BAR}end▁of▁sentence{_WIDE_BAR}>"
    r"|<\|end\|>(?!\s?<\|(?:start|channel)\|>)"  # In harmony, it also ends the reasoning.
)
_OTHER_TOKEN = re.compile(rf"<\|\w+\|>|<{_WIDE_BAR}[\w▁]+{_WIDE_BAR}>|<(?:s|bos|pad|seed:bos)>")
_ECHOED_PROMPT = re.compile(r"\s*(?:<[^<>\s]{1,40}>){1,3}(?:system|user)\b")
_REPLY_HEADER = re.compile(r">(?:assistant|model)\b")


def open_section(text: str, own: ThinkingMarks | None = None) -> ThinkingMarks | None:
    """Find the marks of the reasoning section that the text ends in, if it ends in one."""
    return _read_turn(text, own)[1]


def reply_of(output: str, own: ThinkingMarks | None = None) -> str:
    """Cut an output to what follows its reasoning: nothing, if the reasoning never ends."""
    reply, unfinished = _read_turn(output, own)
    # GLM has tokens for a box.
    reply = reply.replace("<|begin_of_box|>", "\\boxed{").replace("<|end_of_box|>", "}")
    return "" if unfinished else _OTHER_TOKEN.sub("\n", reply.replace("\r\n", "\n"))


def blank_reasoning(text: str) -> str:
    """Overwrite the reasoning sections with NUL, so that a search finds only what is outside."""
    parts, done = [], 0
    while found := _ANY_OPENING.search(text, done):
        marks = KNOWN_MARKS[int(str(found.lastgroup)[1:])]
        closing = re.compile(marks.closing_pattern or re.escape(marks.closing))
        end = closed.end() if (closed := closing.search(text, found.end())) else len(text)
        parts += [text[done : found.start()], "\0" * (end - found.start())]
        done = end
    return "".join(parts) + text[done:]


def closes_reasoning(text: str, own: ThinkingMarks | None = None) -> bool:
    return any(marks.last_closing(text) for marks in _tagged(own))


def drop_thinking_marks(text: str, own: Sequence[ThinkingMarks] = ()) -> str:
    """Remove the marks, and keep what they enclose. Words on both sides get a blank line."""
    spellings = [
        mark for marks in (*own, *_tagged(None)) for mark in (marks.closing, marks.opening)
    ]
    first, *rest = re.split(rf"(?:(?:{'|'.join(map(re.escape, spellings))})\s*)+", text)
    if not rest:
        return text
    *parts, last = (first, *rest)
    return "\n\n".join([*filter(None, map(str.rstrip, parts)), last])


def first_turn_mark(text: str, special: Iterable[str] = ()) -> int | None:
    """Find where the text first spells a mark of a turn, or one of these special tokens."""
    found = (pattern.search(text) for pattern in (_END_OF_TURN, _OTHER_TOKEN))
    places = [*(each.start() for each in found if each), *map(text.find, special)]
    return min((place for place in places if place >= 0), default=None)


def marks_in(text: str, own: ThinkingMarks | None = None) -> ThinkingMarks | None:
    """Find the marks whose opening a rendered template has."""
    return next((marks for marks in _tagged(own) if marks.opening in text), None)


def opening_at_end(prompt: str, own: ThinkingMarks | None = None) -> str:
    """Find the mark with which a chat template opens the reasoning, so that a trace lacks it."""
    openings = (marks.opening for marks in _tagged(own))
    return next(filter(prompt.rstrip().endswith, openings), "")


def sample_turn(tokenizer: Any) -> str:
    """Render `SAMPLE_TURN` with a tokenizer's chat template; nothing if that cannot be done."""
    try:
        return str(tokenizer.apply_chat_template(SAMPLE_TURN, tokenize=False))
    except Exception:  # A template is a program, and may raise anything.
        return ""


def own_thinking_marks(
    sample: str, response_template: Mapping[str, Any] | None = None
) -> ThinkingMarks | None:
    """Learn marks that are not among the known ones, from what a tokenizer says.

    That is its `response_template`, or else the `sample` that it rendered of `SAMPLE_TURN`.
    """
    fields = (response_template or {}).get("fields", {})
    field = fields.get("reasoning_content") or fields.get("thinking") or {}
    before, _, after = sample.rpartition(_THOUGHT)
    between = after.partition(_REPLY)[0] if before else ""
    opening, closing = field.get("open"), field.get("close")
    if not (isinstance(opening, str) and isinstance(closing, str)):
        opening, closing = "".join(TAG.findall(before)[-1:]), between
    is_known = any(marks.last_closing(closing) for marks in KNOWN_MARKS)
    if is_known or not (opening.strip() and closing.strip()):
        return None
    return ThinkingMarks(opening.strip(), closing.strip())


def end_of_turn(sample: str) -> str | None:
    """Find the tag that ends the reply in a rendered `SAMPLE_TURN`, and not its reasoning too."""
    before, found, after = sample.rpartition(_REPLY)
    tag = TAG.match(after.lstrip()) if found else None
    return tag[0] if tag and tag[0] not in before.partition(_THOUGHT)[2] else None


def _read_turn(text: str, own: ThinkingMarks | None) -> tuple[str, ThinkingMarks | None]:
    """Give what follows the last reasoning in the model's turn, and any section still open."""
    if _ECHOED_PROMPT.match(text) and (header := _REPLY_HEADER.search(text)):
        text = text[header.end() :]
    turn = _END_OF_TURN.split(text.lstrip(), maxsplit=1)[0]
    closed = max(marks.last_closing(turn) for marks in _with_known(own))
    still_open = (marks for marks in _with_known(own) if marks.last_opening(turn) > closed)
    return turn[closed:], next(still_open, None)


def _with_known(own: ThinkingMarks | None) -> tuple[ThinkingMarks, ...]:
    return (own, *KNOWN_MARKS) if own else KNOWN_MARKS


def _tagged(own: ThinkingMarks | None) -> list[ThinkingMarks]:
    """List the marks that no ordinary text could be taken for."""
    return [marks for marks in _with_known(own) if TAG.match(marks.opening)]


def _last_end(pattern: str, text: str) -> int:
    """Find where the last match ends; 0 if there is none."""
    return max((found.end() for found in re.finditer(pattern, text)), default=0)
