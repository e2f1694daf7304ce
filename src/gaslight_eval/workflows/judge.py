"""Runs a judge model over a run's pairs, composing `runner` and `evaluate`."""

import sys
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.evaluate.judge.execution import execute_judge_calls
from gaslight_eval.evaluate.judge.verdict_store import get_journal_path
from gaslight_eval.evaluate.scorecard import Scorecard
from gaslight_eval.evaluate.scoring import open_run, score
from gaslight_eval.runner.backends.factory import build_settings, open_model
from gaslight_eval.runner.backends.function import ModelFunction
from gaslight_eval.runner.executor import execute_calls
from gaslight_eval.runner.model_identity import check_same_model, identify_model
from gaslight_eval.runner.options import DEFAULT_TIMEOUT_SECONDS, ExecutionOptions
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.records import REFERENCE_PREFIX, Reply, Run
from gaslight_eval.storage.json_io import read_json, write_json


def judge(
    run_or_path: Run | str | Path,
    model: str | ModelFunction,
    *,
    dataset: str | Path | None = None,
    size: Size | None = None,
    name: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int | None = None,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    allow_model_change: bool = False,
    check_history: bool = True,
    quiet: bool = False,
) -> Scorecard:
    """Judge a run's pairs with `model`, and return the scorecard including the judge's metrics.

    `dataset` and `size` are as for `score`. `model` and the other keywords are as for `run`, and a function
    requires `name`. Verdicts are saved next to the replies as they arrive: repeating the call resumes, and
    `score` reads them.
    """
    options = ExecutionOptions(
        base_url=base_url,
        api_key_env=api_key_env,
        concurrency=concurrency,
        timeout=timeout,
        allow_model_change=allow_model_change,
        check_history=check_history,
        quiet=quiet,
    )
    run = open_run(run_or_path, dataset, size)
    judge_name = collect_verdicts(
        run, model, options, name=name, max_tokens=max_tokens, reasoning_effort=reasoning_effort
    )
    return score(run, judge=judge_name)


def collect_verdicts(
    run: Run,
    model: str | ModelFunction,
    options: ExecutionOptions,
    *,
    name: str | None = None,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    dry_run: bool = False,
) -> str:
    """Request the verdicts that `run` lacks, and return the judge name that they are stored under."""
    if isinstance(model, str) and model.startswith(REFERENCE_PREFIX):
        raise GaslightError(f"{model} is a reference policy, and can't judge")
    settings = build_settings(model, max_tokens=max_tokens, reasoning_effort=reasoning_effort)
    judge_name = _build_judge_name(model, name, max_tokens, reasoning_effort)

    identity, stored_provenance = identify_model(model, options.base_url), _read_provenance(run, judge_name)

    def check_identity(provenance: Provenance) -> None:
        if not options.allow_model_change:
            check_same_model(stored_provenance, provenance)

    def execute_pending_calls(calls: Mapping[str, Call], journal_path: Path) -> dict[str, Reply]:
        backend = open_model(model, settings, options, stored_provenance.dtype)
        provenance = replace(
            Provenance.from_entries(backend.provenance), weights_digest=identity.weights_digest
        )
        check_identity(provenance)
        write_json(_get_provenance_path(journal_path), provenance.to_entries())
        return execute_calls(calls, backend, journal_path, options)

    def log_message(message: str) -> None:
        if not options.quiet:
            print(message, file=sys.stdout if dry_run else sys.stderr, flush=True)

    check_identity(identity)
    execute_judge_calls(run, judge_name, None if dry_run else execute_pending_calls, log_message)
    return judge_name


def _get_provenance_path(journal_path: Path) -> Path:
    return journal_path.with_suffix(".provenance.json")


def _read_provenance(run: Run, judge_name: str) -> Provenance:
    """The provenance of the stored verdicts of `judge_name`. Empty if there are none, or it is unknown."""
    if run.path and (journal_path := get_journal_path(run.path, judge_name)).exists():
        path = _get_provenance_path(journal_path)
        if journal_path.stat().st_size and path.exists():
            return Provenance.from_entries(read_json(path, dict[str, str]))
    return Provenance()


def _build_judge_name(
    model: str | ModelFunction, name: str | None, max_tokens: int | None, reasoning_effort: str | None
) -> str:
    """The name includes the settings, so that a higher `max_tokens` requests truncated verdicts again."""
    if isinstance(model, str):
        # `name` may hide a private path; the hash keeps two models with the same `name` distinct.
        name = f"{name} #{sha256(model.encode('utf-8', 'replace')).hexdigest()[:6]}" if name else model
    elif not name:
        raise GaslightError(t"a judge function requires {Parameter('name')}, which identifies its verdicts")
    overrides = {"max_tokens": max_tokens, "effort": reasoning_effort}
    return " ".join([name, *(f"{key}={value}" for key, value in overrides.items() if value)])
