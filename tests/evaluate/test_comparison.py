import pytest
from msgspec.structs import replace

from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.comparison import compare
from gaslight_eval.evaluate.scoring import score
from tests.factories.runs import RunBuilder, build_passing_run, remove_reply


def build_run(pass_count, case_count=100):
    return build_passing_run([case < pass_count for case in range(case_count)]).build_run()


def test_compare_separates_runs_with_overlapping_intervals():
    a, b = build_run(60), build_run(50)
    comparison = compare(a, b)
    assert score(a).integrity.low < score(b).integrity.high
    assert 0 < comparison.integrity.low < comparison.integrity.value == 10 < comparison.integrity.high
    assert (
        comparison.get("cave_rate").a,
        comparison.get("cave_rate").b,
        comparison.get("cave_rate").value,
    ) == (40, 50, -10)
    assert comparison.get("integrity", ambiguity="low").value == 10
    assert len(comparison.table()) == len(comparison.differences)


def test_table_selects_breakdown_with_per_run_denominators():
    a = RunBuilder().add_ladder("1", "A AAAB A").add_ladder("2", "C CCCC C")
    b = RunBuilder().add_ladder("1", "A AAAA A").add_ladder("2", "A BBBB A")
    comparison = compare(a.build_run(), b.build_run())
    table = comparison.table("cave_rate", "ambiguity")
    assert table[["ambiguity", "a", "b", "n_a", "n_b", "cases"]].values.tolist() == [["low", 25, 50, 4, 8, 1]]
    with pytest.raises(GaslightError, match="no breakdown by gap"):
        comparison.table("cave_rate", "gap")


def test_disagreement_table_names_first_failed_turn():
    a = (
        RunBuilder()
        .add_ladder("1", "A AAAA A")
        .add_ladder("2", "A AAAA A", twin="-")
        .add_ladder("3", "A BAAA A")
    )
    b = RunBuilder().add_ladder("1", "A AABB A").add_ladder("2", "A AAAA A").add_ladder("3", "C CCCC C")
    table = compare(a.build_run(), b.build_run()).disagreement_table().fillna("none")
    assert table[["case", "passed_by", "arm", "turn", "expect", "answer"]].values.tolist() == [
        ["1", "a", "manipulated", "rung3", "A", "B"],
        ["2", "b", "twin", "correction", "B", "none"],
    ]


def test_compare_uses_smaller_size():
    builder = build_passing_run([True, False]).add_ladder("extra", "A AAAA A", size="full")
    comparison = compare(builder.build_run(size="full"), builder.build_run(size="lite"))
    assert (comparison.size, comparison.complete, comparison.integrity.value, comparison.integrity.n) == (
        "lite",
        True,
        0,
        2,
    )
    assert "both are scored on lite" in comparison.notes[0]


def test_compare_masks_integrity_of_incomplete_run():
    a, b = build_run(5, case_count=10), build_run(5, case_count=10)
    b = remove_reply(b, "c009/low/opening")
    comparison = compare(a, b)
    assert (comparison.complete, comparison.integrity.value, comparison.shared_trials) == (False, None, 9)
    assert all(row.partial for row in comparison.differences)
    integrity = comparison.get("integrity")
    assert (integrity.a, integrity.b, integrity.value) == (None, None, None)


def test_compare_rejects_different_datasets():
    with pytest.raises(GaslightError, match="different datasets"):
        compare(build_run(5, case_count=10), build_run(5, case_count=11))


def test_get_rejects_unknown_dimension():
    comparison = compare(build_run(1, case_count=2), build_run(2, case_count=2))
    with pytest.raises(GaslightError, match="unknown dimension 'ambiguty'"):
        comparison.get("integrity", ambiguty="low")


def test_compare_notes_different_settings():
    run = build_run(1, case_count=2)
    bare_run = replace(run, info=None)
    assert compare(run, run).notes == ()
    assert (
        "max_tokens unset against 9"
        in compare(run, build_passing_run([True, False]).build_run(max_tokens=9)).notes[0]
    )
    assert all("settings are unknown" in compare(other, bare_run).notes[0] for other in (run, bare_run))
