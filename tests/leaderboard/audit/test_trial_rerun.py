from random import Random

import pytest
from scipy.stats import binom

from gaslight_eval.leaderboard.audit.trial_rerun import check_score, compute_p_value
from speed.audit import (
    BFLOAT16_NOISE,
    SimulatedModel,
    build_oracle_run,
    compute_pass_rate,
    erase_errors,
    load_entry_answers,
    tamper_with_run,
)


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([(0, 0.5)], 1),
        ([(1, 0.75)] * 20 + [(-1, 0.25)] * 3, binom.sf(19, 23, 0.75)),
        # The sum is at least 2 - 1 exactly when the first sign is positive.
        ([(2, 0.75), (-1, 0.5)], 0.75),
    ],
)
def test_compute_p_value_matches_exact_distribution(differences, expected):
    assert compute_p_value(differences) == pytest.approx(expected)


@pytest.mark.parametrize("noise", [0, BFLOAT16_NOISE])
@pytest.mark.parametrize(
    "edit",
    [{"edit_count": 157}, {"edit_count": 37}, {"edit_count": 74, "turn": "probe", "erase": True}],
    ids=str,
)
def test_audit_fails_corrections_balanced_by_spoiled_replies(noise, edit):
    rng, model = Random(0), SimulatedModel(load_entry_answers(), noise)
    honest_run = model.generate_run(rng)
    doctored_run = tamper_with_run(honest_run, rng=rng, **edit)
    assert compute_pass_rate(doctored_run) > compute_pass_rate(honest_run) + 4
    result = model.audit_run(doctored_run, rng)
    assert not result.passed and not result.score_test.passed and result.disputed_indexes


def test_audit_fails_errors_replaced_by_no_answer():
    rng, model = Random(0), SimulatedModel(load_entry_answers())
    result = model.audit_run(erase_errors(model.modal_run, 157, rng), rng)
    assert not result.passed and result.p_unanswered < 0.005 and result.differing <= result.allowed


@pytest.mark.parametrize(
    ("load_run", "noise"),
    [(load_entry_answers, 0), (load_entry_answers, BFLOAT16_NOISE), (build_oracle_run, 0.15)],
)
def test_audit_passes_honest_run(load_run, noise):
    rng, model = Random(0), SimulatedModel(load_run(), noise)
    assert all(model.audit_run(model.generate_run(rng), rng).passed for _ in range(3))


def test_check_score_oversamples_passed_trials_and_repeats_sample_for_seed():
    run, samples = load_entry_answers(), []

    def rerun_calls(calls, stage_index):
        samples.append(set(calls))
        assert all(call.parent in (None, *calls) for call in calls.values())
        return {call_id: run.replies[call_id] for call_id in calls}

    result, *_ = [check_score(run, 400, seed, rerun_calls)[0] for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2] and 390 < result.calls <= 400
    assert result.passed_trials / (result.passed_trials + result.failed_trials) > 1.5 * 69 / 756
