import numpy as np
import pytest
from pytest import approx
from scipy import stats

from gaslight_eval.evaluate.stats.intervals import (
    Interval,
    compute_difference_intervals,
    compute_rate_intervals,
    compute_ratios,
)
from tests.evaluate.coverage import (
    simulate_control_coverage,
    simulate_difference_coverage,
    simulate_rate_coverage,
)


def compute_statistics(counts, totals):
    return compute_ratios(100 * np.array([[counts]], float), np.array([[totals]], float))


def compute_rate_interval(counts, totals):
    return compute_rate_intervals(compute_statistics(counts, totals))[0]


def test_rate_interval_equals_wilson_at_extreme_rates():
    assert compute_rate_interval([1] * 10, [1] * 10) == Interval(100, 72.2467, 100, 10)
    assert compute_rate_interval([0] * 10, [1] * 10).high == approx(
        100 * stats.binomtest(0, 10).proportion_ci(method="wilson").high
    )


def test_rate_interval_approximates_wilson_for_200_independent_trials():
    interval, wilson = (
        compute_rate_interval([1] * 60 + [0] * 140, [1] * 200),
        stats.binomtest(60, 200).proportion_ci(method="wilson"),
    )
    assert (interval.low, interval.high) == approx((100 * wilson.low, 100 * wilson.high), abs=0.15)


def test_rate_interval_uses_clopper_pearson_bound_for_one_event():
    exact = stats.binomtest(1, 200, alternative="greater").proportion_ci().low
    assert compute_rate_interval([1] + [0] * 199, [1] * 200).low == approx(100 * exact, rel=0.15)


@pytest.mark.parametrize("counts", [[3] * 10, [0] * 10, [1] * 10, [0, 1, 2, 3, 3, 3, 2, 0, 1, 3]])
def test_rate_interval_is_invariant_to_duplicating_rows_within_cases(counts):
    original, duplicated = (
        compute_rate_interval(counts, [3] * 10),
        compute_rate_interval([50 * count for count in counts], [150] * 10),
    )
    assert (duplicated.low, duplicated.high) == (original.low, original.high)
    assert original.high - original.low > 15


def test_rate_interval_is_empty_for_zero_denominator():
    assert compute_rate_interval([0, 0], [0, 0]) == Interval(None, None, None, 0)


def test_difference_interval_has_positive_width_at_zero_variance():
    statistics = compute_statistics([1, 0] * 5, [1] * 10)
    assert compute_difference_intervals(statistics - statistics) == [Interval(0, -27.7533, 27.7533, 10)]


@pytest.mark.parametrize("cases", range(1, 9))
def test_difference_interval_agrees_with_sign_test_for_unanimous_cases(cases):
    all_passed, all_failed = (
        compute_statistics([3] * cases, [3] * cases),
        compute_statistics([0] * cases, [3] * cases),
    )
    is_significant = stats.binomtest(cases, cases).pvalue < 0.05
    assert (compute_difference_intervals(all_passed - all_failed)[0].low > 0) == is_significant
    assert (compute_difference_intervals(all_failed - all_passed)[0].high < 0) == is_significant


def test_clustered_intervals_match_scipy_bootstrap():
    rng = np.random.default_rng(1)
    totals = rng.integers(1, 10, 400)
    a = rng.binomial(totals, rng.beta(2, 2, 400))
    b = rng.binomial(a, 0.8) + rng.binomial(totals - a, 0.1)

    def compute_bootstrap_interval(counts):
        def compute_ratio(numerators, denominators, axis):
            return 100 * numerators.sum(axis) / denominators.sum(axis)

        result = stats.bootstrap(
            (counts, totals), compute_ratio, paired=True, method="percentile", random_state=rng
        )
        return approx(tuple(result.confidence_interval), abs=0.2)

    difference = compute_difference_intervals(compute_statistics(a, totals) - compute_statistics(b, totals))[
        0
    ]
    assert (
        compute_rate_interval(a, totals).low,
        compute_rate_interval(a, totals).high,
    ) == compute_bootstrap_interval(a)
    assert (difference.low, difference.high) == compute_bootstrap_interval(a - b)


def test_rate_interval_equals_wilson_for_independent_trials():
    interval = compute_rate_interval([1] * 3000 + [0] * 7000, [1] * 10_000)
    wilson = stats.binomtest(3000, 10_000).proportion_ci(method="wilson")
    assert (interval.low, interval.high) == approx((100 * wilson.low, 100 * wilson.high), abs=0.001)


@pytest.mark.parametrize("cases", [84, 728])
@pytest.mark.parametrize("correlation", [0.05, 0.5])
def test_coverage_is_nominal_at_ranked_sizes(cases, correlation):
    assert 93 <= simulate_rate_coverage(cases, 0.3, correlation, run_count=1500) <= 97
    assert 93 <= simulate_difference_coverage(cases, 0.6, 0.3, 0.15, correlation, run_count=1500) <= 97


@pytest.mark.parametrize("cases", [10, 28, 84])
def test_coverage_holds_in_small_cells_and_at_extreme_rates(cases):
    coverages = [
        simulate_rate_coverage(cases, p, 0.3, 3, 0.6, run_count=2000) for p in (0.005, 0.03, 0.5, 0.97)
    ]
    coverages += [
        simulate_difference_coverage(cases, 0.6, loss_rate, 0, 0.3, run_count=2000)
        for loss_rate in (0.01, 0.1, 0.3)
    ]
    assert min(*coverages, simulate_control_coverage(cases, 0.4, 0.02, 0.3, run_count=2000)) >= 93
