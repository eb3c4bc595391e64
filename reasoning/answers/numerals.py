"""Rewrites the many ways to spell a number, so that one pattern can read them all."""

import re
import unicodedata
from decimal import Decimal

from text_to_num import alpha2digit

CURRENCY = "[$€£¥₹]"
DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")
_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2212\ufe63"
_TO_ASCII = {
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, _DASHES), "-"),
    ord("\N{FULLWIDTH COMMA}"): ", ",
    ord("\N{FRACTION SLASH}"): "/",
}
_SCALES = {
    2: "hundred",
    3: "thousand|tausend|тысяч[аи]?|千",
    4: "万|萬",
    5: "lakhs?",
    6: "millions?|millionen|millón|millones|mio|миллион(?:а|ов)?|млн|百万|ล้าน",
    7: "crores?|千万",
    8: "亿|億",
    9: "billion|milliarden?|milliards?|mrd|миллиард(?:а|ов)?|млрд",
    12: "trillion",
}
# A scale's character also begins units, such as those for kilometre and kilogram.
_SCALE = "|".join(f"(?P<e{power}>{words})" for power, words in sorted(_SCALES.items())[::-1])
_SCALED = re.compile(
    rf"(?<![\d.,])({DIGITS})(?:[ ~]|\\[ ,]|\\(?:text|mathrm)\{{ ?)*+"
    rf"(?:{_SCALE})(?![a-zа-я米克瓦卡])\}}?",
    re.I,
)
_POWER_OF_TEN = re.compile(
    rf"(?<![\d.,])(?:({DIGITS}) ?(?:\\times|\\cdot|[x*·⋅\N{{MULTIPLICATION SIGN}}]) ?)?10"
    r"(?:\^|\*\*)(?:\{ ?([+-]?\d{1,3}) ?\}|\(([+-]?\d{1,3})\)|([+-]?\d{1,3})(?!\d))"
)
_FRACTION = re.compile(r"(\d?) ?\\[dt]?frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))")
_TYPOGRAPHY = re.compile(rf"\\?{CURRENCY}|\\[,!] ?|(?<=\d)[\u202f\u2009\xa0](?=\d{{3}})")

_STARTS = r"(?<![\d.])(?<!\d,)"
_SPACED = re.compile(rf"{_STARTS}[1-9]\d{{0,2}}(?:(?:[ ~'\u2019]|\\ )\d{{3}})+(?![\d/]|-[a-z])")
_DOTTED = re.compile(rf"{_STARTS}[1-9]\d{{0,2}}(\.\d{{3}})+(,\d+)?(?!\.?\d)")
_INDIAN = re.compile(rf"{_STARTS}\d\d?(?:,\d\d)+,\d{{3}}(?!\d)")
_DECIMAL_COMMA = re.compile(rf"{_STARTS}(0(?=,)|\d{{4,}}|\d+(?!,\d{{3}}(?!\d))),(\d+)(?![,.]?\d)")
# Common words of languages that write 1.000 for a thousand, which text2num can read too.
_LANGUAGES = {
    "de": re.compile(r"\b(?:[Dd](?:er|as)|ist|sind|und|beträgt|lautet|Antwort|insgesamt)\b"),
    "es": re.compile(r"\b(?:[Ee]l|los|las|es|tiene|[Rr]espuesta)\b"),
    "fr": re.compile(r"\b(?:[Ll]es?|est|donc|[Rr]éponse)\b"),
    "pt": re.compile(r"\b(?:é|são|[Rr]esposta)\b"),
    "it": re.compile(r"\b(?:è|sono|[Rr]isposta)\b"),
}
_PARTS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4}
_ORDINAL = r"(\d+)(?:st|nd|rd|th)s?"


def language_of(text: str) -> str:
    """Tell a few languages from English by their most common words."""
    counts = {language: len(words.findall(text)) for language, words in _LANGUAGES.items()}
    english = len(re.findall(r"\b(?:[Tt]he|is|of|and|[Aa]nswer)\b", text))
    return max(counts, key=counts.__getitem__) if max(counts.values()) > english else "en"


def in_ascii(text: str) -> str:
    """Put ASCII for the digits, signs and fractions of other scripts and of typesetting."""
    if text.isascii():
        return text
    text = re.sub(r"(?<=[^\W\d])\u2014(?=\d)", " ", text).translate(_TO_ASCII)
    text = re.sub("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda run: f"^{{{run[0].translate(_SUPERSCRIPTS)}}}", text)
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    return re.sub("[¼-¾⅐-⅞]", _as_frac, text)


def plain(text: str) -> str:
    """Drop the typography inside numbers, and write fractions as 1/2 and powers of ten as 1e3."""

    def with_slash(found: re.Match[str]) -> str:
        before = f"{found[1]} " if found[1] else " " * found[0].startswith(" ")
        return f"{before}{found[2] or found[3]}/{found[4] or found[5]}"

    def in_e_notation(found: re.Match[str]) -> str:
        return f"{found[1] or 1}e{found[2] or found[3] or found[4]}"

    text = _FRACTION.sub(with_slash, in_ascii(text)).replace("{,}", ",")
    text = re.sub(r"([={$]|\\\() ?- (?=[\d$\\])", r"\1-", text)
    return _POWER_OF_TEN.sub(in_e_notation, _TYPOGRAPHY.sub("", text))


def scaled(text: str) -> str:
    """Multiply out scale words, as in "4 million"."""

    def product(found: re.Match[str]) -> str:
        power = int(str(found.lastgroup).removeprefix("e"))
        return format(Decimal(found[1].replace(",", "") + f"e{power}"), "f")

    return _SCALED.sub(product, _SCALED.sub(product, text))  # Twice for "2 hundred thousand".


def localised(text: str, language: str = "en") -> str:
    """Rewrite decimal commas, and thousands that are set off by anything but a comma."""

    def digits(found: re.Match[str]) -> str:
        return re.sub(r"\D", "", found[0])

    def without_dots(found: re.Match[str]) -> str:
        is_decimal = language == "en" and found[0].count(".") == 1 and not found[2]
        return found[0] if is_decimal else found[0].replace(".", "")

    text = _INDIAN.sub(digits, _DOTTED.sub(without_dots, _SPACED.sub(digits, text)))
    return _DECIMAL_COMMA.sub(r"\1.\2", text)


def words_to_digits(sentence: str, language: str = "en") -> str:
    """Rewrite number words. Keep the text short, as text2num takes quadratic time."""
    text = re.sub(r"\bhalf a million\b", "500000", sentence.encode(errors="replace").decode())
    text = re.sub(r"(?i)\ba(?= (?:hundred|thousand|million|billion)\b)", "one", text)
    text = re.sub(r"(?<=[a-z])-(?=half|third|quarter|fourth|fifth)", " ", text)
    text = str(alpha2digit(text, language, threshold=0))
    text = re.sub(r"(?<=\d) and a (?=half|quarter|\d+[a-z]{2}\b)", " 1 ", text)
    text = re.sub(
        rf"(?<=\d) (?:({'|'.join(_PARTS)})|{_ORDINAL})\b",
        lambda part: f"/{part[2] or _PARTS[part[1]]}",
        text,
    )
    return re.sub(r"(?<=\d) and (?=\d+/\d)", " ", re.sub(rf"\b{_ORDINAL}\b", "nth", text))


def _as_frac(character: re.Match[str]) -> str:
    above, below = unicodedata.normalize("NFKD", character[0]).split("\N{FRACTION SLASH}")
    return f"\\frac{{{above}}}{{{below}}}"
