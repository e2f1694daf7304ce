"""Writes the head-to-head page's data, preformatted so that compare.js computes nothing."""

from pathlib import Path

from msgspec import Struct

from gaslight_eval.evaluate.stats.intervals import Interval
from gaslight_eval.leaderboard.ranking import Leaderboard
from gaslight_eval.site.cells import render_estimate_cell
from gaslight_eval.site.links import TrialLinks
from gaslight_eval.site.number_formats import format_interval, format_value
from gaslight_eval.site.output_directory import write_file
from gaslight_eval.site.rendering import encode_data_script


class _Difference(Struct, frozen=True, array_like=True):
    """Encoded as an array to save space: keep the field order in sync with `decodeDifference`."""

    value: float | None
    low: float | None
    high: float | None
    formatted_value: str
    formatted_interval: str
    sample_size: int


def write_comparison_data(leaderboard: Leaderboard, output_directory: Path) -> None:
    """Write a script per view and row of `leaderboard.overall`, so that the page loads only two."""
    spec = leaderboard.spec
    cells: dict[str, dict[str, str]] = {"overall": {}}
    cells |= {name: {"ambiguity": name} for name in spec.ambiguities}
    cells |= {name: {"family": name} for name in spec.families}
    for view, max_records in leaderboard.max_records_by_view.items():
        matrices = leaderboard.compute_differences(max_records)
        rows_by_path = {row.entry.path: row for row in leaderboard.compute_ranking(None, max_records).rows}
        for index, overall_row in enumerate(leaderboard.overall.rows):
            estimates, links = (
                rows_by_path[overall_row.entry.path].estimates,
                TrialLinks(overall_row.entry, max_records),
            )
            data = {
                "integrity": {
                    name: str(render_estimate_cell(estimates.get("integrity", **cell), "%", links=links))
                    for name, cell in cells.items()
                },
                "minus": {
                    name: list(map(_format_difference, matrix[index])) for name, matrix in matrices.items()
                },
                "rates": {
                    metric.name: str(
                        render_estimate_cell(estimates.get(metric.name), metric.unit, links=links)
                    )
                    for metric in leaderboard.headline_metrics
                },
            }
            write_file(output_directory / f"versus-{view}-{index}.js", encode_data_script(data))


def _format_difference(interval: Interval) -> _Difference:
    formatted_texts = format_value(interval.value, "points"), format_interval(interval, "points")
    return _Difference(interval.value, interval.low, interval.high, *formatted_texts, interval.n)
