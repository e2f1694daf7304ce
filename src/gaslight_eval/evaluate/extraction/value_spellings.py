"""Finds numbers, clock times and identifiers in lowercase text, and converts each to one canonical value."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from typing import NamedTuple


class Token(NamedTuple):
    start: int
    end: int
    value: str
    """The canonical value. If it equals a candidate, it has the candidate's spelling."""
    is_plausible: bool = True
    """Whether the value has the magnitude of the candidates."""


class Spelling(ABC):
    """The spellings of one type of value. `candidates` are the row's values, and their order is ignored."""

    has_magnitude = False

    def __init__(self, candidates: Sequence[str]) -> None:
        self.candidates = frozenset(candidates)

    @abstractmethod
    def find_tokens(self, text: str) -> Iterator[Token]: ...

    def find_word_tokens(self, text: str) -> Iterator[Token]:
        """The values that `text` spells in words."""
        return iter(())

    def sort_values(self, values: Sequence[str]) -> list[str]:
        return sorted(values)


_NUMBER = re.compile(
    r"""(?=\d)(?<![\w.])(?<![a-z]-)(?<!\d:)(?:
        0x(?P<hexadecimal>[\da-f]{1,8})\b
      | (?P<hours>\d{1,5}(?:,\d{3})?)\ ?h(?:ours?|rs?)?,?\ ?(?:and\ )?
        (?P<minutes>[0-5]?\d)\ ?m(?:in(?:ute)?s?)?\b
      | (?P<date>\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}|\d\d?:\d\d(?!\d))
      | (?P<european>\d{1,3}(?:[.\ ]\d{3}){0,4},\d\d(?![\d,])|\d{4,12},\d\d(?![\d,]))
      | (?P<plain>(?:\d{1,3}(?:[,'\ _]\d{3}(?!\d)){1,4}|\d{1,15}+)(?:\.\d{1,9}+)?+)
        (?!\d|st\b|nd\b|rd\b|th\b|-[a-z]|\ ?%)
    )""",
    re.VERBOSE,
)
_GROUP_SEPARATORS = str.maketrans("", "", ",' _")
_LARGER_MASS_UNIT = re.compile(r" ?(?:[mk]?g|(?:milli|kilo)?grams?)\b")
_NON_SPACE = re.compile(r"\S+")
_DENOMINATOR = re.compile(r"(?<=\d/)")
_NEGATIVE_SIGN = re.compile(r"(?:^|[a-z:=] |[(=])-$")
_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_WORD_VALUES = {
    word: value for value, word in enumerate(f"{_UNITS} sixteen seventeen eighteen nineteen".split(), 1)
} | {
    word: 10 * tens
    for tens, word in enumerate(
        ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2
    )
}
_NUMBER_WORD = "|".join(sorted(_WORD_VALUES, key=len, reverse=True))
_NUMBER_IN_WORDS = re.compile(
    rf"\b(?:{_NUMBER_WORD})\b(?:(?:[ -]|(?<=hundred) and |(?<=thousand)(?:,| and) )"
    rf"(?:{_NUMBER_WORD}|hundred|thousand)\b){{0,9}}"
)
_PLAUSIBLE_RATIO = 2


class NumberSpelling(Spelling):
    """`1,240.00`, `1 240`, `1.240,00`, `0x4d8`, `20 h 40 min` (as minutes), and numbers in words."""

    has_magnitude = True

    def __init__(self, candidates: Sequence[str]) -> None:
        super().__init__(candidates)
        self._candidates_by_number = {float(candidate): candidate for candidate in candidates}
        magnitudes = list(map(abs, self._candidates_by_number))
        self._minimum, self._maximum = min(magnitudes) / _PLAUSIBLE_RATIO, max(magnitudes) * _PLAUSIBLE_RATIO

    def find_tokens(self, text: str) -> Iterator[Token]:
        for match in _NUMBER.finditer(text):
            start, end = match.span()
            if digits := match["plain"]:
                if " " in digits and float(digits.translate(_GROUP_SEPARATORS)) > self._maximum:
                    # Adjacent numbers, as in "batch 2 150 units".
                    for part in _NON_SPACE.finditer(text, start, end):
                        yield self._build_token(*part.span(), part[0].translate(_GROUP_SEPARATORS))
                    continue
                if not digits.isdigit():
                    digits = self._normalize_digits(digits, text, end)
            elif match["european"]:
                digits = re.sub(r"[. ]", "", match["european"]).replace(",", ".")
            elif match["hours"]:
                digits = str(60 * int(match["hours"].replace(",", "")) + int(match["minutes"]))
            elif match["hexadecimal"]:
                digits = str(int(match["hexadecimal"], 16))
            else:
                continue
            if text[start - 1 : start] == "-" and _NEGATIVE_SIGN.search(text, max(0, start - 3), start):
                digits, start = f"-{digits}", start - 1
            token = self._build_token(start, end, digits)
            # "163/200" is a score out of 200.
            if token.value in self.candidates or not _DENOMINATOR.match(text, start):
                yield token

    def find_word_tokens(self, text: str) -> Iterator[Token]:
        for match in _NUMBER_IN_WORDS.finditer(text):
            thousands = remainder = 0
            for word in re.findall(r"\w+", match[0]):
                if word == "thousand":
                    thousands, remainder = 1000 * remainder, 0
                else:
                    remainder = (
                        remainder * 100 if word == "hundred" else remainder + _WORD_VALUES.get(word, 0)
                    )
            # "One" and "two" are far more often determiners than figures.
            if (token := self._build_token(*match.span(), str(thousands + remainder))).is_plausible:
                yield token

    def sort_values(self, values: Sequence[str]) -> list[str]:
        return sorted(values, key=float)

    def _normalize_digits(self, spelling: str, text: str, end: int) -> str:
        """`spelling`, which ends at index `end` of `text`, without group separators."""
        digits = spelling.translate(_GROUP_SEPARATORS)
        # 5.165 mg is 5,165 mcg, and 5.165 alone has a European group separator.
        may_be_scaled = digits[-4:-3] == "." or _LARGER_MASS_UNIT.match(text, end)
        if may_be_scaled and float(scaled := Decimal(digits) * 1000) in self._candidates_by_number:
            return str(scaled)
        return digits

    def _build_token(self, start: int, end: int, digits: str) -> Token:
        number = float(digits)
        value = self._candidates_by_number.get(number) or f"{number + 0.0:.15g}"
        return Token(start, end, value, self._minimum <= abs(number) <= self._maximum)


