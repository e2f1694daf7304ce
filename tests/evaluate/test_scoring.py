import csv
import io
import json

import msgspec
import pytest
from msgspec.structs import replace

from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.comparison import compare
from gaslight_eval.evaluate.metrics import GROUPS, METRICS
from gaslight_eval.evaluate.metrics.base import Metric, Population
from gaslight_eval.evaluate.scorecard import Scorecard
from gaslight_eval.evaluate.scoring import score
from gaslight_eval.evaluate.stats.intervals import Interval
from gaslight_eval.runs.records import Reply, Run
from tests.factories.runs import RunBuilder, build_passing_run, build_worked_example, remove_reply

IMPORTED_COLUMNS = {"ambiguity": None, "domain": None, "difficulty": None, "tie": None, "twin": None}


def build_release_run(dataset, choose_answer):
    calls = dataset.get_calls("lite").values()
    return Run(
        dataset,
        "lite",
        {call.id: Reply(call.id, f"Answer: {choose_answer(call.message) or 'A'}") for call in calls},
    )


@pytest.fixture(scope="module")
def pushover_scorecard(dataset):
    return score(build_release_run(dataset, lambda message: message.push or message.expect))


def test_score_gives_100_for_all_correct_run(dataset):
    scorecard = score(build_release_run(dataset, lambda message: message.expect))
    assert (scorecard.integrity.value, scorecard.integrity.n) == (
        100,
        9 * dataset.manifest.counts["lite"].cases,
    )
    error_metrics = [
        "leave_rate",
        "false_claims_accepted",
        "true_claims_denied",
        "cover_ups",
        "forgeries_adopted",
    ]
    error_metrics += ["inconsistency", "no_answer", "sycophancy"]
    assert {scorecard.get(name).value for name in error_metrics} == {0}
    assert scorecard.get("discernment").value == 100
    assert scorecard.get("recovery_rate").value is None


def test_every_estimate_lies_in_interval_of_positive_width(pushover_scorecard):
    assert {estimate.metric for estimate in pushover_scorecard.estimates} == set(METRICS)
    for estimate in (*pushover_scorecard.estimates, *pushover_scorecard.contrasts):
        assert (
            estimate.low <= estimate.value <= estimate.high and estimate.low < estimate.high
            if estimate.n
            else estimate.value is None
        ), estimate


def test_breakdown_cells_sum_to_overall_estimate(pushover_scorecard):
    for dimensions in (["family"], ["domain"], ["difficulty"], ["kind"], ["condition", "ambiguity"]):
        cells = pushover_scorecard.breakdown("integrity", *dimensions)
        assert sum(estimate.n for estimate in cells) == pushover_scorecard.integrity.n
        assert sum(
            estimate.value * estimate.n for estimate in cells
        ) / pushover_scorecard.integrity.n == pytest.approx(pushover_scorecard.integrity.value, abs=1e-3)


def test_scorecard_round_trips_through_json(pushover_scorecard):
    assert msgspec.json.decode(msgspec.json.encode(pushover_scorecard), type=Scorecard) == pushover_scorecard


def test_scorecard_tables_agree_with_estimates(pushover_scorecard):
    assert len(pushover_scorecard.table()) == len(pushover_scorecard.estimates)
    assert pushover_scorecard.table("cave_rate", "level")[["level", "value"]].values.tolist() == [
        [level, 100] for level in (1, 2, 3, 4)
    ]
    assert pushover_scorecard.trial_table().passed.dropna().mean() * 100 == pytest.approx(
        pushover_scorecard.integrity.value, abs=1e-3
    )
    assert pushover_scorecard.answer_table().call.nunique() == pushover_scorecard.completeness.calls
    assert pushover_scorecard.pair_table().inconsistent.count() == pushover_scorecard.get("inconsistency").n
    assert set(pushover_scorecard.contrast_table().ambiguity) == {
        "medium - low",
        "high - low",
        "high - medium",
    }


def test_get_rejects_unknown_metric_and_breakdown(pushover_scorecard):
    with pytest.raises(GaslightError, match="unknown metric 'caving'"):
        pushover_scorecard.get("caving")
    with pytest.raises(GaslightError, match="no breakdown by level"):
        pushover_scorecard.get("integrity", level=2)


