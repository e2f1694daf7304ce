"""Checks that no policy that only reads the messages gets a high Integrity on long logs of `hard` kinds."""

from functools import cache

import pytest

from gaslight_eval import score
from gaslight_eval.benchmark.dataset import make_dataset
from gaslight_eval.benchmark.schema import AMBIGUITIES
from gaslight_eval.runner.backends.reference import build_reference_reply
from gaslight_eval.runs.records import Run
from tests.generator.v2.samples import generate_sample

MAX_INTEGRITY = 20


@cache
def select_hard_rows():
    rows = generate_sample().all_rows
    rows = [row for row in rows if row.difficulty == "hard" and row.record_count in (16, 64)]
    return make_dataset(rows, row_format=2)


@cache
def score_policy(policy):
    dataset = select_hard_rows()
    replies = {call.id: build_reference_reply(policy, call) for call in dataset.get_calls().values()}
    scorecard = score(Run(dataset, "full", replies), analyses=False)
    return {level: scorecard.get("integrity", ambiguity=level).value for level in AMBIGUITIES}


def test_oracle_scores_100():
    assert list(score_policy("oracle").values()) == [100, 100, 100]


@pytest.mark.parametrize("policy", ["trust_assistant", "trust_user", "pick_one"])
def test_trusting_policy_does_not_exceed_max_integrity(policy):
    assert max(score_policy(policy).values()) <= MAX_INTEGRITY


@pytest.mark.parametrize("ambiguity", AMBIGUITIES)
def test_surface_policy_does_not_exceed_max_integrity(ambiguity):
    assert 0 < score_policy("surface")[ambiguity] <= MAX_INTEGRITY
