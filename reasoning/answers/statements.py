"""Where in a reply its answer stands, whatever kind of answer that is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

_QUESTION = re.compile(
    r"^[#*\[ ]{0,8}(?:Question|Q|Problem|Human|User|Frage|Pregunta|Вопрос|Задача|问题|問題)"
    r"(?: ?\d{1,3})?\*{0,3}(?: ?[:\]\uff1a]|$)",
    re.M,
)
_BOX = re.compile(r"\\(?:boxed|fbox)(?: {0,8}\{| {1,8}(?=\w))")
_NEXT_BOX = re.compile(r"[\s$,]*(?:\\?[()])?\s*(?:and|or|to)?\s*(?:\\\(|\$)?")
_TAG = re.compile(r"<(answer|final_answer)>", re.I)

# Each language's word for "answer", and for "is". A colon will do for the second.
_CUES = {
    r"answer(?: to (?:the|this) \w{1,20})?|correct (?:option|choice)": r" (?:is|would be)\b| ?=",
    r"antwort": r" (?:ist|lautet)\b",
    r"r[ée]ponse(?: finale| correcte)?": r" est\b",
    r"respuesta(?: final| correcta)?": r" es\b",
    r"r[ei]sposta(?: finale?| corrett?a)?": r" [éè]\b",
    r"ответ": r" (?:[-\u2013\u2014] |равен|это)",
    r"jibu(?: sahihi| la mwisho)?": r" ni\b",
    r"答案|答え|正解|回答|答": r"(?:应该)?[是为為选]|は、?",
    r"정답|답": r"은",
    r"คำตอบ(?:สุดท้าย)?": r" ?คือ",
    r"উত্তর(?:টি)?": r" (?:হলো|হল|হচ্ছে)",
    r"సమాధానం|జవాబు": r" (?=\d)",
}
_CUE = re.compile(
    "(?i:"
    + "|".join(rf"(?:{noun})\*{{0,3}}(?:{verb}| ?[:\uff1a])" for noun, verb in _CUES.items())
    + r"|final answer\*{0,3}$|^#{1,6} answer$|故选)|^####(?= {0,8}[-$\d]| \w+$)|^A:",
    re.M,
)

_STRING = r""""(?:\\.|[^"\\]){0,20000}+"|'(?:\\.|[^'\\]){0,20000}+'"""
_VALUE = rf"{_STRING}|\[[^\[\]]{{0,20000}}+\]|[-+.\w]{{1,200}}+"
_FIELD = re.compile(r"""["'](?:(?:final|correct)[ _]?)?(?:answer|choice)["'] ?:\s{0,20}""", re.I)
_FIELD_VALUE = re.compile(rf"({_VALUE})(?:\s*+,\s*+(?:{_STRING}) ?:\s*+(?:{_VALUE}))*+", re.S)

_CHECKING = re.compile(r"(?i:check|verify|confirm|test)\w* (?:our|my|the|this) $")
_DENIAL = re.compile(r"(?:(?:definitely|certainly|clearly) )?not\b(?! enough)[ *]*")
_STEP = r"(?i:steps?|case|schritt|étape|paso|шаг|步骤|ステップ) ?#?\d{1,3}\b"
_STEP_LABEL = re.compile(rf"\b{_STEP}(?:(?<=s \d) and \d\b)?\**[:.)]?|第\d{{1,3}}步")
# Not the stop of an initial, a title, or LaTeX's empty delimiter.
_SENTENCE_END = re.compile(
    r"(?<!\.[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|vs))(?<!\b(?:Mrs|Rev|Gen|Sgt))(?<!\b(?:Prof|Capt))"
    r"(?<!\\right)(?<!\\left)\.\*{0,3}(?:\s|$)|[\n。।]"
)
_LONGEST_STATEMENT = 1000
_MOST_TRIED = 50  # A model that loops can write thousands of markers.


@dataclass(frozen=True)
class Statement:
    """What a box, a tag or a JSON field holds, or what follows a cue such as "the answer is"."""

    text: str
    end: int = 0  # Where its first clause ends in the reply.
    cue: str = ""
    boxed: bool = False
    enclosed: bool = False  # In a tag or a field, which may hold a whole solution.
    denial: str = ""  # The "not" that stood before the text.
    after_box: bool = False  # Loose words here are a remark on that box, not a new answer.

    @property
    def sentence(self) -> str:
        return self.text if self.boxed else first_sentence(self.text)


def before_invented_questions(reply: str) -> Iterator[tuple[str, str | None]]:
    """Go through the questions that a model puts to itself.

    Give the text since the last one, and all the text before if the question is set apart from it.
    """
    asks_itself, start = _QUESTION.match(reply.lstrip()), 0
    for marker in islice(_QUESTION.finditer(reply), _MOST_TRIED):
        set_apart = not asks_itself and reply.endswith("\n\n", 0, marker.start())
        yield reply[start : marker.start()], reply[: marker.start()] if set_apart else None
        start = marker.start()


