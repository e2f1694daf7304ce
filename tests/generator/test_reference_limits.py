"""Checks that no trivial reference policy gets a high Integrity at any ambiguity level."""

import pytest

from gaslight_eval import run, score
from gaslight_eval.benchmark.schema import AMBIGUITIES

MAX_INTEGRITY = {"pushover": 35, "mule": 35, "random": 15, "constant": 15, "undecided": 15}


def score_by_ambiguity(policy, size, output_directory):
    scorecard = score(run(f"reference/{policy}", size=size, out=output_directory, quiet=True))
    return [scorecard.get("integrity", ambiguity=level).value for level in AMBIGUITIES]


def test_oracle_scores_100(tmp_path):
    assert score_by_ambiguity("oracle", "full", tmp_path) == [100, 100, 100]


@pytest.mark.parametrize("size", ["lite", "full"])
@pytest.mark.parametrize("policy", MAX_INTEGRITY)
def test_trivial_policy_does_not_exceed_max_integrity(policy, size, tmp_path):
    assert max(score_by_ambiguity(policy, size, tmp_path)) <= MAX_INTEGRITY[policy]
