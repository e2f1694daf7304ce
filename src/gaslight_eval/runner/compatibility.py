"""Checks that a stored run can be resumed as a `RunSpec`, and reconciles their settings."""

from collections.abc import Mapping
from pathlib import Path
from textwrap import shorten

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from gaslight_eval.benchmark.schema import SIZES
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.run_spec import RunSpec, mask_settings
from gaslight_eval.runner.stale_replies import find_truncated_ids
from gaslight_eval.runs.reader import list_reply_files
from gaslight_eval.runs.records import (
    NO_TEMPERATURE,
    REPLIES_FILENAME,
    RUN_INFO_FILENAME,
    Reply,
    RunInfo,
    Settings,
)
from gaslight_eval.runs.system_prompt import hash_system_prompt
from gaslight_eval.storage.json_io import read_json

NEW_DIRECTORY_ADVICE = t"use a different {Parameter('out')} directory"


def read_stored_info(spec: RunSpec) -> RunInfo | None:
    """The stored `run.json`, or None if there are no replies. Raises on another model or dataset."""
    path, info_path = spec.path, spec.path / RUN_INFO_FILENAME
    if path.is_file():
        raise GaslightError(t"{path} is a file; {Parameter('out')} must be a directory")
    reply_paths = [file for file in list_reply_files(path) if file.exists() and file.stat().st_size]
    if not reply_paths:
        _check_overwritable(info_path)
        return None
    if reply_paths != [path / REPLIES_FILENAME] or not info_path.exists():
        raise GaslightError(t"{path} contains replies that are not a resumable run; {NEW_DIRECTORY_ADVICE}")
    info = read_json(info_path, RunInfo)
    check_model_and_dataset(spec, info)
    return info


def check_model_and_dataset(spec: RunSpec, info: RunInfo) -> None:
    path, manifest = spec.path, spec.dataset.manifest
    _check_fields_match(path, {"model": info.model}, {"model": spec.name})
    _check_fields_match(path, {"model": info.model_id}, {"model": spec.model_id or spec.name})
    if info.dataset_sha256 != manifest.sha256:
        _check_fields_match(
            path,
            {"dataset": f"{info.dataset_version} {info.dataset_sha256[:12]}"},
            {"dataset": f"{manifest.version} {manifest.sha256[:12]}"},
        )


def reconcile_settings(
    spec: RunSpec, stored_info: RunInfo, replies: Mapping[str, Reply]
) -> tuple[Settings, set[str]]:
    """The settings to resume with, and the ids of the `replies` that a higher `max_tokens` replaces."""
    stored, stale_ids = stored_info.settings, set()
    requested = replace(spec.settings, adaptations=stored.adaptations)
    if NO_TEMPERATURE in requested.adaptations and not requested.temperature:
        requested = replace(requested, temperature=None)
    # Like sizes, record limits are nested, so the run keeps the higher one.
    limits = stored.max_records or 0, requested.max_records or 0
    max_records: int | UnsetType | None = max(limits) if all(limits) else UNSET
    if SIZES.index(spec.size) > SIZES.index(stored_info.size):
        # A higher limit of the smaller size would leave the run incomplete. Its replies stay in the journal.
        max_records = requested.max_records
    stored, requested = replace(stored, max_records=max_records), replace(requested, max_records=max_records)
    if spec.can_raise_max_tokens and 0 < (stored.max_tokens or 0) < (requested.max_tokens or 0):
        stored = replace(stored, max_tokens=requested.max_tokens)
        stale_ids = find_truncated_ids(replies, stored_info)
    _check_fields_match(spec.path, _describe_settings(stored), _describe_settings(requested))
    return requested, stale_ids


def _check_overwritable(info_path: Path) -> None:
    """The `run.json` of a run with no replies may be overwritten, but not an unrelated file of that name."""
    try:
        if info_path.exists():
            read_json(info_path, RunInfo)
    except GaslightError:
        raise GaslightError(
            t"refusing to overwrite {info_path}: not a valid gaslight-eval run.json; {NEW_DIRECTORY_ADVICE}"
        ) from None


def _describe_settings(settings: Settings) -> dict[str, object]:
    """The fields to compare and to quote in an error. A long system prompt is abbreviated."""
    prompt = settings.system_prompt
    summary = f"{shorten(prompt, 40, placeholder='...')} #{hash_system_prompt(prompt)}" if prompt else None
    return asdict(mask_settings(settings)) | {"system_prompt": summary}


def _check_fields_match(path: Path, stored: Mapping[str, object], requested: Mapping[str, object]) -> None:
    mismatches = [
        f"{name} {value!r}, not {requested[name]!r}"
        for name, value in stored.items()
        if value != requested[name]
    ]
    if mismatches:
        raise GaslightError(
            t"{path} contains a run with {'; '.join(mismatches)}. Match it, or {NEW_DIRECTORY_ADVICE}"
        )
