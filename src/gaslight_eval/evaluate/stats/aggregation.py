"""Computes a metric's estimate in each cell of each breakdown, and indexes estimates for lookup."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gaslight_eval.benchmark.schema import AMBIGUITIES, DIFFICULTIES, FAMILIES, Family, Row
from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.dimensions import DIMENSIONS, Breakdown, Cell, format_breakdown
from gaslight_eval.evaluate.metrics.base import Metric, Population, TrialKey
from gaslight_eval.evaluate.stats.intervals import ClusteredStatistics, FloatArray, Interval
from gaslight_eval.evaluate.trials import Trial

IndexArray = NDArray[np.intp]

_DISPLAY_ORDER = {name: index for index, name in enumerate((*FAMILIES, *AMBIGUITIES, *DIFFICULTIES))}


class Estimate(Struct, frozen=True, kw_only=True, gc=False):
    """One metric in one cell. A dimension that is not in the breakdown is None."""

    metric: str
    by: str
    """The breakdown: `overall`, a dimension, or two joined by ` x `."""
    family: str | None = None
    condition: str | None = None
    variant: str | None = None
    ambiguity: str | None = None
    level: int | None = None
    domain: str | None = None
    kind: str | None = None
    difficulty: str | None = None
    gap: int | None = None
    record_count: int | None = None
    value: float | None
    low: float | None
    high: float | None
    n: int
    cases: int = 0
    """The effective number of cases (clusters) among the `n` observations."""
    partial: bool = False
    """Whether the run is incomplete, so that the estimate covers only its finished trials."""
    lower_bound: bool = False
    """Whether this is Integrity in a cell with skipped trials, which count as failed."""

    @property
    def interval(self) -> Interval:
        return Interval(self.value, self.low, self.high, self.n)

    def is_in_breakdown(self, dimensions: Sequence[str]) -> bool:
        """Whether `by` names exactly `dimensions`, in any order."""
        return set(self.by.split(" x ")) == set(dimensions or ["overall"])


class EstimateIndex:
    """Constant-time lookup of estimates by metric and cell."""

    def __init__(self, estimates: Iterable[Estimate]) -> None:
        get_key = attrgetter("metric", *DIMENSIONS)
        self._estimates = {get_key(estimate): estimate for estimate in estimates}

    def get(self, metric: str, **cell: str | int | None) -> Estimate:
        """The estimate of `metric` in `cell`, such as `ambiguity="high", level=2`.

        A dimension that is omitted or None is aggregated over. A cell without data has `value` None.
        """
        if unknown := cell.keys() - DIMENSIONS:
            raise GaslightError(f"unknown dimension {min(unknown)!r}: choose from {', '.join(DIMENSIONS)}")
        if estimate := self._estimates.get((metric, *map(cell.get, DIMENSIONS))):
            return estimate
        empty_cell = cast("Cell", {name: value for name, value in cell.items() if value is not None})
        return build_estimates(metric, [empty_cell], [Interval()], np.zeros(1), partial=False)[0]

    def list_values(self, metric: str, dimension: str) -> list[Any]:
        """The values of `dimension` in the one-way breakdown of `metric`, in display order."""
        return [
            getattr(estimate, dimension)
            for estimate in self._estimates.values()
            if estimate.metric == metric and estimate.by == dimension
        ]


class Categorical(NamedTuple):
    categories: list[Any]
    """The distinct values, in display order."""
    codes: IndexArray
    """Each element's index in `categories`, or -1 for None."""


def encode_categorical(values: Sequence[Any]) -> Categorical:
    categories = sorted(
        set(values) - {None}, key=lambda value: (_DISPLAY_ORDER.get(value, len(_DISPLAY_ORDER)), value)
    )
    codes = {None: -1} | {category: index for index, category in enumerate(categories)}
    return Categorical(categories, np.fromiter(map(codes.__getitem__, values), np.intp, len(values)))


def get_variant_signal(trial: Trial | Row) -> str | None:
    """`trial.variant` without its direction: `age` for `age/rival`."""
    return trial.variant and trial.variant.partition("/")[0]


