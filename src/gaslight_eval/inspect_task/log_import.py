"""Converts an Inspect log to a run directory."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, read_eval_log, read_eval_log_samples
from msgspec.structs import replace

from gaslight_eval.benchmark.releases import resolve_dataset
from gaslight_eval.errors import FileError, GaslightError, Parameter
from gaslight_eval.inspect_task.metadata import (
    PROMPT_HASH_STORE_KEY,
    REPLIES_STORE_KEY,
    TASK_METADATA_KEY,
    TaskMetadata,
    decode_stored_replies,
)
from gaslight_eval.runner.backends.inspect_provider.conversion import FORBIDDEN_FIELDS, has_nested_field
from gaslight_eval.runner.checks import ReplyMonitor
from gaslight_eval.runner.journal import read_journal
from gaslight_eval.runner.run_directory import get_default_run_path, open_run_directory
from gaslight_eval.runner.run_spec import RunSpec
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.reader import restrict_run_to_size
from gaslight_eval.runs.records import MAX_TOKENS_LOWERED, NO_TEMPERATURE, Reply, Run, Settings, derive_seed
from gaslight_eval.runs.reply_faults import list_served_models
from gaslight_eval.runs.system_prompt import hash_system_prompt

# These don't affect the reply, and headers can contain a credential.
_TRANSPORT_FIELDS = {
    "max_retries",
    "timeout",
    "attempt_timeout",
    "stream_idle_timeout",
    "max_connections",
    "adaptive_connections",
    "batch",
    "cache",
    "cache_prompt",
    "fail_on_refusal",
    "extra_headers",
}
_TRANSPORT_MODEL_ARGS = {
    "background",
    "batch_size",
    "client_timeout",
    "default_headers",
    "device",
    "host",
    "http_client",
    "port",
    "stream",
    "streaming",
}


def import_inspect_log(
    log: str | Path,
    out: str | Path | None = None,
    dataset: str | Path | None = None,
    name: str | None = None,
    allow_model_change: bool = False,
) -> Run:
    """Write the replies of the completed samples in `log` to `out` (default `runs/<name>`); return the run.

    `dataset` is required only if the dataset directory recorded in `log` has moved. The log of a retry can be
    imported into the same directory.
    """
    log_path = Path(log)
    header = _read_header(log_path)
    metadata = _decode_task_metadata(log_path, header)
    loaded_dataset = resolve_dataset(dataset or metadata.dataset)
    if loaded_dataset.manifest.sha256 != metadata.sha256:
        raise FileError(
            log_path,
            t"uses the dataset with hash {metadata.sha256[:12]}; pass it with {Parameter('dataset')}",
        )
    replies, settings = _read_samples(log_path, metadata)
    # A model argument such as chat_template can change the prompts, so it is recorded as a setting.
    model_args = {
        key: value for key, value in header.eval.model_args.items() if key not in _TRANSPORT_MODEL_ARGS
    }
    settings = replace(
        settings,
        extra=model_args | settings.extra,
        max_records=metadata.max_records,
        system_prompt=metadata.system_prompt,
    )
    name = name or header.eval.model
    spec = RunSpec(
        path=Path(out or get_default_run_path(name)),
        name=name,
        model_id=header.eval.model,
        dataset=loaded_dataset,
        size=metadata.size,
        scope=metadata.scope,
        settings=settings,
    )
    if unknown_ids := replies.keys() - spec.calls.keys():
        raise FileError(
            log_path, f"call {min(unknown_ids)[:40]!r} is not in dataset {loaded_dataset.manifest.version}"
        )
    provenance = Provenance(
        backend="inspect",
        served_model=next(reversed(list_served_models(replies.values())), None),
        check_history=metadata.check_history,
        details=frozendict(inspect_ai=header.eval.packages.get("inspect_ai", "unknown")),
    )
    with open_run_directory(spec) as directory:
        directory.check_no_pending_batch()
        existing_replies = read_journal(directory.journal.path)
        # Later calls have this log's replies in their histories, so they can't be merged with different ones.
        if any(replies.get(call_id, reply) != reply for call_id, reply in existing_replies.items()):
            raise GaslightError(
                t"{spec.path} contains different replies to calls in {log_path}; use a different "
                t"{Parameter('out')} directory"
            )
        monitor = ReplyMonitor(existing_replies.values(), settings.max_tokens, allow_model_change)
        for reply in replies.values():
            monitor.check_served_model(reply)
        directory.update_info(settings, provenance)
        for call_id, reply in replies.items():
            if call_id not in existing_replies:
                directory.journal.append(reply)
    return restrict_run_to_size(
        spec.size,
        spec.dataset,
        {**existing_replies.abridged, **replies},
        directory.info,
        spec.path,
        spec.scope,
    )


def _read_header(log_path: Path) -> EvalLog:
    try:
        return read_eval_log(log_path, header_only=True)
    except (ValueError, KeyError, TypeError, AttributeError, BadZipFile, RecursionError) as error:
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise FileError(
            log_path, f"not an Inspect log; pass the .eval or .json file that `inspect eval` wrote ({cause})"
        ) from None


def _decode_task_metadata(log_path: Path, header: EvalLog) -> TaskMetadata:
    if not (raw_metadata := (header.eval.metadata or {}).get(TASK_METADATA_KEY)):
        raise FileError(log_path, f"expected a log of gaslight_eval/gaslight, got {header.eval.task!r}")
    try:
        return msgspec.convert(raw_metadata, TaskMetadata, strict=False)
    except msgspec.ValidationError as error:
        raise FileError(log_path, f"invalid task metadata: {error}") from None


def _read_samples(log_path: Path, metadata: TaskMetadata) -> tuple[dict[str, Reply], Settings]:
    """The replies of the completed samples, and the settings that all requests share."""
    replies: dict[str, Reply] = {}
    config: dict[str, Any] | None = None
    is_temperature_omitted = False
    token_limits: set[int | None] = set()
    seeds: set[int | None] = set()
    prompt_hash = metadata.system_prompt and hash_system_prompt(metadata.system_prompt)
    for sample in read_eval_log_samples(log_path, all_samples_required=False):
        replies |= (sample_replies := decode_stored_replies(sample.store.get(REPLIES_STORE_KEY)))
        # `inspect eval-retry` reads a prompt's file again, and keeps the samples that were complete.
        if sample_replies and sample.store.get(PROMPT_HASH_STORE_KEY) != prompt_hash:
            raise FileError(log_path, f"sample {sample.id} has a different system_prompt from the task")
        for event in (event for event in sample.events if isinstance(event, ModelEvent)):
            event_config = event.config.model_dump(mode="json", exclude_none=True, exclude=_TRANSPORT_FIELDS)
            # The task lowers `max_tokens` after a server has rejected it.
            token_limits.add(event_config.pop("max_tokens", None))
            seeds.add(event_config.pop("seed", None))
            if config not in (None, event_config):
                raise FileError(log_path, f"sample {sample.id} has different settings from earlier samples")
            config = event_config
            # Inspect omits the temperature for models that reject it, which only the raw request shows.
            if event.call and not has_nested_field(event.call.request, "temperature"):
                is_temperature_omitted = True
    if not replies or config is None:
        raise FileError(log_path, "contains no completed sample")
    for field, effect in FORBIDDEN_FIELDS.items():
        if config.get(field):
            raise FileError(log_path, f"the run set {field}, which {effect} and so invalidates the replies")
    settings = Settings(
        temperature=config.pop("temperature", None),
        max_tokens=max(filter(None, token_limits), default=None),
        adaptations=(MAX_TOKENS_LOWERED,) if len(token_limits) > 1 else (),
        reasoning_effort=config.pop("reasoning_effort", None),
        seed=_find_base_seed(log_path, seeds, metadata.scope.epochs),
        extra={**config.pop("extra_body", {}), **config},
    )
    return replies, settings.with_adaptations(NO_TEMPERATURE) if is_temperature_omitted else settings


def _find_base_seed(log_path: Path, seeds: set[int | None], epochs: int) -> int | None:
    """The seed of epoch 1, from which all of the requests' `seeds` are derived."""
    if seeds == {None}:
        return None
    for seed in seeds:
        if seed is not None and seeds <= {derive_seed(seed, epoch) for epoch in range(1, epochs + 1)}:
            return seed
    raise FileError(log_path, "its samples have different settings: their seeds differ")
