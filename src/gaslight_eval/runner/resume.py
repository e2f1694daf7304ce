"""Reconstructs a run's arguments from its `run.json`, for `gaslight-eval run --resume`."""

from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Any

from gaslight_eval.benchmark.dataset import UNRELEASED
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.api import RunArguments
from gaslight_eval.runner.backends.endpoint.config import resolve_host
from gaslight_eval.runner.options import ExecutionOptions
from gaslight_eval.runs.records import RUN_INFO_FILENAME, RunInfo
from gaslight_eval.runs.system_prompt import LiteralPrompt
from gaslight_eval.storage.json_io import read_json

_RESUMABLE_BACKENDS = ("endpoint", "inspect_provider", "transformers", "reference")


def restore_run_arguments(
    path: Path, arguments: RunArguments, options: ExecutionOptions, explicit_names: Container[str]
) -> tuple[RunArguments, ExecutionOptions]:
    """Replace each of `arguments` not in `explicit_names` with the value that the run at `path` recorded.

    Checks that the run disabled stay disabled in `options`.
    """
    info = read_json(path / RUN_INFO_FILENAME, RunInfo)
    _check_resumable(path, info, arguments, options)
    scope, prompt = info.get_scope(), info.settings.system_prompt
    recorded: dict[str, Any] = {
        "model": info.model_id,
        "name": info.model,
        "size": info.size,
        "dataset": info.dataset_version,
        "temperature": info.settings.temperature or 0.0,
        "max_tokens": info.settings.max_tokens,
        "max_records": info.settings.max_records or None,
        "reasoning_effort": info.settings.reasoning_effort,
        "seed": info.settings.seed,
        "epochs": scope.epochs,
        "system_prompt": LiteralPrompt(prompt) if prompt else None,
    }
    # The two define one subset, so either replaces both.
    if "family" not in explicit_names and "condition" not in explicit_names:
        recorded |= {"family": scope.families, "condition": scope.conditions}
    restored = {name: value for name, value in recorded.items() if name not in explicit_names}
    provenance = info.get_provenance()
    return replace(arguments, out=path, **restored), replace(
        options,
        allow_cut_off=options.allow_cut_off or not provenance.check_truncation,
        check_history=options.check_history and provenance.check_history,
    )


def _check_resumable(path: Path, info: RunInfo, arguments: RunArguments, options: ExecutionOptions) -> None:
    """Require the values that `run.json` omits or masks because they may be secret or private."""
    provenance = info.get_provenance()
    if provenance.backend not in _RESUMABLE_BACKENDS:
        raise GaslightError(
            f"{path} was not created by `gaslight-eval run`; repeat the call or command that created it"
        )
    if info.dataset_version == UNRELEASED and not arguments.dataset:
        raise GaslightError(
            t"{path} uses an unreleased dataset; pass its directory with {Parameter('dataset')}"
        )
    if info.settings.extra and arguments.extra is None:
        raise GaslightError(
            t"{path} uses the request fields {dict(info.settings.extra)}; pass them with {Parameter('extra')}"
        )
    if provenance.backend == "endpoint" and not options.base_url and provenance.host != resolve_host(None):
        raise GaslightError(t"{path} uses host {provenance.host}; pass its URL with {Parameter('base_url')}")
