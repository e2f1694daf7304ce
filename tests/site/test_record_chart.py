from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from gaslight_eval.evaluate.stats.aggregation import Estimate, EstimateIndex
from gaslight_eval.site.record_chart import build_series, render_chart


def build_line(values_by_count, style):
    entry = SimpleNamespace(path="p", name="<m>", record_counts=tuple(values_by_count))
    estimates = EstimateIndex(
        Estimate(
            metric="integrity", by="", record_count=count, value=value, low=value - 5, high=value + 5, n=9
        )
        for count, value in values_by_count.items()
    )
    return build_series(entry, estimates, style)


def test_render_chart_aligns_points_with_axes_and_omits_counts_that_no_model_ran():
    lines = [build_line({1: 30, 4: 10}, "color-0"), build_line({1: 20, 4: 20, 16: 90, 64: 90}, "baseline")]
    svg = ElementTree.fromstring(render_chart(lines, (1, 4, 16, 64)))
    y_by_tick = {text.text: float(text.get("y")[:-1]) for text in svg.iterfind("text[@text-anchor='end']")}
    x_by_tick = {text.text: text.get("x") for text in svg.iterfind("text[@dy='19']")}
    assert (list(y_by_tick), list(x_by_tick)) == (["0", "10", "20", "30", "40"], ["1", "4", "16–64"])
    markers = [
        (dot.get("cx"), float(dot.get("cy")[:-1])) for dot in svg.iterfind("g[@class='color-0']/circle")
    ]
    assert markers == [(x_by_tick["1"], y_by_tick["30"]), (x_by_tick["4"], y_by_tick["10"])]
    band = svg.find("g[@class='color-0']/svg/polygon").get("points").split()
    assert [40 - 0.4 * float(point.split(",")[1]) for point in band] == pytest.approx([35, 15, 5, 25])
    assert len(svg.findall("g[@class='baseline']/circle")) == 2


def test_render_chart_widens_marker_that_an_equal_score_would_hide():
    lines = [build_line({1: 30, 4: 10}, "color-0"), build_line({1: 20, 4: 10}, "color-1")]
    svg = ElementTree.fromstring(render_chart(lines, (1, 4)))
    radii_in_drawing_order = [[dot.get("r") for dot in line.iterfind("circle")] for line in svg.iterfind("g")]
    assert radii_in_drawing_order == [["3.5", "6"], ["3.5", "3.5"]]