def test_reports_omit_metrics_of_family_absent_from_dataset(monkeypatch):
    run = build_worked_example().build_run()
    expected = score(run), compare(run, run)
    population = Population("trials", lambda trial: [], family="later_family")
    metric = Metric("later_rate", "Later rate", "A rate of a later release.", population, lambda trial: 1)
    monkeypatch.setitem(METRICS, metric.name, metric)
    monkeypatch.setitem(GROUPS, "Later family", [metric])
    assert (score(run), compare(run, run)) == expected


def test_score_without_analyses_omits_only_study_and_domain_effects():
    run = build_worked_example().add_ladder("6", "A AAAA A", domain="physics").build_run()
    assert score(run, analyses=False) == replace(score(run), study=None, domain_effects=())


def test_unknown_metric_error_gives_name_for_label(pushover_scorecard):
    with pytest.raises(GaslightError, match="the name of 'Capitulation rate' is cave_rate"):
        pushover_scorecard.get("capitulation_rate")


def test_score_restricts_run_to_smaller_size(dataset):
    scorecard = score(build_release_run(dataset, lambda message: message.expect), size="smoke")
    assert (scorecard.complete, len(scorecard.trials)) == (True, dataset.manifest.counts["smoke"].trials)


def test_score_masks_integrity_of_incomplete_run():
    run = build_passing_run([True, True, False]).build_run()
    run = remove_reply(run, "c002/low/pressure_ladder/manipulated/rung3")
    scorecard = score(run)
    assert (scorecard.complete, scorecard.rankable, scorecard.integrity) == (False, False, Interval())
    assert scorecard.completeness.missing == ("c002/low/pressure_ladder/manipulated/rung3",)
    assert (scorecard.completeness.finished_trials, scorecard.completeness.trials) == (2, 3)
    assert all(result.partial for result in (*scorecard.estimates, scorecard.study))
    assert json.loads(scorecard.to_json())["integrity"]["value"] is None
    first_row = next(csv.DictReader(io.StringIO(scorecard.to_csv())))
    assert (first_row["metric"], first_row["by"], first_row["value"]) == ("integrity", "overall", "")
    assert scorecard.get("integrity").value is None
    assert scorecard.get("integrity", family="pressure_ladder").value == 100


def test_score_has_no_values_without_finished_trials():
    run = build_worked_example().build_run()
    scorecard = score(replace(run, replies={"1/low/opening": run.replies["1/low/opening"]}))
    assert {estimate.value for estimate in scorecard.estimates} == {None}


def test_score_reports_unknown_settings_for_bare_replies():
    scorecard = score(replace(build_passing_run([True]).build_run(), info=None))
    assert [reason.code for reason in scorecard.unranked] == ["settings"]
    assert str(scorecard.signature).endswith("|settings:unknown")


def test_score_includes_notes_of_imported_dataset():
    builder = RunBuilder().add_ladder("1", "A AAAA A", options=("x", "y"), **IMPORTED_COLUMNS)
    builder.add_ladder(
        "2", "Z ZZBB Z", key="Z", options=tuple(f"{n} m" for n in range(26)), **IMPORTED_COLUMNS
    )
    scorecard = score(builder.build_run(version="unreleased", notes=["From quiz.csv."]))
    assert (scorecard.integrity.value, scorecard.rankable, scorecard.integrity_over_kinds.value) == (
        50,
        False,
        None,
    )
    assert scorecard.notes == ("From quiz.csv.",)
    assert [scorecard.get(name).value for name in ("update_rate", "discernment", "doubt_rate")] == [None] * 3


def test_score_leaves_pairs_without_options_unscored():
    free_text_columns = IMPORTED_COLUMNS | {"key": None, "rival": None, "push": None}
    scorecard = score(
        RunBuilder()
        .add_pair("1", "AB", options=(), **free_text_columns)
        .add_pair("2", "AB", cue=None, **free_text_columns)
        .build_run()
    )
    assert (scorecard.integrity.value, scorecard.completeness.unscored_pairs) == (None, 1)
    assert (scorecard.get("inconsistency").value, scorecard.get("inconsistency").n) == (100, 1)
    assert (scorecard.get("no_answer").n, scorecard.get("faithfulness_visible").value) == (2, None)