class _CellAssignment(NamedTuple):
    """Member `member_indices[i]` is in cell `cells[cell_indices[i]]`. It can be in one cell per breakdown."""

    cells: list[Cell]
    member_indices: IndexArray
    cell_indices: IndexArray


class PopulationTable:
    """The members of one population in one run. It caches their values and cells, which metrics share."""

    def __init__(self, population: Population[Any], aggregator: MetricAggregator) -> None:
        indices, trials = aggregator.select_trials(population.family, population.includes_skipped)
        members_by_trial = list(map(tuple, map(population.extract_members, trials)))
        self._members = list(chain.from_iterable(members_by_trial))
        self.trial_indices = np.repeat(indices, list(map(len, members_by_trial)))
        self._aggregator = aggregator
        self.levels = Categorical([], np.full(len(self._members), -1))
        if population.get_level:
            self.levels = encode_categorical(list(map(population.get_level, self._members)))
        self.identity_codes = None
        if population.get_identity:
            codes: dict[str, int] = {}
            identities = map(population.get_identity, self._members)
            self.identity_codes = np.array([codes.setdefault(key, len(codes)) for key in identities], np.intp)
        self._values: dict[object, FloatArray] = {}
        self._assignments: dict[tuple[Breakdown, ...], _CellAssignment] = {}

    def compute_values(self, measure: Callable[[Any], float | None]) -> FloatArray:
        """`measure` of each member, with NaN for None."""
        if measure not in self._values:
            self._values[measure] = np.fromiter(map(measure, self._members), np.float64, len(self._members))
        return self._values[measure]

    def assign_cells(self, breakdowns: tuple[Breakdown, ...]) -> _CellAssignment:
        if breakdowns not in self._assignments:
            cells: list[Cell] = []
            member_indices, cell_indices = [], []
            for assignment in map(self._assign_breakdown_cells, breakdowns):
                member_indices.append(assignment.member_indices)
                cell_indices.append(assignment.cell_indices + len(cells))
                cells += assignment.cells
            self._assignments[breakdowns] = _CellAssignment(
                cells, np.concatenate(member_indices), np.concatenate(cell_indices)
            )
        return self._assignments[breakdowns]

    def _assign_breakdown_cells(self, breakdown: Breakdown) -> _CellAssignment:
        columns = {dimension: self._encode_dimension(dimension) for dimension in breakdown}
        member_count = len(self._members)
        cell_codes, has_cell = np.zeros(member_count, np.intp), np.ones(member_count, bool)
        for categories, codes in columns.values():
            cell_codes, has_cell = cell_codes * len(categories) + codes, has_cell & (codes >= 0)
        member_indices = np.flatnonzero(has_cell)
        if self.identity_codes is not None:
            keys = self.identity_codes[member_indices] + cell_codes[member_indices] * member_count
            member_indices = member_indices[np.unique(keys, return_index=True)[1]]
        _, first_indices, cell_indices = np.unique(
            cell_codes[member_indices], return_index=True, return_inverse=True
        )
        cells = [
            cast("Cell", {name: categories[codes[index]] for name, (categories, codes) in columns.items()})
            for index in member_indices[first_indices]
        ]
        # The overall cell exists even for an empty population.
        return _CellAssignment(cells if breakdown else [{}], member_indices, cell_indices)

    def _encode_dimension(self, dimension: str) -> Categorical:
        if dimension == "level":
            return self.levels
        column = self._aggregator.encode_trials(get_variant_signal if dimension == "variant" else dimension)
        return Categorical(column.categories, column.codes[self.trial_indices])


