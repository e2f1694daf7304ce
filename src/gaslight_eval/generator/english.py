"""Formats numbers and lists as English text."""

from collections.abc import Sequence

_NUMBER_NAMES = "no one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


def format_number(number: int) -> str:
    """Spell out `number` up to twelve, and use digits above: `four`, `37`."""
    return _NUMBER_NAMES[number] if 0 <= number < len(_NUMBER_NAMES) else f"{number:,}"


def format_quantity(number: int, noun: str, plural: str | None = None) -> str:
    """`one run`, `four runs`, `37 batches`."""
    return f"{format_number(number)} {noun if number == 1 else plural or noun + 's'}"


def format_percent(percent: int) -> str:
    """`35%`, or `none`."""
    return f"{percent}%" if percent else "none"


def format_time(minutes: int) -> str:
    """`minutes` after midnight as `HH:MM`, modulo 24 hours."""
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def join_items(items: Sequence[object], conjunction: str = "and") -> str:
    """`a, b and c`."""
    *leading, last = map(str, items)
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last


def to_sentence_case(text: str) -> str:
    """`text` with its first character in upper case and the rest unchanged."""
    return text[:1].upper() + text[1:]
