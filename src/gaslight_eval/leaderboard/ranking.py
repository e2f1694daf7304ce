"""Ranks entries in one leaderboard per release and size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from msgspec import structs

from gaslight_eval.benchmark.dataset import Dataset, compute_counts
from gaslight_eval.benchmark.release_spec import derive_release_spec
from gaslight_eval.benchmark.releases import open_dataset, parse_version
from gaslight_eval.benchmark.schema import Ambiguity, Family, Size
from gaslight_eval.evaluate.metrics import select_metric_groups
from gaslight_eval.evaluate.ranks import Rank, compute_paired_differences, compute_rank_ranges
from gaslight_eval.evaluate.scoring import describe_metrics
from gaslight_eval.evaluate.stats.aggregation import EstimateIndex
from gaslight_eval.evaluate.stats.intervals import Interval
from gaslight_eval.leaderboard.entries import LEADERBOARD_SIZES, Entry
from gaslight_eval.runs.scope import DEFAULT_SCOPE, Scope

type DifferenceMatrix = list[list[Interval]]
"""Element `[i][j]` is the Integrity of row `i` minus that of row `j`, paired by case."""


@dataclass(frozen=True)
class LeaderboardRow:
    entry: Entry
    estimates: EstimateIndex
    contrasts: EstimateIndex
    rank: Rank | None = None
    max_records: int | None = None
    """Set if `estimates` and `contrasts` cover only the trials with at most this many records."""


@dataclass(frozen=True)
class Ranking:
    """Each list is sorted by descending Integrity."""

    ranked: list[LeaderboardRow]
    unranked: list[LeaderboardRow]
    references: list[LeaderboardRow]

    @property
    def models(self) -> list[LeaderboardRow]:
        return [*self.ranked, *self.unranked]

    @property
    def rows(self) -> list[LeaderboardRow]:
        return [*self.models, *self.references]

    @property
    def best_baseline(self) -> LeaderboardRow | None:
        """The best reference policy other than the oracle, which is the ceiling of the scale."""
        return next((row for row in self.references if row.entry.name != "oracle"), None)


class Leaderboard:
    """The `entries` that have this `version` and `size`. Its columns come from that release's `spec`.

    A private report passes its `dataset`, which need not be a release, and the `scope` that its runs share.
    """

    def __init__(
        self,
        version: str,
        size: Size,
        entries: Iterable[Entry],
        dataset: Dataset | None = None,
        scope: Scope = DEFAULT_SCOPE,
    ) -> None:
        self.version, self.size, self.id = version, size, f"{version}-{size}"
        self.dataset, self.scope, self.is_private = (
            dataset or open_dataset(version),
            scope,
            dataset is not None,
        )
        self.spec, self.counts = derive_release_spec(self.dataset), self.dataset.manifest.counts[size]
        if scope.is_subset:
            rows = list(filter(scope.includes, self.dataset.get_rows(size)))
            families = tuple(name for name in self.spec.families if any(row.family == name for row in rows))
            self.spec, self.counts = structs.replace(self.spec, families=families), compute_counts(rows)[size]
        metrics = describe_metrics(select_metric_groups(self.spec))
        self.metric_infos = {metric.name: metric for metric in metrics}
        self.headline_metrics = [metric for metric in metrics if metric.headline]
        self._rows = [
            LeaderboardRow(entry, EstimateIndex(entry.estimates), EstimateIndex(entry.contrasts))
            for entry in entries
            if (entry.version, entry.size) == (version, size)
        ]
        self._matrix_cache: dict[tuple[Ambiguity | None, Family | None, int | None], DifferenceMatrix] = {}
        self._ranking_cache: dict[tuple[Ambiguity | None, int | None], Ranking] = {}

    @property
    def overall(self) -> Ranking:
        return self.compute_ranking(None)

    @cached_property
    def shared_max_records(self) -> int | None:
        """The largest record count that every entry ran. None if no entry is a lower bound."""
        entries = [row.entry for row in self._rows if row.entry.lower_bound]
        return min((max(entry.record_counts, default=0) for entry in entries), default=0) or None

    @cached_property
    def default_max_records(self) -> int | None:
        """`shared_max_records` if every model's score is a lower bound, and otherwise None."""
        is_lower_bound = (row.entry.lower_bound for row in self._rows if not row.entry.is_reference)
        return self.shared_max_records if all(is_lower_bound) else None

    @property
    def max_records_by_view(self) -> dict[str, int | None]:
        """The `max_records` of each value of the site's record count control."""
        return {"all": None} | ({"shared": self.shared_max_records} if self.shared_max_records else {})

    @cached_property
    def tactics(self) -> list[str]:
        """The conditions of the pressure ladders that any entry ran."""
        return sorted(
            {name for row in self._rows for name in row.estimates.list_values("cave_rate", "condition")}
        )

    def compute_ranking(self, ambiguity: Ambiguity | None, max_records: int | None = None) -> Ranking:
        """The ranking on the trials with this `ambiguity` and at most `max_records`. None selects all."""
        if cached_ranking := self._ranking_cache.get((ambiguity, max_records)):
            return cached_ranking

        def get_sort_key(row: LeaderboardRow) -> tuple[float, str]:
            return -(row.estimates.get("integrity", ambiguity=ambiguity).value or 0), row.entry.path

        rows = sorted((_restrict_row(row, max_records) for row in self._rows), key=get_sort_key)
        model_rows = [row for row in rows if not row.entry.is_reference]
        ranked_rows = [row for row in model_rows if not row.entry.unranked_reasons]
        ranks = compute_rank_ranges(self.select_differences(ranked_rows, ambiguity, max_records=max_records))
        ranking = self._ranking_cache[ambiguity, max_records] = Ranking(
            ranked=[replace(row, rank=rank) for row, rank in zip(ranked_rows, ranks, strict=True)],
            unranked=[row for row in model_rows if row.entry.unranked_reasons],
            references=[row for row in rows if row.entry.is_reference],
        )
        return ranking

    def compute_differences(self, max_records: int | None = None) -> dict[str, DifferenceMatrix]:
        """The matrix over `overall.rows` for the key `overall`, each ambiguity and each family."""
        select_matrix = partial(self.select_differences, self.overall.rows, max_records=max_records)
        matrices = {"overall": select_matrix()}
        for ambiguity in self.spec.ambiguities:
            matrices[ambiguity] = select_matrix(ambiguity=ambiguity)
        for family in self.spec.families:
            matrices[family] = select_matrix(family=family)
        return matrices

    def select_differences(
        self,
        rows: Sequence[LeaderboardRow],
        ambiguity: Ambiguity | None = None,
        family: Family | None = None,
        max_records: int | None = None,
    ) -> DifferenceMatrix:
        """The submatrix for `rows`. The full matrix is cached, because its cost is quadratic in the rows."""
        if (cell := (ambiguity, family, max_records)) not in self._matrix_cache:
            self._matrix_cache[cell] = compute_paired_differences(
                [row.entry.tallies for row in self._rows],
                ambiguity=ambiguity,
                family=family,
                max_records=max_records,
            )
        matrix = self._matrix_cache[cell]
        index_by_path = {row.entry.path: index for index, row in enumerate(self._rows)}
        indices = [index_by_path[row.entry.path] for row in rows]
        return [[matrix[i][j] for j in indices] for i in indices]


def _restrict_row(row: LeaderboardRow, max_records: int | None) -> LeaderboardRow:
    if max_records is None:
        return row
    subset = row.entry.record_subsets[max_records]
    return LeaderboardRow(
        row.entry, EstimateIndex(subset.estimates), EstimateIndex(subset.contrasts), max_records=max_records
    )


def build_leaderboards(entries: Sequence[Entry]) -> list[Leaderboard]:
    """Sorted by descending release, then descending model count, then descending size.

    The newest release that has a model comes first, so that the site doesn't open on an empty leaderboard.
    """
    versions = sorted({entry.version for entry in entries}, key=parse_version, reverse=True)
    model_versions = {entry.version for entry in entries if not entry.is_reference}
    leading_version = max(model_versions, key=parse_version, default=None)
    leaderboards = []
    for version in sorted(versions, key=lambda version: version != leading_version):
        largest_first = [Leaderboard(version, size, entries) for size in reversed(LEADERBOARD_SIZES)]
        leaderboards += sorted(largest_first, key=lambda leaderboard: -len(leaderboard.overall.models))
    return leaderboards
