from gaslight_eval import compare
from gaslight_eval.evaluate.reporting.comparison_tables import build_comparison_tables
from tests.factories.latex import compile_latex, requires_pdflatex
from tests.factories.runs import build_passing_run


def build_comparison(labels):
    runs = [build_passing_run([index > 0] * 20).build_run() for index in range(len(labels))]
    return compare(dict(zip(labels, runs, strict=True)), baseline=labels[0])


def test_build_comparison_tables_states_holm_family():
    [table] = build_comparison_tables(build_comparison(["base", "a", "b"]), by=["rung"])
    assert (table.title, list(table.groups)[-1]) == ("Survival (%) by level", "level 4")
    baseline_row, row, _ = table.groups["level 4"]
    assert (baseline_row[3], row[3][:6], row[4]) == ("baseline", "+100.0", "<0.001")
    assert "8 tests (every run against the baseline, in each of 4 cells)" in table.note


@requires_pdflatex
def test_to_latex_compiles_within_text_width(tmp_path):
    labels = [
        "base_100% & $co",
        "通义千问",
        *(f"organisation/{'long-name-' * 6}{index}" for index in range(5)),
    ]
    comparison = build_comparison(labels)
    assert compile_latex(comparison.to_latex() + comparison.to_latex("survival", "level"), tmp_path) == []


def test_build_comparison_tables_reports_when_no_p_value_can_be_significant():
    for case_count, can_be_significant in ((6, False), (8, True)):
        runs = [build_passing_run([name != "a"] * case_count).build_run(model=name) for name in "abc"]
        comparison = compare(runs, baseline="a")
        assert (comparison.get("integrity", "b").p_holm < 0.05) == can_be_significant
        assert ("none can reach" not in build_comparison_tables(comparison)[0].note) == can_be_significant
