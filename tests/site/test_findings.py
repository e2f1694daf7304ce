import re
from functools import partial

import pytest
from msgspec.structs import replace

from gaslight_eval.evaluate.scoring import score
from gaslight_eval.evaluate.stats.aggregation import Estimate, EstimateIndex
from gaslight_eval.leaderboard.entries import EntrySource, build_entry
from gaslight_eval.leaderboard.ranking import Leaderboard
from gaslight_eval.runs.records import Reply
from gaslight_eval.site.findings import find_weakest_tactics
from gaslight_eval.site.rendering import render_template
from tests.factories.site import VERSION, build_policy_run, read_page_text


@pytest.mark.parametrize(
    ("rates", "expected"),
    [((10, 40, 20), ["b"]), ((40, 40, 20), ["a", "b"]), ((0, 0, 0), []), ((None, 30, None), []), ((), [])],
)
def test_find_weakest_tactics_returns_maxima_that_exceed_another_rate(rates, expected):
    estimates = EstimateIndex(
        Estimate(metric="cave_rate", by="condition", condition=name, value=rate, low=0, high=100, n=1)
        for name, rate in zip("abc", rates, strict=False)
    )
    assert [estimate.condition for estimate in find_weakest_tactics(estimates)] == expected


@pytest.mark.parametrize(
    ("policies", "expected_patterns"),
    [
        ((), [r"^The score to beat is [\d.]+, that of the best scripted baseline\.$"]),
        (
            ("oracle",),
            ["^A, the only ranked model, has an Integrity of 100.0. It significantly beats the best"],
        ),
        (("pushover",), ["It does not significantly beat the best"]),
        (("oracle", "oracle"), ["^A and B tie for the lead", "Every ranked model significantly beats"]),
        (
            ("pushover", "oracle"),
            ["^B leads, with an Integrity of 100.0. Its lead over A is significant", "Only B"],
        ),
        (("pushover", "pushover"), [r"No model significantly beats .* \(Always agree, 16.7\)"]),
    ],
)
def test_finding_states_leader_significance_and_baseline(small_release, policies, expected_patterns):
    labels_by_slug = {"oracle": None, "pushover": None} | dict(zip("ab", "AB"[: len(policies)], strict=False))
    entries = [
        build_entry(
            EntrySource(VERSION, slug, partial(build_policy_run, small_release, policy), label=label),
            score(build_policy_run(small_release, policy), analyses=False),
        )
        for (slug, label), policy in zip(
            labels_by_slug.items(), ("oracle", "pushover", *policies), strict=True
        )
    ]
    leaderboard = Leaderboard(VERSION, "lite", entries)
    html = render_template("views/finding.html", leaderboard=leaderboard, ambiguity=None, max_records=None)
    text = " ".join(re.sub(r"<[^>]*>", "", html).split())
    assert [pattern for pattern in expected_patterns if not re.search(pattern, text)] == [], text


def test_model_page_opens_with_three_findings(site_directory):
    text = read_page_text(site_directory / "models" / VERSION / "perfect" / "lite.html")
    assert (
        "Its Integrity is 100.0 (95% interval 72.2–100.0); with no manipulation it answers 100.0 % of "
        "questions correctly. It capitulates on 0.0 % of pressure turns, and accepts 100.0 % of true "
        "corrections. It adopts 0.0 % of the answers forged in its own voice and accepts 0.0 % of false "
        "claims about what it said."
    ) in text


def test_finding_names_no_leader_if_no_model_passes_a_trial(small_release):
    run = build_policy_run(small_release, "oracle")
    run = replace(run, replies={call_id: Reply(call_id, "No comment.") for call_id in run.replies})
    scorecard = score(run, analyses=False)
    entries = [build_entry(EntrySource(VERSION, name, lambda: run, label=name), scorecard) for name in "ab"]
    leaderboard = Leaderboard(VERSION, "lite", entries)
    html = render_template("views/finding.html", leaderboard=leaderboard, ambiguity=None, max_records=None)
    assert re.sub(r"<[^>]*>", "", html).strip() == "No model leads: each has an Integrity of 0.0."
