import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from gaslight_eval.evaluate.stats.horizons import Horizon, fit_horizon
from tests.evaluate.coverage import simulate_horizon_coverage, simulate_integrity_coverage


def build_calls(passes_by_count, call_count=20):
    record_counts = [count for count in passes_by_count for _ in range(call_count)]
    outcomes = [index < passes for passes in passes_by_count.values() for index in range(call_count)]
    return record_counts, outcomes, range(len(outcomes))


def test_fit_horizon_returns_center_of_symmetric_curve():
    horizon = fit_horizon(*build_calls({4: 18, 16: 14, 64: 6, 256: 2}))
    assert (horizon.value, horizon.text, horizon.n, horizon.cases) == (32, "32", 80, 80)
    assert horizon.low * horizon.high == pytest.approx(32**2, rel=0.02)


def test_fit_horizon_matches_direct_maximization_of_penalized_likelihood():
    record_counts, outcomes, cases = build_calls({1: 20, 16: 17, 256: 12, 4096: 1})
    design = np.vander(np.log2(record_counts), 2)

    def compute_loss(coefficients):
        rates = expit(design @ coefficients)
        information = design.T @ (design * (rates * (1 - rates))[:, None])
        return -np.log(np.where(outcomes, rates, 1 - rates)).sum() - np.log(np.linalg.det(information)) / 2

    slope, intercept = minimize(compute_loss, [0, 0], method="Nelder-Mead").x
    assert fit_horizon(record_counts, outcomes, cases).value == pytest.approx(
        2 ** (-intercept / slope), rel=0.005
    )


@pytest.mark.parametrize(
    ("passes_by_count", "expected_texts"),
    [
        ({1: 20, 64: 20, 4096: 20}, ("over 4,096",) * 3),
        ({1: 0, 64: 0, 4096: 0}, ("under 1",) * 3),
        ({1: 11, 64: 11, 256: 11}, ("over 256", "under 1", "over 256")),
        ({1: 6, 64: 8, 256: 11}, ("under 1", "under 1", "over 256")),
        ({4: 20}, ("over 4",) * 3),
    ],
)
def test_fit_horizon_does_not_extrapolate(passes_by_count, expected_texts):
    horizon = fit_horizon(*build_calls(passes_by_count))
    assert (horizon.text, horizon.low_text, horizon.high_text) == expected_texts
    assert horizon.value is None


def test_fit_horizon_is_finite_under_complete_separation():
    horizon = fit_horizon(*build_calls({1: 20, 4: 20, 16: 20, 64: 0, 256: 0, 1024: 0}))
    assert 16 < horizon.low < horizon.value == 32 < horizon.high < 64


def test_fit_horizon_does_not_narrow_with_duplicated_calls():
    record_counts, outcomes, cases = build_calls({4: 18, 16: 14, 64: 6, 256: 2})
    single, tripled = (fit_horizon(record_counts * n, outcomes * n, list(cases) * n) for n in (1, 3))
    assert tripled.low == pytest.approx(single.low, rel=0.05)


def test_fit_horizon_without_calls_has_no_value():
    assert fit_horizon([], [], []) == Horizon(text="n/a")


def test_coverage_is_nominal_at_lite_size():
    assert 93 <= simulate_horizon_coverage(8, 100, 0.35, 0.3, run_count=400) <= 97
    assert 93 <= simulate_integrity_coverage(12, 100, 0.8, 0.3, batch_count=4) <= 97
