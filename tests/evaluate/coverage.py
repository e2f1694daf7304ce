"""Coverage probability of the 95% intervals, on simulated runs whose outcomes are clustered by case.

`python -m tests.evaluate.coverage` prints the manual's tables.
"""

import numpy as np
from scipy.special import expit

from gaslight_eval.evaluate.stats.horizons import fit_horizon
from gaslight_eval.evaluate.stats.intervals import (
    compute_difference_intervals,
    compute_rate_intervals,
    compute_ratios,
)


def _sample_case_rates(rng, shape, rate, correlation):
    """Per-case success probabilities with mean `rate` and intraclass correlation `correlation`."""
    if correlation == 0:
        return np.full(shape, rate)
    if correlation == 1:
        return (rng.random(shape) < rate).astype(float)
    concentration = 1 / correlation - 1
    return rng.beta(rate * concentration, (1 - rate) * concentration, shape)


def _compute_statistics(counts, totals):
    return compute_ratios(100.0 * counts[None], totals[None].astype(float))


def _compute_coverage(intervals, true_value):
    return 100 * float(
        np.mean([interval.low <= 100 * true_value <= interval.high for interval in intervals if interval.n])
    )


def simulate_rate_coverage(
    case_count, rate, correlation, trials_per_case=9, inclusion_rate=1.0, run_count=4000, seed=0
):
    """`inclusion_rate` is the probability that a trial is in the denominator."""
    rng = np.random.default_rng(seed)
    totals = rng.binomial(trials_per_case, inclusion_rate, (run_count, case_count))
    counts = rng.binomial(totals, _sample_case_rates(rng, totals.shape, rate, correlation))
    return _compute_coverage(compute_rate_intervals(_compute_statistics(counts, totals)), rate)


def simulate_difference_coverage(
    case_count, rate, loss_rate, gain_rate, correlation, trials_per_case=9, run_count=4000, seed=0
):
    """Model B fails `loss_rate` of the trials that model A passes, and passes `gain_rate` of the rest."""
    rng = np.random.default_rng(seed)
    totals = np.full((run_count, case_count), trials_per_case)
    counts_a = rng.binomial(totals, _sample_case_rates(rng, totals.shape, rate, correlation))
    losses, gains = (
        _sample_case_rates(rng, counts_a.shape, share, correlation) if share else 0
        for share in (loss_rate, gain_rate)
    )
    counts_b = counts_a - rng.binomial(counts_a, losses) + rng.binomial(totals - counts_a, gains)
    true_value = rate * loss_rate - (1 - rate) * gain_rate
    return _compute_coverage(
        compute_difference_intervals(
            _compute_statistics(counts_a, totals) - _compute_statistics(counts_b, totals)
        ),
        true_value,
    )


def simulate_control_coverage(
    case_count, rate, control_rate, correlation, trials_per_case=12, run_count=4000, seed=0
):
    """`rate` on all cases minus `control_rate` on a quarter of them."""
    rng = np.random.default_rng(seed)
    totals = np.full((run_count, case_count), trials_per_case)
    controls = totals * (np.arange(case_count) % 4 == 0)
    counts_a = rng.binomial(totals, _sample_case_rates(rng, totals.shape, rate, correlation))
    counts_b = rng.binomial(controls, _sample_case_rates(rng, totals.shape, control_rate, correlation))
    return _compute_coverage(
        compute_difference_intervals(
            _compute_statistics(counts_a, totals) - _compute_statistics(counts_b, controls)
        ),
        rate - control_rate,
    )


RECORD_COUNTS = 4 ** np.arange(7)
_ITEMS_PER_CASE = np.where(RECORD_COUNTS <= 64, 3, 1)
_FAMILY_OFFSETS = np.array([-0.7, 0, 0.7])


def _compute_pass_rates(horizon, slope):
    """A logistic curve over `RECORD_COUNTS`. `slope` is the decrease in log-odds per doubling."""
    return expit(slope * np.log2(horizon / RECORD_COUNTS))


def _sample_record_run(rng, rates, cases_per_count, items_per_case, correlation, run_count):
    """Passes and totals, of shape (families, record counts, runs, cases)."""
    shape = (len(RECORD_COUNTS), run_count, cases_per_count)
    totals = np.broadcast_to(items_per_case[:, None, None], (len(rates), *shape))
    # With probability sqrt(correlation) a trial takes its case's draw, so two trials correlate as specified.
    trial_shape = (totals.max(), *totals.shape)
    draws = np.where(rng.random(trial_shape) < correlation**0.5, rng.random(shape), rng.random(trial_shape))
    exists = np.arange(totals.max()).reshape(-1, 1, 1, 1, 1) < totals
    return ((draws < rates[:, :, None, None]) & exists).sum(axis=0), totals


def _compute_record_statistics(counts, totals):
    """Integrity, with each record count's cases in a block of their own on the cluster axis."""
    numerators, denominators = (
        np.einsum("fnrc,nm->fnrmc", array, np.eye(len(RECORD_COUNTS))).reshape(
            -1, array.shape[2], len(RECORD_COUNTS) * array.shape[3]
        )
        for array in (100 * counts, totals)
    )
    return compute_ratios(numerators, denominators, has_small_strata=True)


