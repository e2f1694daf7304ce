"""Output formats, messages and process settings that several commands share."""

import atexit
import gc
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import LazyLoader, find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

import click
from click.core import ParameterSource
lazy import numpy

from gaslight_eval.errors import Parameter, format_flag
from gaslight_eval.garbage_collection import raise_collection_threshold
lazy from gaslight_eval.runner.run_directory import find_smaller_stored_size
lazy from gaslight_eval.runner.run_spec import RunSpec
lazy from gaslight_eval.runs.records import RunInfo
lazy from gaslight_eval.text import escape_control_characters

json_option = click.option("--json", "as_json", is_flag=True, help="Print all results as JSON.")
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print every estimate as CSV.")

_INTERRUPTED_EXIT_STATUS = 130
_JUDGE_KEYWORDS = {
    "base_url",
    "api_key_env",
    "name",
    "concurrency",
    "max_tokens",
    "reasoning_effort",
    "timeout",
}


def format_judge_flag(parameter: Parameter) -> str:
    """As `format_flag`, for an error from the judge of `score --judge`."""
    if parameter.name == "model":
        return "--judge"
    return format_flag(
        Parameter(f"judge_{parameter.name}") if parameter.name in _JUDGE_KEYWORDS else parameter
    )


def select_printer(as_json: bool, as_csv: bool, has_table_options: bool) -> Callable[[str], None]:
    """Reject conflicting output formats, and return a function that prints UTF-8 in any locale."""
    if as_json + as_csv + has_table_options > 1:
        raise click.UsageError(
            "choose one of --json and --csv, which include every breakdown, or else --by and --all"
        )
    return lambda text: click.echo(text.encode(), nl=as_json)


def print_warnings(warnings: Iterable[str]) -> None:
    """Print `warnings` to standard error, for formats such as CSV that have no field for them."""
    for warning in warnings:
        click.echo(escape_control_characters(warning), err=True)


def configure_scoring_process() -> None:
    """Apply process-wide settings that a library must not change. Call this before NumPy is imported."""
    # The matrices are small, so additional BLAS threads mostly spin-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    raise_collection_threshold()
    # Skip the garbage collection at interpreter exit, which measured 0.2 s of a 1.6 s `score`.
    atexit.register(gc.freeze)
    # SciPy imports every submodule of NumPy. These two are never used, and measured 0.2 s.
    for name in ("f2py", "testing"):
        _defer_submodule(numpy, name)


def _defer_submodule(package: ModuleType, name: str) -> None:
    """Execute the submodule `name` of `package` on its first attribute access, instead of on its import."""
    qualified_name = f"{package.__name__}.{name}"
    if qualified_name not in sys.modules and (spec := find_spec(qualified_name)) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        module = sys.modules[qualified_name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(package, name, module)


@contextmanager
def exit_on_interrupt(state_description: str) -> Iterator[None]:
    """On Ctrl-C, print `state_description` and how to resume, and exit with the conventional status."""
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. {state_description} The same command resumes.", err=True)
        raise SystemExit(_INTERRUPTED_EXIT_STATUS) from None


def warn_if_extending_run(spec: RunSpec) -> None:
    """Warn if the default `--size` adds billed calls to a smaller stored run."""
    is_default_size = click.get_current_context().get_parameter_source("size") is ParameterSource.DEFAULT
    if is_default_size and (stored_size := find_smaller_stored_size(spec)):
        click.echo(
            f"Extending the {stored_size} run in {spec.path} to {spec.size}, the default size "
            f"({len(spec.calls):,} calls). To only complete it, pass --size {stored_size}.",
            err=True,
        )


def format_score_hint(run_path: Path, dataset: str | Path | None, flags: Sequence[str] = ()) -> str:
    """The command that scores `run_path`. `run.json` records a release, but not a `dataset` directory."""
    args = ["gaslight-eval", "score", str(run_path)]
    if dataset and Path(dataset).is_dir():
        args += ["--dataset", str(dataset)]
    return f"Next: {shlex.join([*args, *flags])}"


def list_narrowing_flags(spec: RunSpec, info: RunInfo) -> list[str]:
    """The flags with which `score` selects the calls of `spec` from the run that `info` describes."""
    requested, recorded = spec.scope, info.get_scope()
    options: list[tuple[str, object]] = [("--size", spec.size)] if spec.size != info.size else []
    if (requested.families, requested.conditions) != (recorded.families, recorded.conditions):
        options += [("--family", name) for name in requested.families]
        options += [("--condition", name) for name in requested.conditions]
    if requested.epochs != recorded.epochs:
        options.append(("--epochs", requested.epochs))
    return [str(arg) for option in options for arg in option]
