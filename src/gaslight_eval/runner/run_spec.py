"""`RunSpec`: the model, calls and settings that a command requests of a run directory."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.dataset import Dataset
from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.redaction import mask_secret_fields
from gaslight_eval.runs.call_selection import select_calls
from gaslight_eval.runs.records import Settings
from gaslight_eval.runs.request_fields import hash_private_strings
from gaslight_eval.runs.scope import DEFAULT_SCOPE, Scope


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """The requested contents of the run directory at `path`."""

    path: Path
    name: str
    """The model's display name."""
    model_id: str | None = None
    """The backend's identifier for the model, if it has one."""
    dataset: Dataset
    dataset_argument: str | Path | None = None
    """The directory or version that `dataset` was resolved from."""
    size: Size
    scope: Scope = DEFAULT_SCOPE
    settings: Settings
    can_raise_max_tokens: bool = False
    """Whether a `max_tokens` above the stored one was requested explicitly, and so may replace it."""

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise GaslightError("the model name is empty")
        if self.scope.is_subset and not self.calls:
            raise GaslightError(
                t"{Parameter('max_records')} skips every call of {self.scope.describe_subset()}"
            )

    @cached_property
    def calls(self) -> Mapping[str, Call]:
        return select_run_calls(self.dataset, self.size, self.scope, self.settings)


def select_run_calls(dataset: Dataset, size: Size, scope: Scope, settings: Settings) -> Mapping[str, Call]:
    return select_calls(dataset, size, settings.max_records or None, scope, settings.system_prompt or None)


def mask_settings(settings: Settings) -> Settings:
    """`settings` for `run.json`: credentials in `extra` are masked, and other private strings are hashed."""
    return replace(settings, extra=hash_private_strings(mask_secret_fields(settings.extra)))