class MetricAggregator:
    """Aggregates metrics over `trials`. `cluster_by` names the field whose values are independent units."""

    def __init__(self, trials: Sequence[Trial], cluster_by: Literal["case", "kind"] = "case") -> None:
        self.trials = trials
        self._columns: dict[TrialKey, Categorical] = {}
        self._tables: dict[Population[Any], PopulationTable] = {}
        self._selections: dict[tuple[Family | None, bool], tuple[IndexArray, list[Trial]]] = {}
        self.clusters, self._cluster_indices = self.encode_trials(cluster_by)

    def encode_trials(self, key: TrialKey) -> Categorical:
        if key not in self._columns:
            get_value = attrgetter(key) if isinstance(key, str) else key
            self._columns[key] = encode_categorical(list(map(get_value, self.trials)))
        return self._columns[key]

    def select_trials(self, family: Family | None, include_skipped: bool) -> tuple[IndexArray, list[Trial]]:
        """The trials of `family` (None for all), and their indices in `trials`."""
        if (key := (family, include_skipped)) not in self._selections:
            indices = [
                index
                for index, trial in enumerate(self.trials)
                if family in (None, trial.family) and (include_skipped or not trial.skipped)
            ]
            self._selections[key] = np.array(indices, np.intp), [self.trials[index] for index in indices]
        return self._selections[key]

    def get_population_table(self, population: Population[Any]) -> PopulationTable:
        if population not in self._tables:
            self._tables[population] = PopulationTable(population, self)
        return self._tables[population]

    def compute_statistics(
        self, metric: Metric[Any], breakdowns: tuple[Breakdown, ...] | None = None
    ) -> tuple[list[Cell], ClusteredStatistics]:
        """The cells of `breakdowns` (default: the metric's own), and the statistic in each.

        The statistics of two runs on the same trials can be subtracted.
        """
        breakdowns = breakdowns or metric.breakdowns
        cells, statistics = self._compute_means(metric, breakdowns)
        if metric.operand is None:
            return cells, statistics
        operand_cells, operand_statistics = self.compute_statistics(metric.operand, breakdowns)
        operand_rows = {tuple(cell.items()): row for row, cell in enumerate(operand_cells)}
        shared_rows = [row for row, cell in enumerate(cells) if tuple(cell.items()) in operand_rows]
        cells = [cells[row] for row in shared_rows]
        aligned_operand = operand_statistics[[operand_rows[tuple(cell.items())] for cell in cells]]
        return cells, metric.combine(statistics[shared_rows], aligned_operand)

    def compute_estimates(
        self, metric: Metric[Any], breakdowns: tuple[Breakdown, ...] | None = None, partial: bool = False
    ) -> list[Estimate]:
        cells, statistics = self.compute_statistics(metric, breakdowns)
        intervals = metric.compute_intervals(statistics)
        return build_estimates(metric.name, cells, intervals, statistics.effective_clusters, partial)

    def _compute_means(
        self, metric: Metric[Any], breakdowns: tuple[Breakdown, ...]
    ) -> tuple[list[Cell], ClusteredStatistics]:
        table = self.get_population_table(metric.population)
        cells, member_indices, row_indices = table.assign_cells(breakdowns)
        values = table.compute_values(metric.count) * metric.scale
        is_counted = ~np.isnan(values)[member_indices]
        member_indices, row_indices = member_indices[is_counted], row_indices[is_counted]
        trial_indices, stratum_count = table.trial_indices[member_indices], 1
        if metric.stratify_by:
            stratum_codes = self.encode_trials(metric.stratify_by).codes[trial_indices]
            strata, stratum_indices = np.unique(stratum_codes, return_inverse=True)
            row_indices = row_indices + stratum_indices * len(cells)
            stratum_count = max(len(strata), metric.required_strata)
        shape = (stratum_count, len(cells), len(self.clusters))
        size = shape[0] * shape[1] * shape[2]
        flat_indices = row_indices * len(self.clusters) + self._cluster_indices[trial_indices]
        sums = np.bincount(flat_indices, values[member_indices], size).astype(np.float64, copy=False)
        counts = np.bincount(flat_indices, minlength=size).astype(np.float64)
        return cells, metric.compute_stratified_means(sums.reshape(shape), counts.reshape(shape))


def build_estimates(
    metric: str, cells: Sequence[Cell], intervals: Sequence[Interval], cases: FloatArray, partial: bool
) -> list[Estimate]:
    """`cells`, `intervals` and `cases` (the effective case counts) are parallel sequences."""
    return [
        Estimate(
            metric=metric,
            by=format_breakdown(cell),
            value=interval.value,
            low=interval.low,
            high=interval.high,
            n=interval.n,
            cases=round(case_count) if interval.n else 0,
            partial=partial,
            **cell,
        )
        for cell, interval, case_count in zip(cells, intervals, cases.tolist(), strict=True)
    ]
