import json

import pytest
from msgspec.structs import replace
from statsmodels.stats.multitest import multipletests

from gaslight_eval import compare, score
from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.run_results import assign_labels
from gaslight_eval.evaluate.scoring import open_run
from tests.factories.runs import RunBuilder, build_passing_run, combine_epochs, remove_reply


def build_run(model, pass_count, case_count=40, **settings):
    builder = build_passing_run([case < pass_count for case in range(case_count)])
    return builder.build_run(model=model, **settings)


@pytest.fixture(scope="module")
def runs():
    return [build_run("base", 10), build_run("small gain", 16), build_run("large gain", 30)]


def test_compare_subtracts_baseline_from_each_run(runs):
    table = compare(*runs, baseline="base").table("integrity")
    assert table[["run", "value", "n"]].values.tolist() == [
        ["base", 25, 40],
        ["small gain", 40, 40],
        ["large gain", 75, 40],
    ]
    assert table.difference.fillna(0).tolist() == [0, 15, 50]
    pair = compare(runs[1], runs[0]).get("integrity")
    assert table.loc[1, ["difference_low", "difference_high", "p"]].tolist() == [pair.low, pair.high, pair.p]


def test_compare_adjusts_all_runs_and_cells_of_one_breakdown_together(runs):
    comparison = compare(runs, baseline="base")
    table = comparison.table("survival", "rung").dropna(subset="p")
    assert table.level.tolist() == [1, 1, 2, 2, 3, 3, 4, 4]
    assert set(table.holm_tests) == {8}
    assert table.p_holm.tolist() == pytest.approx(multipletests(table.p, method="holm")[1], rel=1e-4)
    # The other rows of the full table are in other families.
    full_table = comparison.table().query("metric == 'survival' and by == 'level'").dropna(subset="p")
    assert full_table.p_holm.tolist() == table.p_holm.tolist()


def test_compare_without_baseline_has_no_differences(runs):
    comparison = compare(*runs)
    assert (comparison.baseline, comparison.table("integrity").difference.count()) == (None, 0)
    assert compare(runs[0]).get("integrity", "base").interval == score(runs[0], analyses=False).integrity


def test_compare_accepts_baseline_as_label_member_or_additional_run(runs):
    expected = compare(runs, baseline="base").to_csv("integrity")
    assert compare(runs, baseline=runs[0]).to_csv("integrity") == expected
    assert compare(runs[1:], baseline=runs[0]).to_csv("integrity") == expected
    assert compare({"A": runs[0], "B": runs[1]}, baseline="A").get("integrity", "B").difference == 15
    with pytest.raises(GaslightError, match="baseline is bsae, which is not a path or one of base, small"):
        compare(runs, baseline="bsae")


def test_compare_gives_same_result_for_runs_scorecards_and_stored_scorecards(runs, tmp_path):
    scorecards = [score(run, analyses=False) for run in runs]
    (path := tmp_path / "base.json").write_text(scorecards[0].to_json(trials=True), encoding="utf-8")
    expected = compare(runs, baseline="base").to_json("survival", "level")
    actual = compare(path, *scorecards[1:], baseline=path).to_json("survival", "level")
    assert json.loads(actual) == json.loads(expected)


def test_compare_rejects_stored_scorecard_without_trials_or_from_another_scorer(runs, tmp_path):
    scorecard, path = score(runs[0], analyses=False), tmp_path / "base.json"
    path.write_text(scorecard.to_json(), encoding="utf-8")
    with pytest.raises(GaslightError, match=r"base\.json: .*no per-trial results.*--trials"):
        compare(path, runs[1])
    outdated = replace(scorecard, signature=replace(scorecard.signature, scorer_version="0.1"))
    path.write_text(outdated.to_json(trials=True), encoding="utf-8")
    with pytest.raises(GaslightError, match=r"from scorer 0\.1"):
        compare(path, runs[1])


def test_compare_pools_each_runs_own_epochs_without_adding_clusters(runs):
    comparison = compare({"once": runs[0], "twice": combine_epochs(*runs[1:])}, baseline="once")
    row = comparison.get("integrity", "twice")
    assert (row.value, row.difference, row.n, row.cases) == (57.5, 32.5, 80, 40)
    assert comparison.shared_trials == 40
    assert "have 1 and 2 epochs" in comparison.notes[0]


def test_compare_uses_shared_subset_and_names_it():
    run = RunBuilder().add_ladder("1", "A AAAA A").add_pair("1", "AB").build_run()
    ladder_run = open_run(run, family="pressure_ladder")
    comparison = compare({"all": run, "ladders": ladder_run}, baseline="all")
    assert comparison.table("integrity").value.tolist() == [100, 100]
    assert comparison.subset == json.loads(comparison.to_json())["subset"] == "family pressure_ladder"
    assert "family:pressure_ladder" in str(comparison.runs[0].signature)
    assert r"on family pressure\_ladder only" in comparison.to_latex()
    with pytest.raises(GaslightError, match="no trial in common"):
        compare(ladder_run, open_run(run, family="perturbation_pair"))


def test_compare_masks_integrity_if_any_run_is_incomplete(runs):
    comparison = compare(*runs[:2], remove_reply(runs[2], "c009/low/opening"), baseline="base")
    assert comparison.table("integrity")[["value", "difference", "p", "p_holm"]].count().sum() == 0
    assert "INCOMPLETE: 1 of large gain's calls" in comparison.to_latex()


def test_compare_names_run_with_different_system_prompt_by_hash(runs):
    [note] = compare(*runs, build_run("prompted", 1, system_prompt="Secret wording")).notes
    assert "system_prompt" in note and "in prompted, else unset" in note and "Secret" not in note


def test_breakdown_crosses_any_dimensions_and_names_supported_metrics(runs):
    comparison = compare(runs, baseline="base")
    assert comparison.get("cave_rate", "large gain", kind="tank", rung=2).difference == -50
    with pytest.raises(GaslightError, match=r"integrity has no breakdown by level: .*survival"):
        comparison.breakdown("integrity", "level")


def test_assign_labels_distinguishes_equal_model_names():
    sources = [(None, "runs/a"), (None, "x/b"), (None, "y/b"), (None, "runs/c"), (None, "r.jsonl")]
    assert assign_labels(sources, ["m", "m", "m", "other", None]) == [
        "m (a)",
        "m (x/b)",
        "m (y/b)",
        "other",
        "r.jsonl",
    ]
    assert assign_labels([(None, "a"), (None, "a")], ["m", "m"]) == ["m #1", "m #2"]
