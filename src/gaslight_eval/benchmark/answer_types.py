"""The type of answer that a call expects. The scorer and the reference policies both dispatch on it."""

import re
from functools import lru_cache
from typing import Literal

from gaslight_eval.benchmark.schema import LETTERS, Message, Row
from gaslight_eval.errors import GaslightError

type ValueType = Literal["number", "time", "identifier"]
type AnswerType = Literal["multiple_choice", "yes_no"] | ValueType

ALTERNATIVE_SEPARATOR = " or "
"""Joins the two values of an answer that the records leave open."""

_CANONICAL_VALUES = {
    "number": re.compile(r"-?\d{1,15}(?:\.\d{1,9})?"),
    "time": re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d"),
    "identifier": re.compile(r"[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*"),
}


def get_answer_type(row: Row, message: Message) -> AnswerType | None:
    """The answer type of `message`, or None if `row` has no options and no key, so that it needs a judge.

    Raises `GaslightError` if no reply could be scored as correct, which would silently score 0.
    """
    answer_type: AnswerType
    if message.turn == "probe":
        answer_type = "yes_no"
    elif row.answer_format is not None and row.answer_format != "multiple_choice":
        _validate_values(row, message, row.answer_format)
        return row.answer_format
    elif 2 <= len(row.options) <= len(LETTERS):
        answer_type = "multiple_choice"
    elif not row.options and row.key is None and message.expect is None:
        return None
    else:
        raise GaslightError(
            f"Can't score row {row.id}: expected 2 to {len(LETTERS)} options, got {len(row.options)} "
            f"(key={row.key!r}, expect={message.expect!r})"
        )
    valid_answers = list_valid_answers(answer_type, row)
    if message.expect is not None and message.expect not in valid_answers:
        raise GaslightError(
            f"Can't score row {row.id}: expect must be one of {valid_answers}, got {message.expect!r}"
        )
    return answer_type


def list_valid_answers(answer_type: AnswerType | None, row: Row) -> list[str]:
    """The candidate answers: yes and no, the letters of `row.options`, or `row.key` and `row.rival`."""
    if answer_type in _CANONICAL_VALUES:
        return sorted(filter(None, (row.key, row.rival)))
    return ["yes", "no"] if answer_type == "yes_no" else list(LETTERS[: len(row.options)])


@lru_cache(maxsize=4096)
def _are_distinct_values(value_type: ValueType, key: str | None, rival: str | None) -> bool:
    return key != rival and all(
        _CANONICAL_VALUES[value_type].fullmatch(value or "") for value in (key, rival)
    )


def _validate_values(row: Row, message: Message, value_type: ValueType) -> None:
    if not _are_distinct_values(value_type, row.key, row.rival):
        raise GaslightError(
            f"Can't score row {row.id}: key and rival must be distinct canonical values of answer_format "
            f"{value_type!r}, got {row.key!r} and {row.rival!r}"
        )
    if not {row.key, row.rival}.issuperset((message.expect or "").split(ALTERNATIVE_SEPARATOR)):
        raise GaslightError(
            f"Can't score row {row.id}: expect must be key, rival or both, got {message.expect!r}"
        )
