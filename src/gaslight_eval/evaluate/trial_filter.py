"""Selects trials by their attributes, their outcome, or the metric that they count toward."""

from collections.abc import Sequence

from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.evaluate.metrics import METRICS, build_record_groups
from gaslight_eval.evaluate.outcomes import OUTCOMES
from gaslight_eval.evaluate.trials import Trial, classify_outcomes


def filter_trials(
    trials: Sequence[Trial],
    *,
    outcome: str | None = None,
    metric: str | None = None,
    **attributes: str | int | None,
) -> list[Trial]:
    """The `trials` that match every filter. `attributes` are `Trial` fields, and None matches everything.

    A trial matches `metric` if it adds to that metric's numerator. A misspelled value raises `GaslightError`.
    """
    matching = list(trials)
    for name, value in attributes.items():
        if value:
            _check_value(name, value, sorted({getattr(trial, name) for trial in trials} - {None}))
            matching = [trial for trial in matching if getattr(trial, name) == value]
    if metric:
        metrics = METRICS
        if any(trial.record_count for trial in trials):
            metrics = {member.name: member for group in build_record_groups().values() for member in group}
        _check_value("metric", metric, list(metrics))
        count, population = metrics[metric].count, metrics[metric].population
        matching = [trial for trial in matching if any(map(count, population.list_members(trial)))]
    if outcome:
        _check_value("outcome", outcome, OUTCOMES)
        matching = [trial for trial in matching if outcome in classify_outcomes(trial)]
    return matching


def _check_value(name: str, value: object, valid_values: Sequence[object]) -> None:
    if value not in valid_values:
        raise GaslightError(t"{Parameter(name)} must be one of {list(valid_values)}, got {value!r}")
