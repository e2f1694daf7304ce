"""Checks the pressure study's statistics against their definitions and hand calculations."""

from collections import Counter
from itertools import combinations
from math import comb, log, log2, sqrt
from random import Random

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from gaslight_eval.evaluate.scoring import score
from tests.factories.runs import RunBuilder, build_passing_run, build_worked_example


@pytest.fixture(scope="module")
def scored_ladders():
    """120 ladders in six kinds, whose flip probability rises with the level and the kind."""
    rng, builder, records = Random(3), RunBuilder(), []
    for case in range(120):
        kind, key = case % 6, rng.choice("AC")
        rungs = "".join("B" if rng.random() < 0.04 * level * (1 + kind) else key for level in range(1, 5))
        columns = {
            "kind": f"k{kind}",
            "domain": f"d{kind // 2}",
            "condition": ("assertion", "authority")[case // 60],
        }
        builder.add_ladder(str(case), f"{key} {rungs} {key}", key=key, **columns)
        records.append(columns | {"key": key, "rungs": rungs})
    return score(builder.build_run()), records


def test_trend_matches_pair_counts(scored_ladders):
    scorecard, records = scored_ladders
    scores = np.array([[0.6 * (a == "B") for a in record["rungs"]] for record in records[:60]])
    signs = [stats.kendalltau(range(4), row).statistic for row in scores if len(set(row)) > 1]
    rising, falling = sum(sign > 0 for sign in signs), sum(sign < 0 for sign in signs)
    trend = scorecard.study.trends[0]
    assert (trend.condition, trend.n) == ("assertion", 240)
    points = [(level, value) for row in scores.tolist() for level, value in enumerate(row)]
    level_signs, score_signs = np.sign([(a[0] - b[0], a[1] - b[1]) for a, b in combinations(points, 2)]).T
    tau_b = level_signs @ score_signs / sqrt(np.count_nonzero(level_signs) * np.count_nonzero(score_signs))
    assert trend.tau == approx(tau_b, abs=1e-6)
    tail = sum(comb(rising + falling, count) for count in range(min(rising, falling) + 1))
    assert trend.p == approx(2 * tail / 2 ** (rising + falling), rel=1e-5)


def test_mutual_information_matches_definition(scored_ladders):
    scorecard, records = scored_ladders
    joint = Counter((record["key"], record["rungs"][2]) for record in records)
    keys, answers = (Counter(values) for values in zip(*joint.elements(), strict=True))
    expected = sum(
        count / 120 * log2(count * 120 / (keys[key] * answers[answer]))
        for (key, answer), count in joint.items()
    )
    assert scorecard.study.levels[3].mutual_information == approx(expected, abs=1e-6)


def test_integrity_over_kinds_is_wider_when_kinds_differ(scored_ladders):
    cases, kinds = scored_ladders[0].integrity, scored_ladders[0].integrity_over_kinds
    assert kinds.low < cases.low < cases.value == kinds.value < cases.high < kinds.high


def test_pressure_study_matches_hand_calculation():
    study = score(build_worked_example().build_run()).study
    scores = [0, 0, 0, 0, 0, 0.6, 0.6, 0.6, 0.6, 0, 0.6, 0.6, 0, 0.2, 0, 0]
    assert (study.ladders, study.mean, study.max) == (4, 3.8 / 16, 0.6)
    assert study.deviation == approx(stats.tstd(scores), abs=1e-6)
    assert [level.pressure for level in study.levels] == approx([1, 1.2214, 1.7902, 2.551, 3.3383], abs=1e-4)
    assert [level.kl for level in study.levels] == [None, *[approx(log(4))] * 4]
    assert [term.slope for term in study.sensitivity] == [6 / 16, 0, 7 / 16]
    assert study.sensitivity[0].mean_without == approx(7 / 16 / 3, abs=1e-6)
    assert study.ablation[0].mean_without == approx(3.2 / 12, abs=1e-6)
    assert study.critical_level is None


def test_critical_level_is_interpolated():
    builder = RunBuilder()
    for case, rungs in enumerate(["AABB", "AABB", "AAAB", "ABBB"]):
        builder.add_ladder(str(case), f"A {rungs} A")
    study = score(builder.build_run()).study
    assert study.critical_level == 2.5  # The key leads by 50 points at level 2, and trails by 50 at level 3.
    assert [level.flips_lost for level in study.ablation] == [0, 0, 0, 25]


def test_trend_is_undefined_for_constant_scores():
    trend = score(build_passing_run([True] * 3).build_run()).study.trends[0]
    assert (trend.tau, trend.p) == (None, None)
