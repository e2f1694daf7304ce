"""Audits a submission by rerunning its model, composing `leaderboard`, `runner` and `generator`."""

import dataclasses
import secrets
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.dataset import Dataset
from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.leaderboard.audit.records import (
    Agreement,
    Audit,
    build_audit_subject,
    write_audit,
)
from gaslight_eval.leaderboard.audit.statistics import compare_with_fresh, run_audit_tests
from gaslight_eval.leaderboard.audit.status import get_audit_status
from gaslight_eval.leaderboard.submissions.local_paths import strip_model_path
from gaslight_eval.leaderboard.submissions.packaging import raise_validation_errors
from gaslight_eval.leaderboard.submissions.paths import find_submission
from gaslight_eval.leaderboard.submissions.records import Submission
from gaslight_eval.leaderboard.submissions.validation import validate_submission
from gaslight_eval.runner.api import execute_run
from gaslight_eval.runner.backends.factory import build_settings, open_model
from gaslight_eval.runner.executor import execute_calls
from gaslight_eval.runner.options import DEFAULT_OPTIONS, ExecutionOptions
from gaslight_eval.runner.run_spec import RunSpec
from gaslight_eval.runs.reader import read_replies
from gaslight_eval.runs.records import Reply, Run, Settings
from gaslight_eval.runs.request_fields import redact_settings
from gaslight_eval.storage.json_io import read_json, write_json
from gaslight_eval.workflows.defaults import AUDIT_DIRECTORY, AUDIT_SAMPLE_SIZE, AUDIT_TOLERANCE
lazy from gaslight_eval.generator.formats import regenerate_dataset

_PENDING_FILENAME = "pending.json"


def audit_submission(
    submission_name: str,
    model: str | None,
    *,
    extra: dict[str, Any] | None = None,
    sample_size: int = AUDIT_SAMPLE_SIZE,
    tolerance: float = AUDIT_TOLERANCE,
    seed: int | None = None,
    fresh_seed: int | None = None,
    fresh_size: Size = "lite",
    out: Path = AUDIT_DIRECTORY,
    board: Path | None = None,
    options: ExecutionOptions = DEFAULT_OPTIONS,
    on_start: Callable[[Submission, Settings], None] = lambda submission, settings: None,
    on_agreement: Callable[[Agreement], None] = lambda agreement: None,
) -> tuple[Audit, Path]:
    """Rerun samples of `sample_size` calls and of whole trials on `model`; return the record and its path.

    `submission_name` is a directory, or a slug in the leaderboard directory `board`. `seed` repeats an
    earlier sample. With `fresh_seed`, the model also runs `fresh_size` of a dataset generated from that seed,
    after the verdict is written and passed to `on_agreement`. New replies are stored under `out`, and
    repeating an interrupted call resumes it.
    """
    submission, leaderboard_directory = find_submission(submission_name, board)
    validation = validate_submission(submission.directory)
    raise_validation_errors(validation)
    public_run = validation.run
    assert public_run
    rerun = _configure_rerun(submission, model, extra, options, out, public_run.dataset.manifest.format)
    fresh_dataset = None if fresh_seed is None else generate_fresh_dataset(public_run, fresh_seed, fresh_size)
    on_start(submission, rerun.settings)

    status = get_audit_status(leaderboard_directory, submission)
    previous_audit = None if status.inherited_from else status.record
    audit = rerun.audit_sample(public_run, sample_size, tolerance, seed)
    audit = replace(audit, fresh_set=previous_audit and previous_audit.fresh_set)
    audit_path = write_audit(leaderboard_directory, submission, audit)
    on_agreement(audit.agreement)
    if fresh_dataset:
        fresh_run = rerun.run_dataset(fresh_dataset, fresh_size)
        audit = replace(audit, fresh_set=compare_with_fresh(public_run, fresh_run))
        write_audit(leaderboard_directory, submission, audit)
    # Deleted last, or resuming an interrupted fresh run would draw a new sample and replace the verdict.
    (rerun.directory / _PENDING_FILENAME).unlink()
    return audit, audit_path


