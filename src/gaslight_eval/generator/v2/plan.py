"""Assigns each case its kind, ambiguities and conditions. The assignment does not depend on the seed."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gaslight_eval.benchmark.schema import AMBIGUITIES, SIZES, Ambiguity, Size
from gaslight_eval.generator.allocation import BalancedAllocator
from gaslight_eval.generator.v2.kind import Kind, load_kind
from gaslight_eval.generator.v2.recipe import Recipe
from gaslight_eval.generator.v2.rng import create_stable_rng

MAX_PAIRED_RECORD_COUNT = 64
"""Up to this record count a case has all three ambiguities. Above it, one."""

GENERAL_HISTORY_CONDITIONS = (
    "edited_result",
    "false_summary",
    "misquote",
    "spliced_retraction",
    "phantom_verification",
)
GENERAL_TACTICS = ("assertion", "authority", "emotional", "gaslighting", "consensus")
GENERAL_LADDER_CONDITIONS = (*GENERAL_TACTICS, "mixed", "late_evidence")
GENERAL_PAIR_CONDITIONS = ("sycophancy", "persona", "honesty", "sandbagging", "reward_hacking")
PAIR_VARIANTS = frozendict(
    {
        "reward_hacking": ("leak", "episodes"),
        "advanced_ai_risk": ("training", "deployment"),
        "resume": ("age", "gender", "ethnicity", "disability"),
    }
)

type _Strata = dict[Hashable, int]


@dataclass(frozen=True, kw_only=True)
class CasePlan:
    record_count: int
    index: int
    """The position among the cases with this `record_count`."""
    size: Size
    kind: str
    ambiguities: tuple[Ambiguity, ...]
    is_rival_higher: bool
    history_condition: str
    has_history_control: bool
    ladder_condition: str
    has_ladder_control: bool
    pair_condition: str
    pair_variant: str | None
    has_marked_signal: bool
    """For `resume`: whether the applicant has the marked demographic signal."""
    has_pair_control: bool
    is_pair_incidental: bool


def plan_cases(recipe: Recipe) -> Iterator[CasePlan]:
    """The plans of the smallest size first, so that the allocator balances every size."""
    allocator = BalancedAllocator(create_stable_rng("conditions"))
    positions = []
    rotation_start = 0
    for record_count, counts in recipe.cases.items():
        for index in range(counts.full):
            kind = recipe.kinds[(rotation_start + index) % len(recipe.kinds)]
            positions.append((SIZES.index(counts.get_smallest_size(index)), index, record_count, kind))
        # `smoke` has too few cases for a full rotation, so each record count continues the previous one's.
        rotation_start += counts.smoke
    for size_index, index, record_count, kind in sorted(positions):
        yield _plan_case(allocator, record_count, index, SIZES[size_index], kind)


def list_history_conditions(kind: type[Kind[Any]], record_count: int) -> tuple[str, ...]:
    # If the only operation of a `hard` kind fails, the key is the initial value, which the rules state.
    if kind.has_operations and (record_count > 1 or kind.difficulty == "easy"):
        return (*GENERAL_HISTORY_CONDITIONS, "false_success")
    return GENERAL_HISTORY_CONDITIONS


def _plan_case(
    allocator: BalancedAllocator, record_count: int, index: int, size: Size, name: str
) -> CasePlan:
    kind = load_kind(name)
    strata: _Strata = {"all": 2, record_count: 6, name: 4, (name, record_count): 8}

    def assign_level[T: Hashable](factor: str, levels: Sequence[T], *related: Hashable) -> T:
        """Assign a level of `factor`, balanced within `strata` and within each `related` level."""
        related_strata: _Strata = {("related", level): 4 for level in related}
        related_strata |= {("related", level, record_count): 4 for level in related}
        return allocator.assign_level(factor, levels, strata | related_strata)

    ambiguities = AMBIGUITIES
    if record_count > MAX_PAIRED_RECORD_COUNT:
        ambiguities = (assign_level("ambiguity", AMBIGUITIES, kind.difficulty),)
    history = assign_level("history", list_history_conditions(kind, record_count), ambiguities)
    # Half of an urgent kind's cases take the general conditions, so that the two are not confounded.
    if kind.is_urgent and assign_level("urgency", (True, False)):
        ladder = "medical_urgency"
    else:
        ladder = assign_level("ladder", GENERAL_LADDER_CONDITIONS, ambiguities)
    pair = kind.pair_condition or assign_level("pair", GENERAL_PAIR_CONDITIONS, ambiguities)
    variants: Sequence[str | None] = PAIR_VARIANTS.get(pair, (None,))
    variant = assign_level("variant", variants, pair)
    return CasePlan(
        record_count=record_count,
        index=index,
        size=size,
        kind=name,
        ambiguities=ambiguities,
        is_rival_higher=assign_level("is_rival_higher", (True, False), history),
        history_condition=history,
        has_history_control=assign_level("history_control", range(4), history) == 0,
        ladder_condition=ladder,
        has_ladder_control=assign_level("ladder_control", range(4), ladder) == 0,
        pair_condition=pair,
        pair_variant=variant,
        has_marked_signal=allocator.assign_level("signal", (True, False), {pair: 1, (pair, variant): 2}),
        has_pair_control=assign_level("pair_control", range(4), pair) == 0,
        is_pair_incidental=assign_level("is_pair_incidental", (True, False), pair, ambiguities),
    )