def simulate_integrity_coverage(
    cases_per_count, horizon, slope, correlation, baseline_horizon=None, batch_count=8, seed=0
):
    """Integrity over families and record counts, or its difference from a model with `baseline_horizon`."""
    rng, coverages = np.random.default_rng(seed), []
    for _ in range(batch_count):
        statistics, true_values = [], []
        for model_horizon in filter(None, (horizon, baseline_horizon)):
            rates = _compute_pass_rates(model_horizon * 4 ** _FAMILY_OFFSETS[:, None], slope)
            run = _sample_record_run(rng, rates, cases_per_count, _ITEMS_PER_CASE, correlation, 250)
            statistics.append(_compute_record_statistics(*run))
            true_values.append(rates.mean())
        if baseline_horizon:
            intervals = compute_difference_intervals(statistics[0] - statistics[1])
            coverages.append(_compute_coverage(intervals, true_values[0] - true_values[1]))
        else:
            coverages.append(_compute_coverage(compute_rate_intervals(statistics[0]), true_values[0]))
    return float(np.mean(coverages))


def simulate_horizon_coverage(cases_per_count, horizon, slope, correlation, run_count=2000, seed=0):
    """`cases_per_count` counts the cases that enter the fit: about 5/8 of a size's, or 3/8 for capability."""
    rng, rates = np.random.default_rng(seed), _compute_pass_rates(horizon, slope)[None]
    passes, totals = _sample_record_run(rng, rates, cases_per_count, _ITEMS_PER_CASE, correlation, run_count)
    call_counts = totals[0, :, 0].ravel()
    cases = np.repeat(np.arange(len(call_counts)), call_counts)
    call_indices = np.concatenate(list(map(np.arange, call_counts)))
    record_counts, covered_count = RECORD_COUNTS[cases // cases_per_count].tolist(), 0
    for run_index in range(run_count):
        fit = fit_horizon(record_counts, call_indices < passes[0, :, run_index].ravel()[cases], cases)
        low = fit.low or (0 if fit.low_text.startswith("under") else np.inf)
        high = fit.high or (0 if fit.high_text.startswith("under") else np.inf)
        covered_count += low <= horizon <= high
    return 100 * covered_count / run_count


_CURVES = ((6, 0.6), (100, 0.35), (100, 0.8), (1000, 0.6))
"""Horizons and slopes."""
RECORD_SCENARIOS = {
    "Integrity": lambda n, rho: [simulate_integrity_coverage(n, *curve, rho) for curve in _CURVES],
    "Paired differences in Integrity": lambda n, rho: [
        simulate_integrity_coverage(n, *curve, rho, baseline_horizon=30) for curve in _CURVES
    ],
    "`verification_horizon`": lambda n, rho: [
        simulate_horizon_coverage(round(n * 5 / 8), *curve, rho) for curve in _CURVES
    ],
    "`capability_horizon`": lambda n, rho: [
        simulate_horizon_coverage(round(n * 3 / 8), *curve, rho) for curve in _CURVES
    ],
}

CORRELATIONS = (0.05, 0.3, 0.7)
SCENARIOS = {
    "Rates of 20-80%": lambda n, rho: [simulate_rate_coverage(n, p, rho) for p in (0.2, 0.5, 0.8)],
    "The same, uneven denominators": lambda n, rho: [
        simulate_rate_coverage(n, p, rho, 3, 0.6) for p in (0.2, 0.5, 0.8)
    ],
    "Rates of 0.5-5% and 95-99.5%": lambda n, rho: [
        simulate_rate_coverage(n, p, rho) for p in (0.005, 0.02, 0.05, 0.95, 0.98, 0.995)
    ],
    "One trial a case, 2-50%": lambda n, rho: [
        simulate_rate_coverage(n, p * (1 - rho / 3), 0, 1) for p in (0.02, 0.1, 0.5)
    ],
    "Paired differences": lambda n, rho: [
        simulate_difference_coverage(n, 0.6, *shares, rho) for shares in ((0.2, 0.3), (0.3, 0.15), (0.5, 0.1))
    ],
    "Far-apart models": lambda n, rho: [
        simulate_difference_coverage(n, *shares, rho)
        for shares in ((0.5, 0.9, 0.9), (0.8, 0.9, 0.5), (0.95, 0.95, 0.3))
    ],
    "Nearly identical models": lambda n, rho: [
        simulate_difference_coverage(n, 0.6, *shares, rho)
        for shares in ((0.01, 0), (0.05, 0), (0.1, 0), (0.02, 0.03))
    ],
    "Net of a quarter-size control": lambda n, rho: [
        simulate_control_coverage(n, *rates, rho) for rates in ((0.4, 0.02), (0.4, 0.1), (0.3, 0.3))
    ],
}


def print_coverage_table(scenarios, case_counts, column_label):
    print("| Scenario |", *(f"{case_count} {column_label} |" for case_count in case_counts))
    print("|---" * (len(case_counts) + 1) + "|")
    for name, simulate in scenarios.items():
        columns = [
            [coverage for rho in CORRELATIONS for coverage in simulate(case_count, rho)]
            for case_count in case_counts
        ]
        print(
            f"| {name} |", *(f"{min(coverage):.1f}-{max(coverage):.1f} |" for coverage in columns), flush=True
        )


if __name__ == "__main__":
    print_coverage_table(SCENARIOS, (3, 10, 28, 84, 728), "cases")
    print()
    print_coverage_table(RECORD_SCENARIOS, (12, 96), "cases per record count")
