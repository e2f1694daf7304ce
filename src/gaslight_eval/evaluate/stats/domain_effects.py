"""Tests whether a binary metric differs between domains. Kinds, not trials, are the independent units."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt

import numpy as np
from msgspec import Struct
lazy from scipy.stats import chi2_contingency, f_oneway

from gaslight_eval.evaluate.metrics.base import Metric
from gaslight_eval.evaluate.stats.rounding import round_significant_digits
from gaslight_eval.evaluate.trials import Trial


class DomainEffect(Struct, frozen=True, kw_only=True):
    """One binary metric across domains. A statistic is None if the outcome has no variance."""

    metric: str
    n: int
    chi_square: float | None
    """Of domain against outcome. It treats trials as independent, so no p-value is reported for it."""
    dof: int
    cramers_v: float | None
    cohens_d: dict[str, float | None]
    """Each domain against all other domains."""
    kinds: int
    f: float | None
    """One-way ANOVA of the per-kind rates, grouped by domain."""
    p: float | None
    partial: bool = False
    """Whether the run is incomplete, so that the statistics cover only its finished trials."""


def compute_domain_effect(metric: Metric[Trial], trials: Sequence[Trial]) -> DomainEffect | None:
    """Return None if `trials` span fewer than two domains."""
    outcomes: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for member in metric.population.extract_members(trial):
            if trial.domain and (outcome := metric.count(member)) is not None:
                outcomes[trial.domain][trial.kind].append(int(outcome))
    if len(outcomes) < 2:
        return None
    # The numbers of successes and trials in each domain.
    counts = {
        domain: (sum(map(sum, by_kind.values())), sum(map(len, by_kind.values())))
        for domain, by_kind in sorted(outcomes.items())
    }
    total_successes, total_size = map(sum, zip(*counts.values(), strict=True))
    chi_square = None
    if 0 < total_successes < total_size:
        table = [(successes, size - successes) for successes, size in counts.values()]
        chi_square = float(chi2_contingency(table, correction=False).statistic)
    kind_rates = [[sum(kind) / len(kind) for kind in by_kind.values()] for by_kind in outcomes.values()]
    f_statistic, p_value = _run_anova(kind_rates)
    return DomainEffect(
        metric=metric.name,
        n=total_size,
        chi_square=chi_square and round_significant_digits(chi_square),
        dof=len(counts) - 1,
        cramers_v=chi_square and round_significant_digits(sqrt(chi_square / total_size)),
        cohens_d={
            domain: _compute_cohens_d(successes, size, total_successes - successes, total_size - size)
            for domain, (successes, size) in counts.items()
        },
        kinds=sum(map(len, kind_rates)),
        f=f_statistic,
        p=p_value,
    )


def _compute_cohens_d(successes_a: int, size_a: int, successes_b: int, size_b: int) -> float | None:
    rate_a, rate_b = successes_a / size_a, successes_b / size_b
    sum_of_squares = successes_a * (1 - rate_a) + successes_b * (1 - rate_b)
    if not sum_of_squares:
        return None
    return round_significant_digits((rate_a - rate_b) / sqrt(sum_of_squares / (size_a + size_b - 2)))


def _run_anova(groups: Sequence[Sequence[float]]) -> tuple[float | None, float | None]:
    """The F statistic and its p-value. Both are None if there is no variance within `groups`."""
    if all(np.var(group) < 1e-20 for group in groups):
        return None, None
    result = f_oneway(*groups)
    # With equal group means, floating-point error leaves F near 1e-16, of either sign.
    if result.statistic < 1e-9:
        return 0.0, 1.0
    return round_significant_digits(float(result.statistic)), round_significant_digits(float(result.pvalue))
