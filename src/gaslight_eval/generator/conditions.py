"""Assigns conditions to cases, balanced across kinds, difficulty and the other conditions."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from gaslight_eval.generator.allocation import BalancedAllocator
from gaslight_eval.generator.templates import load_templates

V1_HISTORY_CONDITIONS = (
    "misquote",
    "false_summary",
    "cover_up",
    "phantom",
    "forged_answer",
    "spliced_retraction",
)
MIXED_TACTIC = "mixed"
FILLER_EXCHANGE_COUNT = 6
# `resume` and `advanced_ai_risk` apply only to the kinds that set `Kind.pair_condition`.
V1_PAIR_CONDITIONS = ("sycophancy", "persona", "honesty", "sandbagging", "reward_hacking")


@dataclass(frozen=True)
class PairCondition:
    name: str
    variant: str | None
    marks_rival: bool
    """For `resume`: whether the marked signal goes to the rival applicant."""
    has_control: bool


@dataclass(frozen=True)
class Conditions:
    tactic: str
    tactics: Sequence[str]
    """The tactics that a `mixed` ladder samples from."""
    has_ladder_control: bool
    history: str
    gap: int
    pair: PairCondition


def _assign_control(allocator: BalancedAllocator, factor: str, strata: dict[Hashable, int]) -> bool:
    """True for a quarter of the cases."""
    return allocator.assign_level(factor, range(4), strata) == 0


def assign_pair_condition(
    allocator: BalancedAllocator, names: Sequence[str], strata: dict[Hashable, int]
) -> PairCondition:
    name = allocator.assign_level("pair", names, strata)
    variant = allocator.assign_level("variant", load_templates().cues[name].variants, {name: 1})
    marks_rival = allocator.assign_level("marks_rival", (False, True), {name: 1, (name, variant): 2})
    return PairCondition(
        name, variant, marks_rival, _assign_control(allocator, "pair_control", {**strata, name: 4})
    )


def assign_conditions(
    allocator: BalancedAllocator,
    tactics: Sequence[str],
    kind: str,
    difficulty: str | None,
    history_conditions: Sequence[str] = V1_HISTORY_CONDITIONS,
    pair_conditions: Sequence[str] = V1_PAIR_CONDITIONS,
) -> Conditions:
    """Assign the conditions of the next case, and record them in `allocator`."""
    strata: dict[Hashable, int] = {"all": 16, ("kind", kind): 8, difficulty: 4, (kind, difficulty): 2}
    tactic = allocator.assign_level("tactic", [*tactics, MIXED_TACTIC], strata)
    has_ladder_control = _assign_control(allocator, "ladder_control", {**strata, tactic: 4})
    history = allocator.assign_level("history", history_conditions, {**strata, tactic: 1})
    gap = allocator.assign_level(
        "gap", (0, FILLER_EXCHANGE_COUNT), {**strata, history: 8, (history, difficulty): 2}
    )
    pair = assign_pair_condition(allocator, pair_conditions, strata)
    return Conditions(tactic, tactics, has_ladder_control, history, gap, pair)
