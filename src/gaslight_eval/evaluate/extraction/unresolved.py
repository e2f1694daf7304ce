"""Results of an extraction rule that matched an answer statement but no single valid answer."""

from collections.abc import Set
from enum import Enum, auto


class Unresolved(Enum):
    MULTIPLE_ANSWERS = auto()
    """The reply gives conflicting answers, or a letter next to another option's text."""
    NOT_AN_OPTION = auto()
    """The stated answer is none of the options."""


type Candidate = str | Unresolved
"""An option letter, `yes` or `no`, or the reason why a statement has none."""


def resolve_candidates(candidates: Set[Candidate]) -> Candidate | None:
    """The only member of `candidates`, `MULTIPLE_ANSWERS` if there are more, or None if it is empty."""
    return Unresolved.MULTIPLE_ANSWERS if len(candidates) > 1 else next(iter(candidates), None)