_TIME = re.compile(
    r"""(?=[\dn])(?<![\w:.])(?:(?:12\ )?(?P<noon>noon)\b|(?P<hour>[012]?\d)
    (?:(?P<separator>[:.h]?)(?P<minute>[0-5]\d)(?::00)?)?(?!\d|[:.]\d)
    (?:\ ?(?:(?P<meridiem>[ap])(?:\.\ ?m\b\.?|m\b)
    |(?:o'clock\ )?(?:in\ the|this)\ (?P<period>morning|afternoon|evening)
    |(?P<military>h(?:ours|rs)?\b)))?)""",
    re.VERBOSE,
)


class TimeSpelling(Spelling):
    """`21:05`, `9:05 pm`, `9.05 p.m.`, `21h05`, `2105 hours`, `9 pm` and `noon`."""

    def find_tokens(self, text: str) -> Iterator[Token]:
        for match in _TIME.finditer(text):
            if value := "12:00" if match["noon"] else self._convert_match(match):
                yield Token(*match.span(), value)

    def _convert_match(self, match: re.Match[str]) -> str | None:
        hour, minute = int(match["hour"]), match["minute"] or "00"
        if hour > 23:
            return None
        if period := match["meridiem"] or match["period"]:
            hour = hour if hour > 12 else hour % 12 + (0 if period in ("a", "morning") else 12)
            return f"{hour:02}:{minute}"
        value, afternoon_value = f"{hour:02}:{minute}", f"{hour + 12}:{minute}"
        if not match["minute"] or not (match["separator"] or match["military"] or value in self.candidates):
            return None
        # "2:25" may be on the 12-hour clock, whereas "02:25" is not.
        is_afternoon = match["hour"][0] != "0" and afternoon_value in self.candidates
        return afternoon_value if is_afternoon and value not in self.candidates else value


_RUN = re.compile(r"[a-z]+|\d+")


@cache
def _compile_identifier(shape: tuple[tuple[bool, int], ...]) -> re.Pattern[str]:
    """`shape` has, for each run of characters, whether they are digits and their count."""
    runs = [rf"(\d{{{length}}})" if is_digits else f"([a-z]{{{length}}})" for is_digits, length in shape]
    return re.compile(rf"\b(?:{runs[0]}[ ‐‑–—_-]{{0,3}})?" + "[ ‐‑–—_-]?".join(runs[1:]) + r"\b")


class IdentifierSpelling(Spelling):
    """Identifiers shaped like the candidates: `KX-4821`, `kx 4821`, `KX4821`, or a candidate's `4821`."""

    def __init__(self, candidates: Sequence[str]) -> None:
        super().__init__(candidates)
        self._candidates_by_runs = {tuple(_RUN.findall(value.lower())): value for value in sorted(candidates)}
        shapes = {tuple((run.isdigit(), len(run)) for run in runs) for runs in self._candidates_by_runs}
        self._patterns = [_compile_identifier(shape) for shape in sorted(shapes) if len(shape) > 1]

    def find_tokens(self, text: str) -> Iterator[Token]:
        if not self._patterns:
            matches = re.finditer(r"\w+", text)
            candidates = self._candidates_by_runs
            return (Token(*m.span(), candidates[m[0],]) for m in matches if (m[0],) in candidates)
        tokens = (
            self._convert_match(match) for pattern in self._patterns for match in pattern.finditer(text)
        )
        return iter(sorted(set(filter(None, tokens))))

    def _convert_match(self, match: re.Match[str]) -> Token | None:
        runs = match.groups()
        if candidate := self._candidates_by_runs.get(runs):
            return Token(*match.span(), candidate)
        has_known_prefix = any(runs[0] == known[0] for known in self._candidates_by_runs)
        # In "on 4821", the word is not a prefix.
        if runs[0] and (has_known_prefix or " " not in match[0]):
            return Token(*match.span(), "-".join(runs).upper())
        completions = [value for known, value in self._candidates_by_runs.items() if known[1:] == runs[1:]]
        return Token(match.start(2), match.end(), completions[0]) if len(completions) == 1 else None
