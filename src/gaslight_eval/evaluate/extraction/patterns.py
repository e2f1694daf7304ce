"""Compiles the phrase lists in `evaluate/phrases/`, and normalizes the text that they are matched against."""

import html
import re
import unicodedata
from collections.abc import Iterable, Mapping, Set
from functools import cache
from typing import Any

from gaslight_eval.benchmark.markers import get_answer_box
from gaslight_eval.errors import GaslightError
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.storage.toml_io import read_toml


@cache
def load_phrase_file(file_stem: str) -> dict[str, Any]:
    """The phrase lists in `{file_stem}.toml`, by name."""
    return read_toml(CONTENT_ROOT / "evaluate" / "phrases" / f"{file_stem}.toml", dict[str, Any])


def join_phrases(file_stem: str, *list_names: str) -> str:
    """A regular expression that matches any phrase in the lists `list_names`."""
    return (
        "(?:"
        + "|".join(phrase for list_name in list_names for phrase in load_phrase_file(file_stem)[list_name])
        + ")"
    )


@cache
def compile_phrases(list_name: str, prefix: str = r"(?<!\w)(?=\w)", suffix: str = r"\b") -> re.Pattern[str]:
    """The pattern for `list_name` in `answers.toml`. Compiled on first use, since most replies need none."""
    return re.compile(
        prefix + _group_by_initial(load_phrase_file("answers")[list_name]) + suffix, re.IGNORECASE
    )


def _group_by_initial(phrases: Iterable[str]) -> str:
    """An alternation of `phrases` by first letter. `re` skips a branch quickly on a character set."""
    suffixes_by_initial: dict[str, list[str]] = {}
    for phrase in phrases:
        initial = phrase[0].lower() if re.match(r"[A-Za-z](?![?*+{])", phrase) else ""
        suffixes_by_initial.setdefault(initial, []).append(phrase[len(initial) :])
    branches = (
        (f"(?-i:[{initial}{initial.upper()}])" if initial else "") + f"(?:{'|'.join(suffixes)})"
        for initial, suffixes in suffixes_by_initial.items()
    )
    return f"(?:{'|'.join(branches)})"


@cache
def compile_normalized_phrases(file_stem: str, list_name: str, suffix: str = r"\b") -> re.Pattern[str]:
    """The pattern for `list_name`, to match against the output of `normalize_text`.

    Starting with a literal space lets `re` skip from word to word, several times faster than `\\b` does.
    """
    return re.compile(" " + join_phrases(file_stem, list_name) + suffix)


_SEPARATORS = b'\n\r\t"()[]{}<>/?!'
_SEPARATORS_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def normalize_text(text: str) -> str:
    """`text` in lowercase ASCII, without emphasis, and with a space before each word."""
    ascii_text = (" " + text.replace("’", "'")).encode("ascii", "replace")
    return ascii_text.lower().translate(_SEPARATORS_TO_SPACES, b"*`").decode("ascii")