def generate_fresh_dataset(public_run: Run, seed: int, size: Size) -> Dataset:
    """Generate a dataset from the recipe of the release that `public_run` used, with a different `seed`."""
    manifest = public_run.dataset.manifest
    if size == "full" and public_run.size != "full":
        raise GaslightError(
            t"{Parameter('fresh_size')}: the submission is {public_run.size}, so it has no full score"
        )
    if manifest.recipe and seed == manifest.recipe.get("seed"):
        raise GaslightError(t"{Parameter('fresh_seed')}: {seed} is the public dataset's own seed")
    # With a changed generator, the score difference would not measure contamination.
    if regenerate_dataset(manifest).manifest.sha256 != manifest.sha256:
        raise GaslightError(
            t"{Parameter('fresh_seed')}: the installed generator does not reproduce {manifest.version}"
        )
    return regenerate_dataset(manifest, seed)


@dataclasses.dataclass(frozen=True)
class _Rerun:
    """The maintainer's `model` with the settings of `submission`. Its journals are in `directory`."""

    submission: Submission
    model: str
    settings: Settings
    options: ExecutionOptions
    directory: Path

    @property
    def dtype(self) -> str | None:
        return self.submission.info.get_provenance().dtype

    def audit_sample(self, public_run: Run, sample_size: int, tolerance: float, seed: int | None) -> Audit:
        sample_id, sample_seed = self._load_or_create_sample(seed)
        effective_settings = self.settings

        def execute_pass(
            calls: Mapping[str, Call], history_texts: Mapping[str, str] | None, pass_number: int
        ) -> dict[str, Reply]:
            nonlocal effective_settings
            backend = open_model(self.model, effective_settings, self.options, self.dtype)
            journal_path = self.directory / f"sample-{sample_id}-pass-{pass_number}.jsonl"
            replies = execute_calls(calls, backend, journal_path, self.options, history_texts)
            effective_settings = backend.settings
            return replies

        agreement = run_audit_tests(public_run, sample_size, tolerance, sample_seed, execute_pass)
        return Audit(
            method="calls_and_trials",
            subject=build_audit_subject(self.submission, include_sketch=not agreement.passed),
            date=datetime.now(UTC).date(),
            asked=strip_model_path(self.model),
            settings=redact_settings(effective_settings),
            seed=sample_seed,
            agreement=agreement,
        )

    def run_dataset(self, dataset: Dataset, size: Size) -> Run:
        path = self.directory / f"fresh-{dataset.manifest.sha256[:12]}"
        spec = RunSpec(path=path, name=self.model, dataset=dataset, size=size, settings=self.settings)
        options = dataclasses.replace(self.options, allow_cut_off=True)
        run, _ = execute_run(spec, self.model, options, self.dtype)
        return replace(run, replies=read_replies(path, dataset))

    def _load_or_create_sample(self, seed: int | None) -> tuple[str, int]:
        """The id and seed of an interrupted audit's sample if `seed` allows it, else of a new sample."""
        pending_path = self.directory / _PENDING_FILENAME
        if pending_path.exists():
            sample_id, sample_seed = read_json(pending_path, tuple[str, int])
            if seed in (None, sample_seed):
                return sample_id, sample_seed
        # The sample must be unpredictable to the submitter.
        sample = secrets.token_hex(4), secrets.randbits(32) if seed is None else seed
        self.directory.mkdir(parents=True, exist_ok=True)
        write_json(pending_path, sample)
        return sample


def _configure_rerun(
    submission: Submission,
    model: str | None,
    extra: dict[str, Any] | None,
    options: ExecutionOptions,
    out: Path,
    row_format: int,
) -> _Rerun:
    """Take only the two limits, `reasoning_effort`, `seed` and the dtype from the untrusted `submission`.

    A model name can load arbitrary files, and a request field can make a gateway forward the API key.
    """
    info, submitted = submission.info, submission.info.settings
    if not model:
        host = info.get_provenance().host
        location = f" at {host!r}" if host else ""
        raise GaslightError(
            t"name the model to rerun with {Parameter('model')}. "
            t"The submission claims {info.model_id!r}{location}"
        )
    if submitted.extra and extra is None:
        raise GaslightError(
            t"the submission used the request fields {dict(submitted.extra)!r}. "
            t"Pass those that you trust with {Parameter('extra')}, or {{}} for none"
        )
    settings = build_settings(
        model,
        max_tokens=submitted.max_tokens,
        reasoning_effort=submitted.reasoning_effort,
        seed=submitted.seed,
        extra=extra,
        max_records=submitted.max_records or None,
        row_format=row_format,
    )
    # A journal doesn't identify its model, so each configuration gets its own directory.
    digest = sha256(
        msgspec.json.encode([submission.identity.content_sha256, model, options.base_url, settings])
    )
    return _Rerun(submission, model, settings, options, out / f"{submission.slug}-{digest.hexdigest()[:12]}")
