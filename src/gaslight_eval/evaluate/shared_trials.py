"""Selects the trials that several runs have in common, and describes how the runs differ."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from gaslight_eval.benchmark.schema import FAMILIES, SIZES, Size
from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.run_results import RunResults
from gaslight_eval.evaluate.signature import Signature
from gaslight_eval.evaluate.trials import Trial
from gaslight_eval.runs.records import Settings
from gaslight_eval.runs.request_fields import redact_settings
from gaslight_eval.runs.scope import DEFAULT_SCOPE, Scope
from gaslight_eval.runs.system_prompt import hash_system_prompt

_SCOPE_SETTINGS = ("max_records",)
"""These select calls and don't affect sampling, so each has a note of its own."""


class SharedTrials(Struct, frozen=True):
    size: Size
    subset: Scope
    """The families and conditions that all runs cover. Its `epochs` is unused."""
    trials: tuple[tuple[Trial, ...], ...]
    """For each run, the trials with the shared ids, in all of its epochs."""
    notes: tuple[str, ...]


def _join_values(values: Sequence[object]) -> str:
    """The distinct `values`, such as `a, b and c`."""
    *initial, last = dict.fromkeys(map(str, values))
    return f"{', '.join(initial)} and {last}" if initial else last


def check_same_dataset(signatures: Sequence[Signature]) -> None:
    if len({signature.dataset_sha256 for signature in signatures}) > 1:
        names = [f"{signature.dataset_version} ({signature.dataset_sha256[:12]})" for signature in signatures]
        raise GaslightError(f"cannot compare runs on different datasets: {_join_values(names)}")


def select_shared_trials(results: Mapping[str, RunResults]) -> SharedTrials:
    """The trials that all of `results` have, at the smallest of their sizes. The keys are labels."""
    signatures = [result.signature for result in results.values()]
    check_same_dataset(signatures)
    sizes = [signature.size for signature in signatures]
    size = min(sizes, key=SIZES.index)
    included_sizes = SIZES[: SIZES.index(size) + 1]
    indexes = [
        {trial.id: trial for trial in result.trials if trial.size in included_sizes}
        for result in results.values()
    ]
    shared_ids = set(indexes[0]).intersection(*indexes[1:])
    if not shared_ids and not any(result.missing_counts[size] for result in results.values()):
        raise GaslightError(f"the runs {_join_values(list(results))} have no trial in common")
    scopes = [signature.scope for signature in signatures]
    subset = _intersect_subsets(scopes, [indexes[0][trial_id] for trial_id in shared_ids])
    notes = [*describe_shared_scope(sizes, scopes, subset)]
    skipped_ids = [{trial_id for trial_id in shared_ids if index[trial_id].skipped} for index in indexes]
    if any(skipped_ids):
        limit = min(s.settings.max_records for s in signatures if s.settings and s.settings.max_records)
        if all(ids == skipped_ids[0] for ids in skipped_ids):
            notes.append(
                f"Integrity is a lower bound in every run: cases with over {limit:,} records were skipped. "
                "Their trials count as failed, and enter no other rate or horizon."
            )
        else:
            # If skipped trials counted as failed, a difference would measure `max_records`.
            shared_ids.difference_update(*skipped_ids)
            notes.append(
                "The runs differ in max_records, so every metric, Integrity included, covers only the cases "
                f"with at most {limit:,} records."
            )
    trials = tuple(
        tuple(trial for trial in result.trials if trial.id in shared_ids) for result in results.values()
    )
    return SharedTrials(size, subset, trials, (*notes, *_iter_settings_notes(results)))


def _intersect_subsets(scopes: Sequence[Scope], shared_trials: Sequence[Trial]) -> Scope:
    """As `find_shared_subset`, but from the trials, because a scorecard has no dataset."""
    if not (subsets := [scope for scope in scopes if scope.is_subset]):
        return DEFAULT_SCOPE
    families = tuple(family for family in FAMILIES if all(family in scope.families for scope in subsets))
    conditions = {trial.condition for trial in shared_trials if trial.family not in families}
    return Scope(families, tuple(sorted(conditions)))


def describe_shared_scope(sizes: Sequence[Size], scopes: Sequence[Scope], subset: Scope) -> Iterator[str]:
    """Notes on scoring runs with these `sizes` and `scopes` on the smallest size, and on their `subset`."""
    if len(set(sizes)) > 1:
        quantifier, size = "both" if len(sizes) == 2 else "all", min(sizes, key=SIZES.index)
        yield f"The runs are {_join_values(sizes)}, so {quantifier} are scored on {size}."
    if subset.is_subset:
        yield (
            f"Every figure covers only {subset.describe_subset()}, which all the runs have. "
            "This Integrity is not the benchmark's."
        )
    epoch_counts = sorted({scope.epochs for scope in scopes})
    if epoch_counts != [1]:
        yield (
            f"The runs have {_join_values(epoch_counts)} epochs. Each run's figures pool its own epochs, and "
            "a case's repeats are one cluster."
        )


def _iter_settings_notes(results: Mapping[str, RunResults]) -> Iterator[str]:
    if len(results) == 1:
        return
    settings_by_label = {label: result.settings for label, result in results.items() if result.settings}
    if len(settings_by_label) < len(results):
        yield "Sampling settings are unknown without a run.json, so a difference may come from them."
    mismatches = [
        f"{name} {description}"
        for name in Settings.__struct_fields__
        if name not in _SCOPE_SETTINGS and (description := _describe_mismatch(name, settings_by_label))
    ]
    if mismatches:
        yield f"The settings differ ({'; '.join(mismatches)}), so a difference may come from them."


def _format_setting(settings: Settings, name: str) -> str:
    if name == "system_prompt":
        return hash_system_prompt(settings.system_prompt) if settings.system_prompt else "unset"
    value = getattr(redact_settings(settings), name)
    return "unset" if value is None else str(value)


def _describe_mismatch(name: str, settings_by_label: Mapping[str, Settings]) -> str:
    """The redacted values of the setting `name`, or an empty string if all runs have the same value."""
    labels, values = list(settings_by_label), [getattr(s, name) for s in settings_by_label.values()]
    if all(value == values[0] for value in values):
        return ""
    public_values = [_format_setting(settings, name) for settings in settings_by_label.values()]
    if len(values) == 2:
        return " against ".join(public_values)
    usual_index = values.index(max(values, key=values.count))
    exceptions = (
        f"{public_value} in {label}"
        for label, value, public_value in zip(labels, values, public_values, strict=True)
        if value != values[usual_index]
    )
    return f"{', '.join(exceptions)}, else {public_values[usual_index]}"
