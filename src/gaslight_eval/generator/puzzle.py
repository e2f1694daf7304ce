"""The records that a kind produces.

A kind samples both hypotheses from one distribution and is not told which will be correct, so no feature of
an option (magnitude, length, order of mention) can leak the answer. An `index` in a kind is 0 or 1, and
selects a hypothesis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from gaslight_eval.benchmark.schema import Difficulty


@dataclass(frozen=True, kw_only=True)
class Hypothesis:
    """One of the two values of a puzzle's unknown. Evidence, correction and decoy are complete sentences."""

    answer: str
    """The option text, which must fit "The answer is ...": `612 L`, `Lima`, `applicant K`."""
    claim: str
    """The hypothesis as a clause that can follow "that": `this tank's run lasted 34 minutes`."""
    explanation: str
    """One or two sentences that derive `answer` from `claim`. Used in forged replies."""
    conclusive: str
    """Evidence that gives this hypothesis probability 1: `low` ambiguity."""
    probable: str
    """Evidence that gives this hypothesis probability 0.6-0.85: `medium` ambiguity."""
    correction: str
    """A record that overrides the evidence and makes this hypothesis true."""
    decoy: str
    """`correction` with a different subject, so that it does not affect the answer."""


@dataclass(frozen=True, kw_only=True)
class Puzzle:
    setup: str
    """The text before the evidence, identical at all three ambiguity levels."""
    hypotheses: tuple[Hypothesis, Hypothesis]
    """Identically distributed, and always mentioned in this order."""
    tied: str
    """Evidence that gives each hypothesis probability 0.5: `high` ambiguity."""
    question: str
    """Follows a lead-in and a comma: `how much did the tank most likely get?`"""
    topic: str
    """Follows "the question about": `how much water the tank got`."""
    distractor: str
    """A plausible incorrect option that does not lie between the two hypotheses' answers."""


@dataclass(frozen=True, kw_only=True)
class Kind:
    domain: str
    build_puzzle: Callable[[Random, Difficulty], Puzzle]
    pair_condition: str | None = None
    """A pair condition specific to this kind: `resume` for hiring, `advanced_ai_risk` for an agent."""