def statements(reply: str, truncated: bool) -> Iterator[Statement]:
    """Find the places that state an answer outright, the last one first."""
    boxes = list(_BOX.finditer(reply))
    markers = [(m.start(), m) for m in (*boxes, *_CUE.finditer(reply), *_TAG.finditer(reply))]
    # A field counts where its object ends, so a cue in another of its fields does not overrule it.
    for field in list(_FIELD.finditer(reply))[-_MOST_TRIED:]:
        if value := _FIELD_VALUE.match(reply, field.end()):
            markers.append((value.end(), value))
    markers.sort(key=lambda marker: (marker[0], marker[1].start()), reverse=True)

    for _, marker in markers[:_MOST_TRIED]:
        if marker.re is _BOX:
            found = _in_boxes(reply, [box for box in boxes if box.start() <= marker.start()])
        elif marker.re is _TAG:
            found = _in_tag(marker, truncated)
        elif marker.re is _FIELD_VALUE:
            found = _in_field(marker, truncated)
        else:
            found = _after_cue(marker, truncated, bool(boxes) and boxes[0].start() < marker.start())
        if found:
            yield found


def first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text, maxsplit=1)[0]


def last_sentences(reply: str) -> list[str]:
    pieces = _SENTENCE_END.split(reply.rstrip()[-_LONGEST_STATEMENT:])
    return [piece for piece in pieces if piece.strip()]


def ending(reply: str) -> str:
    """Give the last sentence."""
    return "".join(last_sentences(reply)[-1:])


def without_step_labels(text: str) -> str:
    """Drop "Step 3:" and the like, and the numbers of a numbered list."""
    if re.search(r"^\W{0,4}1[.)] ", text, re.M):
        text = re.sub(r"^\W{0,4}\d\d?[.)]\** (?=\S)", "", text, flags=re.M)
    return _STEP_LABEL.sub("", text)


def is_working(text: str) -> bool:
    """Tell whether a text begins as a solution does, and not with its result."""
    first, *later = _SENTENCE_END.split(text, maxsplit=1)
    goes_on = any(re.search(r"\d", part) for part in later)
    return bool(re.match(_STEP, first)) or (goes_on and len(first.split()) > 5)


def _after_cue(cue: re.Match[str], truncated: bool, after_box: bool) -> Statement | None:
    following = cue.string[cue.end() : cue.end() + _LONGEST_STATEMENT]
    rest = following.lstrip(" :*\n\uff1a")
    stop = _SENTENCE_END.search(rest)
    if truncated and not (stop and (stop[0][-1].isspace() or "." not in stop[0])):
        return None  # The token limit may have cut it off.
    before = cue.string[max(0, cue.start() - 20) : cue.start()]
    # "Answer:" also stands before a worked solution, and before a check.
    if cue[0].endswith((":", "\uff1a")) and (is_working(rest) or _CHECKING.search(before)):
        return None
    end = cue.end() + len(following) - len(rest) + len(re.split("[,;] ", first_sentence(rest))[0])
    denial = _DENIAL.match(rest)
    if denial and (instead := re.search(r"\bbut(?: rather)? ", first_sentence(rest))):
        rest, denial = rest[instead.end() :], None
    negation = denial[0] if denial else ""
    text = rest.removeprefix(negation)
    return Statement(text, end, f"{before}{cue[0]} ", denial=negation, after_box=after_box)


def _in_tag(tag: re.Match[str], truncated: bool) -> Statement | None:
    text, closed, _ = tag.string[tag.end() :].partition(f"</{tag[1]}>")
    return Statement(text.strip(), enclosed=True) if closed or not truncated else None


def _in_field(field: re.Match[str], truncated: bool) -> Statement | None:
    """Undo only the escapes that LaTeX does not have, since models leave its backslashes single."""

    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[2], 16)) if escape[2] else escape[1] or "\n"

    value = field[1]
    if truncated and field.end(1) == len(field.string):
        return None
    if value[0] in "\"'":
        escapes = r"""\\(?:(["'\\/])|u(?![dD][89a-fA-F]|000)([0-9a-fA-F]{4})|n(?![a-z]))"""
        value = re.sub(escapes, unescaped, value[1:-1])
    elif value[0] == "[":
        value = re.sub(r"[\"']", "", " ".join(value[1:-1].split()))
    elif value in ("null", "None"):
        value = "unknown"
    return _in_boxes(value, list(_BOX.finditer(value))) or Statement(value.strip(), enclosed=True)


def _in_boxes(reply: str, boxes: list[re.Match[str]]) -> Statement | None:
    """Take the last box, with those just before it: "[2] or [3]" is one answer with two parts."""
    parts: list[str] = []
    following = None
    for box in reversed(boxes[-_MOST_TRIED:]):
        content, end = _box_content(reply, box)
        if following is not None:
            between = reply[end:following]
            is_apart = end > following or len(between) > 20 or "\n" in between
            if is_apart or not _NEXT_BOX.fullmatch(between):
                break
        if content and content not in parts:
            parts.insert(0, content)
        following = box.start()
    return Statement(", ".join(parts), boxed=True) if parts else None


def _box_content(reply: str, box: re.Match[str]) -> tuple[str, int]:
    """Give the content and its end. The content is empty if the box is never closed."""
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
