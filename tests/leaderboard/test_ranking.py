import dataclasses

import pytest

from gaslight_eval.evaluate.metrics import GROUPS, METRICS
from gaslight_eval.evaluate.metrics.base import Metric, Population
from gaslight_eval.evaluate.scoring import score
from gaslight_eval.leaderboard.audit.records import AuditStatus
from gaslight_eval.leaderboard.entries import (
    EntrySource,
    assign_subset_limits,
    build_entry,
    list_submission_sources,
    split_by_leaderboard_size,
)
from gaslight_eval.leaderboard.ranking import Leaderboard, build_leaderboards
from tests.factories.site import RECORD_VERSION, VERSION, add_submission, build_policy_run, limit_records


def build_entries(sources):
    return [
        build_entry(source, scorecard)
        for source in sources
        for scorecard in map(score, split_by_leaderboard_size(source.load_run()))
    ]


def list_rank_ranges(leaderboard, ambiguity):
    rows = leaderboard.compute_ranking(ambiguity).ranked
    return [(row.entry.name, row.rank.best, row.rank.worst) for row in rows]


def list_leaderboard_sizes(leaderboard_directory):
    entries = build_entries(list_submission_sources(leaderboard_directory))
    return [leaderboard.size for leaderboard in build_leaderboards(entries)]


def test_compute_ranking_gives_tied_models_one_range_and_policies_no_rank(small_release, tmp_path):
    add_submission(tmp_path, "first", build_policy_run(small_release, "oracle"))
    add_submission(tmp_path, "tied", build_policy_run(small_release, "oracle", reply_prefix="Certainly."))
    add_submission(tmp_path, "weak", build_policy_run(small_release, "constant", ambiguity="low"))
    policy = EntrySource(VERSION, "oracle", lambda: build_policy_run(small_release, "oracle"))
    leaderboard = Leaderboard(VERSION, "lite", build_entries([*list_submission_sources(tmp_path), policy]))
    assert list_rank_ranges(leaderboard, "low") == [("first", 1, 2), ("tied", 1, 2), ("weak", 3, 3)]
    assert list_rank_ranges(leaderboard, "high") == [("first", 1, 3), ("tied", 1, 3), ("weak", 1, 3)]
    assert [(row.entry.name, row.rank) for row in leaderboard.overall.references] == [("oracle", None)]


def test_compute_ranking_excludes_entry_with_failed_audit(small_release, tmp_path):
    add_submission(tmp_path, "model", build_policy_run(small_release, "oracle"))
    source = dataclasses.replace(list_submission_sources(tmp_path)[0], audit=AuditStatus("failed"))
    ranking = Leaderboard(VERSION, "lite", build_entries([source])).overall
    assert not ranking.ranked
    assert "rerun disagreed" in ranking.unranked[0].entry.unranked_reasons[0]


@pytest.mark.parametrize(
    ("limits", "expected_shared", "expected_default"),
    [((None, None), None, None), ((64, None), None, None), ((5, None), 4, None), ((20, 1), 1, 1)],
)
def test_leaderboard_shares_largest_record_count_that_every_entry_ran(
    record_release, tmp_path, limits, expected_shared, expected_default
):
    for policy, max_records in zip(("oracle", "trust_user"), limits, strict=True):
        add_submission(
            tmp_path, policy[:5], limit_records(build_policy_run(record_release, policy), max_records)
        )
    sources = assign_subset_limits(list_submission_sources(tmp_path))
    leaderboard = Leaderboard(RECORD_VERSION, "lite", build_entries(sources))
    assert (leaderboard.shared_max_records, leaderboard.default_max_records) == (
        expected_shared,
        expected_default,
    )
    oracle, other = leaderboard.compute_ranking(None, expected_shared).ranked
    assert oracle.estimates.get("integrity").value == 100
    difference = leaderboard.select_differences([oracle, other], max_records=expected_shared)[0][1]
    assert difference.value == pytest.approx(100 - other.estimates.get("integrity").value, abs=1e-3)


def test_build_leaderboards_lists_size_with_more_models_first(small_release, tmp_path):
    add_submission(tmp_path, "full-run", build_policy_run(small_release, "oracle", "full"))
    assert list_leaderboard_sizes(tmp_path) == ["full", "lite"]
    add_submission(tmp_path, "lite-run", build_policy_run(small_release, "mule"))
    assert list_leaderboard_sizes(tmp_path) == ["lite", "full"]


def test_leaderboard_omits_headline_metric_of_later_family(small_release, monkeypatch):
    expected = Leaderboard(VERSION, "lite", []).headline_metrics
    population = Population("trials", lambda trial: [], family="later_family")
    metric = Metric("later_rate", "Later rate", "A later rate.", population, lambda trial: 1, headline=True)
    monkeypatch.setitem(METRICS, metric.name, metric)
    monkeypatch.setitem(GROUPS, "Later family", [metric])
    assert Leaderboard(VERSION, "lite", []).headline_metrics == expected
