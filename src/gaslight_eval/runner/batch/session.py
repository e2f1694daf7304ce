"""A run directory that is filled in rounds. A round is every missing call whose parent has a reply."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.releases import resolve_dataset
from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.backends.endpoint.chat_completions import (
    MaxTokensField,
    adapt_request,
    build_request_body,
)
from gaslight_eval.runner.backends.endpoint.errors import ErrorType
from gaslight_eval.runner.backends.factory import INSPECT_PREFIX, LOCAL_PREFIX
from gaslight_eval.runner.batch.file_format import (
    build_custom_id,
    compute_digest,
    encode_request_line,
    split_into_files,
)
from gaslight_eval.runner.checks import ModelChangedError, ReplyMonitor
from gaslight_eval.runner.context_limits import build_overflow_reply, halve_token_limit, has_overflowed_parent
from gaslight_eval.runner.messages import build_messages
from gaslight_eval.runner.options import ExecutionOptions
from gaslight_eval.runner.quarantine import Cause, Quarantine
from gaslight_eval.runner.redaction import mask_secret_fields
from gaslight_eval.runner.run_directory import (
    BATCH_JOB_PATH,
    BATCH_PLAN_PATH,
    RunDirectory,
    open_run_directory,
)
from gaslight_eval.runner.run_spec import RunSpec
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.records import MAX_TOKENS_LOWERED, NO_TEMPERATURE, REFERENCE_PREFIX, Reply, Settings
from gaslight_eval.runs.scope import DEFAULT_SCOPE, Scope
from gaslight_eval.storage.atomic_write import stage_atomic_write
from gaslight_eval.storage.json_io import read_json, write_json

# OpenAI's reasoning models, which are known to reject `max_tokens`.
_STRICT_MODEL_PATTERN = re.compile(r"(ft:|openai/)?(o\d|gpt-[5-9])")


class BatchPlan(Struct, frozen=True, kw_only=True):
    """`plan.json`: the configuration of the request files. `run.json` describes only existing replies."""

    model: str
    name: str
    dataset: str | None
    size: Size
    scope: Scope = DEFAULT_SCOPE
    settings: Settings
    """As requested, without `adaptations`."""
    adaptations: tuple[str, ...] = ()
    max_tokens_field: MaxTokensField = field(default="max_tokens", name="cap_field")
    token_limits: dict[str, int] = {}
    """By call id, the lower `max_tokens` of each call whose request a server rejected as too large."""
    preflight: Literal["temperature", "all_fields", "done"] | None = None
    """What the next round tests with a single request. None until a preflight is planned."""


@dataclass
class BatchSession:
    """A locked run directory and its plan, created by `open_batch_session`."""

    directory: RunDirectory
    plan: BatchPlan
    options: ExecutionOptions

    def __post_init__(self) -> None:
        self.reload_quarantine()

    def reload_quarantine(self) -> None:
        self.quarantine = Quarantine(self.directory.journal, self.options, self.settings.max_tokens)

    def create_monitor(self) -> ReplyMonitor:
        served_model = self.directory.info.get_provenance().served_model
        return ReplyMonitor(
            self.replies.values(), self.settings.max_tokens, self.options.allow_model_change, served_model
        )

    def record_provenance(self, served_model: str | None, source: str | None = None) -> None:
        provenance = Provenance(
            backend="batch",
            api_key_env=self.options.api_key_env,
            batch_source=source,
            max_tokens_field=None if self.plan.preflight == "temperature" else self.plan.max_tokens_field,
            served_model=served_model,
            check_history=self.options.check_history,
        )
        adaptations = [MAX_TOKENS_LOWERED] if self.plan.token_limits else []
        self.directory.update_info(self.settings.with_adaptations(*adaptations), provenance)

    def restore_replies(self) -> int:
        """Journal the quarantined replies that are valid again, and return their count."""
        self.reload_quarantine()
        initial_count, served_models = len(self.replies), set()
        for call in self.directory.spec.calls.values():
            if self.is_ready(call) and (reply := self.quarantine.find_restorable_reply(call)):
                if reply.served_model not in served_models:
                    served_models.add(reply.served_model)
                    self.record_provenance(reply.served_model)
                self.directory.journal.append(reply)
        return len(self.replies) - initial_count

    def prepare_replies(self) -> None:
        """Withdraw faulty replies and restore valid ones, before deciding whether a round is needed."""
        self.directory.quarantine_faulty_replies()
        self.restore_replies()
        self.record_overflowed_descendants()

    def check_no_model_change(self) -> None:
        """Raise while billed replies from another served model await the user's decision."""
        monitor = self.create_monitor()
        for call in self.directory.spec.calls.values():
            if self.is_ready(call) and (reply := self.quarantine.find_reply(call, [Cause.SERVED_MODEL])):
                try:
                    monitor.check_served_model(reply)
                except ModelChangedError as error:
                    raise GaslightError(
                        t"{error}. Its replies are kept in {self.directory.journal.quarantine_path}; delete "
                        t"that file to request them again instead"
                    ) from None

    @cached_property
    def run_digest(self) -> str:
        """Identifies the model and the dataset in each `custom_id`."""
        return compute_digest([self.plan.model, self.directory.spec.dataset.manifest.sha256])

    @property
    def replies(self) -> Mapping[str, Reply]:
        return self.directory.journal.replies

    @property
    def settings(self) -> Settings:
        """The effective settings, with the adaptations from both batch and endpoint requests."""
        return self.directory.settings.with_adaptations(*self.plan.adaptations)

    @property
    def is_preflight(self) -> bool:
        return self.plan.preflight not in (None, "done")

    def is_ready(self, call: Call) -> bool:
        return call.id not in self.replies and (call.parent is None or call.parent in self.replies)

    def build_body(self, call: Call) -> dict[str, Any]:
        messages = build_messages(call, self.replies)
        settings = replace(self.settings, max_tokens=self.get_token_limit(call)).apply_epoch(call.epoch)
        return build_request_body(self.plan.model, messages, settings, self.plan.max_tokens_field)

    def get_token_limit(self, call: Call) -> int | None:
        """A call inherits the lowered limit of an earlier turn, whose prompt is shorter."""
        limits = (self.plan.token_limits.get(message.call or "") for message in call.script[: call.index + 1])
        return min(filter(None, limits), default=self.directory.settings.max_tokens)

    def lower_token_limits(self, calls: Iterable[Call]) -> bool:
        """Halve `max_tokens` in the next requests for `calls`. Return whether any limit changed."""
        limits = {
            call.id: limit for call in calls if (limit := halve_token_limit(self.get_token_limit(call)))
        }
        if limits:
            self.plan = replace(self.plan, token_limits=self.plan.token_limits | limits)
            self._save_plan()
        return bool(limits)

    def record_overflowed_descendants(self) -> None:
        for call in self.directory.spec.calls.values():
            if call.id not in self.replies and has_overflowed_parent(call, self.replies):
                self.directory.journal.append(build_overflow_reply(call.id))

    def withdraw_overflowed_replies(self) -> None:
        """Request the overflowed calls again, because the context may have been enlarged."""
        call_ids = self.directory.find_overflowed_ids()
        self.directory.quarantine_subtrees(call_ids, Cause.CONTEXT_OVERFLOW)
        limits = {key: limit for key, limit in self.plan.token_limits.items() if key not in call_ids}
        self.plan = replace(self.plan, token_limits=limits)

    def build_custom_id(self, call: Call, body: dict[str, Any]) -> str:
        retry_count = self.quarantine.count_withdrawals(call.id, Cause.FLAGGED, Cause.MISCOUNT)
        return build_custom_id(call.id, self.run_digest, body, retry_count)

    def plan_preflight(self, tests_temperature_first: bool) -> None:
        """Make a new run's rounds one request each, until the server has accepted every request field.

        A server reports only the first field that it rejects. With `tests_temperature_first`, the first
        request has `max_completion_tokens`, so a model that rejects both fields fails one request, not two.
        """
        if self.plan.preflight or self.replies or self.quarantine:
            return
        has_both_fields = self.settings.temperature == 0 and self.plan.max_tokens_field == "max_tokens"
        if tests_temperature_first and has_both_fields:
            self.plan = replace(self.plan, preflight="temperature", max_tokens_field="max_completion_tokens")
        else:
            self.plan = replace(self.plan, preflight="all_fields")

    def advance_preflight(self, is_plan_adapted: bool) -> None:
        """Plan the next round, after the result of a preflight request was imported."""
        if self.plan.preflight == "temperature" and NO_TEMPERATURE in self.plan.adaptations:
            self.plan = replace(self.plan, preflight="all_fields")
        elif not self.is_preflight or is_plan_adapted:
            return
        elif self.plan.preflight == "temperature":
            # Some servers accept `max_completion_tokens` and ignore it.
            self.plan = replace(self.plan, preflight="all_fields", max_tokens_field="max_tokens")
        else:
            self.plan = replace(self.plan, preflight="done")
        self._save_plan()

    def prepare_round(
        self, max_requests: int, skipped_ids: Container[str] = ()
    ) -> Iterator[dict[str, bytes]]:
        """Save the plan and return the next round, as each file's request lines by call id.

        Raises if most replies so far are truncated, before another round is billed.
        """
        if not self.options.allow_cut_off and self.directory.count_missing_calls():
            self.create_monitor().check_truncation_rate()
        self.check_no_model_change()
        self._save_plan()
        calls = [
            call
            for call in self.directory.spec.calls.values()
            if self.is_ready(call) and call.id not in skipped_ids
        ]
        # A truncated reply may be reasoning, which only other replies reveal, so its children go last.
        is_undecided = self.directory.journal.visible_replies.is_undecided
        calls = [call for call in calls if not is_undecided(call.parent or "")] or calls
        if self.is_preflight and calls:
            calls = [max(calls, key=lambda call: call.script[0].role == "system")]
        bodies = ((call, self.build_body(call)) for call in calls)
        lines = (
            (call.id, encode_request_line(self.build_custom_id(call, body), body)) for call, body in bodies
        )
        return split_into_files(lines, max_requests)

    def write_round(self, max_requests: int) -> dict[Path, int]:
        """Write the next round, and return each file's request count. A complete run writes no files."""
        self.directory.check_no_pending_batch()
        self.prepare_replies()
        # A Hub id or a path implies a local engine, which accepts both fields and reloads for each file.
        is_adapted = self.plan.adaptations or self.plan.max_tokens_field != "max_tokens"
        if is_adapted or "/" not in self.plan.model:
            self.plan_preflight(tests_temperature_first=False)
        request_counts = {}
        for lines in self.prepare_round(max_requests):
            # Content-addressed, so that a file never changes before an engine reads it.
            filename = f"requests-{compute_digest(list(lines.values()))}.jsonl"
            path = self.directory.spec.path / BATCH_PLAN_PATH.with_name(filename)
            with stage_atomic_write(path) as staged_path, staged_path.open("wb") as file:
                file.writelines(lines.values())
            request_counts[path] = len(lines)
        return request_counts

    def adapt_plan(self, error_type: ErrorType, body: dict[str, Any]) -> bool:
        """Omit from later rounds the part of `body` that caused `error_type`. Return whether that applied."""
        # Replies sampled at temperature 0 and at the server's default can't share a run.
        if error_type is ErrorType.TEMPERATURE and self.replies:
            return False
        if not (adaptation := adapt_request(error_type, body, self.settings, self.plan.max_tokens_field)):
            return False
        settings, max_tokens_field = adaptation
        self.plan = replace(self.plan, adaptations=settings.adaptations, max_tokens_field=max_tokens_field)
        self._save_plan()
        return True

    def _save_plan(self) -> None:
        write_json(self.directory.spec.path / BATCH_PLAN_PATH, self.plan)


