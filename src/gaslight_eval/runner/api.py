"""Runs the benchmark on a model. `run` and `gaslight-eval run` both go through `execute_run`."""

import logging
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gaslight_eval.benchmark.releases import resolve_dataset
from gaslight_eval.benchmark.schema import Size
from gaslight_eval.runner.backends.factory import build_settings, open_model
from gaslight_eval.runner.backends.function import ModelFunction
from gaslight_eval.runner.executor import CallExecutor
from gaslight_eval.runner.model import Model
from gaslight_eval.runner.model_identity import identify_model
from gaslight_eval.runner.options import DEFAULT_TIMEOUT_SECONDS, ExecutionOptions
from gaslight_eval.runner.run_directory import (
    RunDirectory,
    find_recorded_release,
    get_default_run_path,
    open_run_directory,
)
from gaslight_eval.runner.run_spec import RunSpec
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.reader import get_epoch_limit, read_replies
from gaslight_eval.runs.records import Reply, Run
from gaslight_eval.runs.scope import Names, check_scope_in_size, resolve_scope
from gaslight_eval.runs.system_prompt import load_system_prompt

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RunArguments:
    """The keywords of `run` that define a run, before defaults are resolved."""

    model: str | ModelFunction
    size: Size = "lite"
    name: str | None = None
    out: str | Path | None = None
    dataset: str | Path | None = None
    family: Names = None
    condition: Names = None
    epochs: int = 1
    system_prompt: str | Path | None = None
    temperature: float | None = 0
    no_temperature: bool = False
    max_tokens: int | None = None
    max_records: int | None = None
    reasoning_effort: str | None = None
    seed: int | None = None
    extra: dict[str, Any] | None = None


def run(
    model: str | ModelFunction,
    *,
    size: Size = "lite",
    out: str | Path | None = None,
    dataset: str | Path | None = None,
    family: Names = None,
    condition: Names = None,
    epochs: int = 1,
    system_prompt: str | Path | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int | None = None,
    temperature: float | None = 0,
    no_temperature: bool = False,
    max_tokens: int | None = None,
    max_records: int | None = None,
    reasoning_effort: str | None = None,
    seed: int | None = None,
    extra: dict[str, Any] | None = None,
    name: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    allow_cut_off: bool = False,
    allow_model_change: bool = False,
    check_history: bool = True,
    quiet: bool = False,
) -> Run:
    """Execute the calls of `size` that have no reply in the run directory, and return the run for `score`.

    `model` is an endpoint's model, `inspect/<provider>/<model>`, `hf/<hub id or directory>`,
    `reference/<policy>`, or a sync or async function from chat messages to the reply text. `name` is the
    display name, and `out` defaults to `runs/<name>`. A function with neither gets a new directory each time,
    because its identity can't be verified.

    `family` and `condition` (each a name or a list) select a subset, and `epochs` repeats every call; a wider
    call extends the run. `system_prompt` (text, `@FILE` or a `Path`) precedes each scenario's system text.
    The other keywords match the options of `gaslight-eval run`.

    Raises GaslightError if the run can't be completed. Repeating the call resumes it.
    """
    arguments = RunArguments(
        model=model,
        size=size,
        name=name,
        out=out,
        dataset=dataset,
        family=family,
        condition=condition,
        epochs=epochs,
        system_prompt=system_prompt,
        temperature=temperature,
        no_temperature=no_temperature,
        max_tokens=max_tokens,
        max_records=max_records,
        reasoning_effort=reasoning_effort,
        seed=seed,
        extra=extra,
    )
    options = ExecutionOptions(
        base_url=base_url,
        api_key_env=api_key_env,
        concurrency=concurrency,
        timeout=timeout,
        allow_cut_off=allow_cut_off,
        allow_model_change=allow_model_change,
        check_history=check_history,
        quiet=quiet,
    )
    spec = resolve_run_spec(arguments)
    completed_run, _ = execute_run(spec, model, options)
    stored_replies = read_replies(
        spec.path, spec.dataset, epochs=get_epoch_limit(completed_run.info)
    ).abridged
    return replace(completed_run, replies={call_id: stored_replies[call_id] for call_id in spec.calls})


