"""`Metric` and `Population`: the declarations that every estimate is computed from."""

import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from gaslight_eval.benchmark.schema import Family
from gaslight_eval.evaluate.dimensions import DEFAULT_BREAKDOWNS, LEVEL_BREAKDOWNS, Breakdown
from gaslight_eval.evaluate.stats.intervals import (
    ClusteredStatistics,
    FloatArray,
    Interval,
    compute_difference_intervals,
    compute_rate_intervals,
    compute_ratios,
)
from gaslight_eval.evaluate.trials import Trial

Unit = Literal["%", "points", ""]
type TrialKey = str | Callable[[Trial], Hashable]
"""What to group trials by: a field name or a function."""


@dataclass(frozen=True, eq=False)
class Population[T]:
    """The items that a metric averages over. Membership depends only on the dataset, never on replies."""

    noun: str
    """The plural name of the members, for reports."""
    extract_members: Callable[[Trial], Iterable[T]]
    _: KW_ONLY
    family: Family | None
    """The family whose trials have members, or None if any family can."""
    get_level: Callable[[T], int] | None = None
    get_identity: Callable[[T], str] | None = None
    """Members with the same identity count once per cell."""
    includes_skipped: bool = False
    """Whether skipped trials have members."""

    def list_members(self, trial: Trial) -> Iterable[T]:
        return self.extract_members(trial) if self.includes_skipped or not trial.skipped else ()


@dataclass(frozen=True, eq=False)
class Metric[T]:
    """The mean of `count` over `population`. A member whose `count` is None is not in the denominator."""

    name: str
    label: str
    definition: str
    population: Population[T]
    count: Callable[[T], float | None]
    _: KW_ONLY
    unit: Unit = "%"
    """`%` and `points` scale values by 100. Use `points` for values from -1 to 1."""
    bounds: tuple[float, float] = (0, 100)
    headline: bool = False
    """Whether the default scorecard shows the metric."""
    contrast: bool = False
    """Whether to compute paired contrasts between ambiguity levels."""
    applies_to_records: bool = True
    """False if the metric is undefined on a dataset with record counts."""
    base_breakdowns: tuple[Breakdown, ...] = DEFAULT_BREAKDOWNS
    extra_breakdowns: tuple[Breakdown, ...] = ()
    stratify_by: TrialKey | None = None
    """Strata have equal weights, regardless of their sizes."""
    has_small_strata: bool = False
    """Whether the strata divide the cases, so that the variance needs a correction within each."""
    required_strata: int = 1
    """If above 1, a cell has a value only if it has this many strata."""
    operand: Metric[Any] | None = None
    """A second metric. Each cell's value is then `combine(mean, operand)`: by default, the difference."""
    combine: Callable[[ClusteredStatistics, ClusteredStatistics], ClusteredStatistics] = operator.sub

    @property
    def breakdowns(self) -> tuple[Breakdown, ...]:
        level_breakdowns = LEVEL_BREAKDOWNS if self.population.get_level else ()
        return self.base_breakdowns + level_breakdowns + self.extra_breakdowns

    @property
    def scale(self) -> int:
        return 100 if self.unit else 1

    def compute_stratified_means(self, sums: FloatArray, counts: FloatArray) -> ClusteredStatistics:
        """`sums` of scaled values and `counts` of members have shape (strata, statistics, clusters)."""
        return compute_ratios(sums, counts, self.required_strata > 1, self.has_small_strata)

    def compute_intervals(self, statistics: ClusteredStatistics) -> list[Interval]:
        if self.unit == "points":
            return compute_difference_intervals(statistics)
        return compute_rate_intervals(statistics, *self.bounds)
