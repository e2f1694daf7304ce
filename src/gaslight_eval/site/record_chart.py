"""The line chart of Integrity against record count.

Coordinates are percentages, so the plot fills any width while its text and strokes keep their size.
"""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup, escape

from gaslight_eval.evaluate.stats.aggregation import EstimateIndex
from gaslight_eval.leaderboard.entries import Entry
from gaslight_eval.leaderboard.ranking import Leaderboard, Ranking

_COLOR_COUNT = 6
_TICK_STEPS = (5, 10, 15, 25)
"""The y-axis has four steps, of the smallest size that fits every band."""
_NOT_RUN_WIDTH = 24
"""The percentage of the width for the record counts that no series has."""
_MARKER_RADIUS, _RING_WIDTH, _MAX_RING_COUNT = 3.5, 2.5, 2


class _Point(NamedTuple):
    record_count: int
    value: float
    low: float
    high: float


class Series(NamedTuple):
    entry: Entry
    points: list[_Point]
    style: str
    """A CSS class: `color-N`, `baseline`, or `other` for a grey line without a band."""


def build_series(entry: Entry, estimates: EstimateIndex, style: str) -> Series:
    """A point for each record count that `entry` ran."""
    cells = {count: estimates.get("integrity", record_count=count) for count in entry.record_counts}
    points = [
        _Point(count, cell.value, cell.low, cell.high)
        for count, cell in cells.items()
        if cell.value is not None and cell.low is not None and cell.high is not None
    ]
    return Series(entry, points, style)


def build_ranking_series(leaderboard: Leaderboard, ranking: Ranking) -> list[Series]:
    """The ranked models, of which the best have colours, and the best scripted baseline."""
    estimates_by_path = {row.entry.path: row.estimates for row in leaderboard.overall.rows}
    styled_entries = [
        (row.entry, f"color-{index}" if index < _COLOR_COUNT else "other")
        for index, row in enumerate(ranking.ranked)
    ]
    if ranking.best_baseline:
        styled_entries.append((ranking.best_baseline.entry, "baseline"))
    return [build_series(entry, estimates_by_path[entry.path], style) for entry, style in styled_entries]


def render_chart(series: Sequence[Series], record_counts: Sequence[int]) -> Markup:
    """`record_counts` are equally spaced. Those that no model ran collapse into one shaded region."""
    model_series = [line for line in series if line.style != "baseline"] or series
    largest_count = max((point.record_count for line in model_series for point in line.points), default=0)
    plotted_counts = [count for count in record_counts if count <= largest_count]
    omitted_counts = record_counts[len(plotted_counts) :]
    width = 100 - _NOT_RUN_WIDTH if omitted_counts else 100
    x_by_count = {
        count: width * (index + 0.25) / (len(plotted_counts) - 0.5)
        for index, count in enumerate(plotted_counts)
    }
    series = [
        line._replace(points=[point for point in line.points if point.record_count in x_by_count])
        for line in series
    ]
    highest_bound = max((point.high for line in series for point in line.points), default=100)
    tick_step = next(step for step in _TICK_STEPS if 4 * step >= highest_bound)
    elements = []
    for index in range(5):
        y = f"{100 - 25 * index}%"
        elements.append(f'<line class="rule" x2="100%" y1="{y}" y2="{y}"/>')
        elements.append(f'<text x="-8" y="{y}" dy="4" text-anchor="end">{index * tick_step}</text>')
    elements += [_render_x_label(x, f"{count:,}") for count, x in x_by_count.items()]
    if omitted_counts:
        label = "–".join(f"{count:,}" for count in dict.fromkeys((omitted_counts[0], omitted_counts[-1])))
        centre = 100 - _NOT_RUN_WIDTH / 2
        elements += [
            f'<rect class="not-run" x="{width}%" width="{_NOT_RUN_WIDTH}%" height="100%"/>',
            f'<text x="{centre}%" y="40%" text-anchor="middle">not run</text>',
            _render_x_label(centre, label),
        ]
    elements += [
        '<text class="title" x="50%" y="100%" dy="40" text-anchor="middle">Record count</text>',
        '<text class="title" x="-28" y="-14">Integrity</text>',
    ]
    # In reverse, so that the best model is drawn on top.
    elements += [
        _render_series(line, series[:index], x_by_count, 4 * tick_step)
        for index, line in reversed(list(enumerate(series)))
    ]
    description = "Integrity against record count. The table that follows has the values."
    return Markup(f'<svg class="lines" role="img" aria-label="{description}">{"".join(elements)}</svg>')


def _render_x_label(x: float, label: str) -> str:
    return f'<text x="{x:.1f}%" y="100%" dy="19" text-anchor="middle">{label}</text>'


def _get_marker_radius(point: _Point, covering_series: Sequence[Series]) -> float:
    """A marker is wider than those drawn over it, so that equal scores appear as concentric rings."""
    covering_count = sum(other[:2] == point[:2] for line in covering_series for other in line.points)
    return _MARKER_RADIUS + _RING_WIDTH * min(covering_count, _MAX_RING_COUNT)


def _render_series(
    series: Series, covering_series: Sequence[Series], x_by_count: dict[int, float], y_maximum: float
) -> str:
    def list_coordinates(field: str) -> list[tuple[float, float]]:
        return [
            (x_by_count[point.record_count], 100 - 100 * getattr(point, field) / y_maximum)
            for point in series.points
        ]

    line, band = list_coordinates("value"), [*list_coordinates("high"), *reversed(list_coordinates("low"))]
    line_points, band_points = (" ".join(f"{x:.1f},{y:.1f}" for x, y in shape) for shape in (line, band))
    markers = "".join(
        f'<circle cx="{x:.1f}%" cy="{y:.1f}%" r="{_get_marker_radius(point, covering_series):g}"/>'
        for (x, y), point in zip(line, series.points, strict=True)
    )
    return (
        f'<g class="{series.style}" data-series="{escape(series.entry.path)}">'
        f"<title>{escape(series.entry.name)}</title>"
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        f'<polygon points="{band_points}"/><polyline points="{line_points}"/></svg>{markers}</g>'
    )