def resolve_run_spec(arguments: RunArguments) -> RunSpec:
    """Validate `arguments`, load the dataset, and apply the default name, path and settings."""
    model = arguments.model
    model_id = model if isinstance(model, str) else None
    default_name = model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
    name = arguments.name or default_name
    path = Path(arguments.out) if arguments.out else get_default_run_path(name)
    if not (arguments.out or arguments.name or model_id):
        numbered_paths = (path.with_name(f"{path.name}-{number}") for number in count(1))
        path = next(candidate for candidate in numbered_paths if not candidate.exists())
    dataset = resolve_dataset(arguments.dataset or find_recorded_release(path))
    settings = build_settings(
        model,
        temperature=arguments.temperature,
        no_temperature=arguments.no_temperature,
        max_tokens=arguments.max_tokens,
        reasoning_effort=arguments.reasoning_effort,
        seed=arguments.seed,
        extra=arguments.extra,
        max_records=arguments.max_records,
        system_prompt=load_system_prompt(arguments.system_prompt),
        row_format=dataset.manifest.format,
    )
    scope = resolve_scope(dataset, arguments.family, arguments.condition, arguments.epochs)
    check_scope_in_size(dataset, arguments.size, scope)
    if scope.epochs > 1 and settings.temperature == 0:
        logger.warning("At temperature 0, epochs will be nearly identical. To sample, set a temperature.")
    return RunSpec(
        path=path,
        name=name,
        model_id=model_id,
        dataset=dataset,
        dataset_argument=arguments.dataset,
        size=arguments.size,
        scope=scope,
        settings=settings,
        can_raise_max_tokens=arguments.max_tokens is not None,
    )


def execute_run(
    spec: RunSpec, model: str | ModelFunction, options: ExecutionOptions, dtype: str | None = None
) -> tuple[Run, int]:
    """Execute the missing calls of `spec`. Return the run, without hidden reasoning, and their count.

    `model` is not opened if the run is complete. `dtype` is the precision of a new run of an `hf/` model;
    a resumed run keeps its recorded precision.
    """
    with open_run_directory(spec) as directory:
        directory.check_no_pending_batch()
        identity = identify_model(model, options.base_url)
        directory.check_identity(identity, options.allow_model_change)
        directory.quarantine_faulty_replies()
        if missing_count := directory.count_missing_calls() + len(directory.find_overflowed_ids()):
            backend = open_model(
                model, directory.settings, options, directory.info.get_provenance().dtype or dtype
            )
            _execute_missing_calls(directory, backend, options, identity)
    directory.warn_if_incomplete()
    replies = {call_id: directory.journal.replies[call_id] for call_id in spec.calls}
    # The directory may hold a run with a higher `max_records`.
    settings = replace(directory.info.settings, max_records=spec.settings.max_records)
    info = replace(directory.info, settings=settings)
    return Run(spec.dataset, spec.size, replies, info, spec.path, scope_override=spec.scope), missing_count


def _execute_missing_calls(
    directory: RunDirectory, backend: Model, options: ExecutionOptions, identity: Provenance
) -> None:
    directory.check_identity(Provenance.from_entries(backend.provenance), options.allow_model_change)
    recorded_state, served_model = None, directory.info.get_provenance().served_model
    is_remote = Provenance.from_entries(backend.provenance).is_remote

    def record_backend_state(reply: Reply | None = None) -> None:
        nonlocal recorded_state, served_model
        served_model = (reply and reply.served_model) or served_model
        if (state := (backend.settings, dict(backend.provenance), served_model)) != recorded_state:
            provenance = replace(
                Provenance.from_entries(backend.provenance),
                api_key_env=options.api_key_env if is_remote else None,
                served_model=served_model,
                weights_digest=identity.weights_digest,
                check_history=options.check_history,
                check_truncation=not options.allow_cut_off,
            )
            directory.update_info(backend.settings, provenance)
            recorded_state = state

    if not directory.journal.replies:
        record_backend_state()
    with directory.withdraw_overflowed_replies():
        CallExecutor(
            directory.spec.calls,
            backend,
            directory.journal,
            options,
            before_append=record_backend_state,
            served_model=served_model,
        ).execute()