@contextmanager
def open_batch_session(spec: RunSpec, options: ExecutionOptions) -> Iterator[BatchSession]:
    """Lock the run directory, and check that its run and any pending job match `spec`."""
    plan = _build_plan(spec)
    if (spec.path / BATCH_PLAN_PATH).exists():
        plan = _merge_stored_plan(spec.path, plan)
    with open_run_directory(spec) as directory:
        if directory.info.get_provenance().max_tokens_field == "max_completion_tokens":
            plan = replace(plan, max_tokens_field="max_completion_tokens")
        yield BatchSession(directory, plan, options)


def read_planned_spec(path: Path) -> RunSpec:
    """The spec that the request files in the run directory `path` were written for."""
    if not (path / BATCH_PLAN_PATH).is_file():
        raise GaslightError(f"{path} contains no {BATCH_PLAN_PATH}; run `gaslight-eval batch write` first")
    plan = read_json(path / BATCH_PLAN_PATH, BatchPlan)
    return RunSpec(
        path=path,
        name=plan.name,
        model_id=plan.model,
        dataset=resolve_dataset(plan.dataset),
        dataset_argument=plan.dataset,
        size=plan.size,
        scope=plan.scope,
        settings=plan.settings,
    )


def _build_plan(spec: RunSpec) -> BatchPlan:
    model_id = spec.model_id or spec.name
    if model_id.startswith((INSPECT_PREFIX, LOCAL_PREFIX, REFERENCE_PREFIX)):
        raise GaslightError(f"{model_id} requires `gaslight-eval run`; pass the batch engine's model name")
    if mask_secret_fields(spec.settings.extra) != spec.settings.extra:
        raise GaslightError(
            t"{Parameter('extra')} contains a credential, which would be written to every request file"
        )
    # Pin the dataset, so that results can be imported from any working directory and after a new release.
    dataset = spec.dataset.manifest.version
    if spec.dataset_argument and Path(spec.dataset_argument).is_dir():
        dataset = str(Path(spec.dataset_argument).resolve())
    plan = BatchPlan(
        model=model_id,
        name=spec.name,
        dataset=dataset,
        size=spec.size,
        scope=spec.scope,
        settings=spec.settings,
    )
    is_strict = _STRICT_MODEL_PATTERN.match(model_id)
    return replace(plan, max_tokens_field="max_completion_tokens") if is_strict else plan


def _merge_stored_plan(path: Path, plan: BatchPlan) -> BatchPlan:
    """`plan` with the stored adaptations that still apply. Raises if it differs from a pending job's plan."""
    stored = read_json(path / BATCH_PLAN_PATH, BatchPlan)
    if (stored.model, stored.settings.temperature) == (plan.model, plan.settings.temperature):
        plan = replace(
            plan,
            adaptations=stored.adaptations,
            max_tokens_field=stored.max_tokens_field,
            preflight=stored.preflight,
        )
    if (stored.model, stored.settings.max_tokens) == (plan.model, plan.settings.max_tokens):
        plan = replace(plan, token_limits=stored.token_limits)
    if stored != plan and (path / BATCH_JOB_PATH).exists():
        changed_field = next(name for name, value in asdict(stored).items() if value != getattr(plan, name))
        raise GaslightError(
            f"{path} has a pending batch job with a different {changed_field}; repeat the command that "
            "submitted it"
        )
    return plan
