"""Splits text into normalized words and numbers, so that "1,540 litres" equals "1540 L"."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from gaslight_eval.evaluate.extraction.patterns import load_phrase_file

MONTHS: dict[str, list[str]] = load_phrase_file("answers")["months"]
UNITS: dict[str, list[str]] = load_phrase_file("answers")["units"]
_CANONICAL_SPELLINGS: dict[str, str] = {
    variant: word
    for word, variants in (load_phrase_file("answers")["spellings"] | MONTHS | UNITS).items()
    for variant in variants
}
_TOKEN = re.compile(
    r"(?=[\w-])(?:[^\W\d_]+"
    r"|(?P<hour>\d{1,2})(?::(?P<minute>\d\d))? ?(?P<half>[apAP])\.?[mM]\b"
    r"|(?P<number>(?:(?<![\w)])-)?(?:\d{1,3}(?:[, ]\d{3})+(?!\d)|\d+)(?:[.:/]\d+)*)(?:st|nd|rd|th)?)"
)
_ZERO_PADDING = re.compile(r"(?<![\d.:])0+(?=\d)|\.0+$")


def tokenize_text(text: str) -> Iterator[tuple[str, int, int]]:
    """Each normalized token of `text` with its start and end index, omitting stop words."""
    word = ""
    for match in _TOKEN.finditer(text):
        previous, word = word, _normalize_token(match[0])
        # "3 hours and 20 minutes" is one value.
        if word != "the" and (previous, word) != ("h", "and"):
            yield word, *match.span()


@lru_cache(maxsize=16384)
def _normalize_token(token: str) -> str:
    match = _TOKEN.fullmatch(token)
    assert match  # `token` is a match of the same pattern.
    if match["hour"]:
        return f"{int(match['hour']) % 12 + 12 * (match['half'] in 'pP')}:{match['minute'] or '00'}"
    if match["number"]:
        number = _ZERO_PADDING.sub("", match["number"].replace(",", "").replace(" ", ""))
        return number.rstrip("0") if number.count(".") == 1 else number
    word = match[0].lower()
    if not word.isascii():
        word = "".join(
            character
            for character in unicodedata.normalize("NFD", word)
            if not unicodedata.combining(character)
        )
    return _CANONICAL_SPELLINGS.get(word, word)