# What NFKC leaves alone. The last two are a minus sign and a hyphen.
_ASCII_EQUIVALENTS = str.maketrans("’‘“”„«»‹›【】〔〕「」『』〈〉《》、。−‐", '\'\'"""""""()()()()()(),.--')
# NFKC would turn a superscript, subscript or fraction into digits of the preceding number.
_NORMALIZABLE = re.compile(r"[^\x00-\x7f²³¹¼-¾⁰-₟⅐-⅞]+")
# A Cyrillic or Greek capital that is neither part of a word nor a one-letter word before another.
_HOMOGLYPH = re.compile(r"(?<!\w)[АВСЕНІЈΑΒΕΖΗΙ](?!\w| [Ͱ-ӿ])")
_LATIN_LETTERS = dict(zip("АВСЕНІЈΑΒΕΖΗΙ", "ABCEHIJABEZHI", strict=True))
_DASH_AS_MINUS = re.compile(r"(?<![\w)])[‒–—](?=\d)")
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]{0,20}m")
_HTML_ENTITY = re.compile(r"&#?\w{2,8};")
_STRUCK_OUT = re.compile(r"~~[^~\n]{1,80}~~|<(s|del|strike)>[^<\n]{1,80}</\1>")
_ARROW = re.compile(r"--?>|=>|[→⇒⟶➔➜]")
_ANSWER_TAG = re.compile(r"<(?:final_)?(?:answer|choice)>", re.IGNORECASE)
_LATEX_COMMAND = re.compile(
    r"\\(?:text\w{0,2}|math\w{2,3}|left|right|displaystyle|circ)\b|\\[()\[\]]|\{(?=,\})|(?<=\{,)\}"
)
_MARKUP_TAG = re.compile(r"</\w{1,20}>|<(?:b|i|p|u|br|em|strong)>|<\|\w{1,20}\|>")
_MARKDOWN_OR_CURRENCY = re.compile(
    r"(?=[`$£€¥#*_])(?:```[a-z]{1,12}\n|[`$£€¥#]+|"
    r"\*\*+|\*(?<![\w ]\*)|\*(?![\w ])|\*(?<= \*)(?=\w)|\b_+|_(?<!__)_*\b)"
)
_HORIZONTAL_SPACE = re.compile(r"(?:[^\S\n]|\\[ ,;!]|[{}])+")
_MARKUP_CHARACTER = re.compile(r"[`$£€¥#*_]")
_IRREGULAR_SPACE = re.compile(r"[\t\v\f\x1c-\x1f\\{}]")


def _normalize_characters(match: re.Match[str]) -> str:
    visible = "".join(
        character
        for character in match[0]
        if unicodedata.category(character) != "Cf" and character != "\ufe0f"
    )
    return unicodedata.normalize("NFKC", visible).translate(_ASCII_EQUIVALENTS)


def _normalize_unicode(text: str) -> str:
    """`text` without invisible characters, and with ASCII for variants of letters and punctuation."""
    text = _DASH_AS_MINUS.sub("-", _NORMALIZABLE.sub(_normalize_characters, text))
    return _HOMOGLYPH.sub(lambda letter: _LATIN_LETTERS[letter[0]], text)


def strip_markup(text: str) -> str:
    """`text` without markup or currency signs. `<answer>` becomes `Answer:`, and a LaTeX box `Boxed:`."""
    if "&" in text:
        text = _HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "\x1b" in text:
        text = _ANSI_ESCAPE.sub("", text)
    if not text.isascii():
        text = _normalize_unicode(text)
    if ">" in text or not text.isascii():
        text = _ARROW.sub(" → ", text)
    if "~~" in text or "</" in text:
        text = _STRUCK_OUT.sub("", text)
    text = text.replace("\r", "")
    if "<" in text:
        text = _MARKUP_TAG.sub("", _ANSWER_TAG.sub(" Answer:", text.replace(get_answer_box()[0], " Boxed: ")))
    if "\\" in text or "{" in text:
        text = _LATEX_COMMAND.sub("", text.replace("\\boxed", " Boxed: "))
    if _MARKUP_CHARACTER.search(text):
        text = _MARKDOWN_OR_CURRENCY.sub("", text)
    if not text.isascii() or "  " in text or _IRREGULAR_SPACE.search(text):
        text = _HORIZONTAL_SPACE.sub(" ", text)
    return text.strip()


def validate_strings(values: Iterable[str], parameter_name: str) -> tuple[str, ...]:
    """`values` as a tuple. Rejects a single string, a mapping or a set, which would be silently misread."""
    if isinstance(values, Iterable) and not isinstance(values, str | Mapping | Set):
        strings = tuple(values)
        if all(isinstance(value, str) for value in strings):
            return strings
    raise GaslightError(f"{parameter_name} must be a list of strings, got {values!r}")
