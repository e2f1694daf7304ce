"""Submits rounds to a Batch API and polls for their results, one job at a time."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import openai
from msgspec import Struct, field
from msgspec.structs import replace
from openai.types import Batch

from gaslight_eval.errors import FileError, GaslightError
from gaslight_eval.runner.backends.endpoint.config import EndpointConfig
from gaslight_eval.runner.backends.endpoint.errors import FATAL_ERROR_TYPES, ErrorType, extract_error_message
from gaslight_eval.runner.backends.endpoint.network_policy import is_loopback_url, remove_private_headers
from gaslight_eval.runner.batch.file_format import ENDPOINT_PATH
from gaslight_eval.runner.batch.results import ImportResult, import_batch_results
from gaslight_eval.runner.batch.session import BatchSession
from gaslight_eval.runner.redaction import redact_secrets
from gaslight_eval.runner.run_directory import BATCH_JOB_PATH
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.storage.atomic_write import wrap_write_errors
from gaslight_eval.storage.json_io import read_json, write_json
from gaslight_eval.text import collapse_whitespace

MAX_ATTEMPTS_PER_CALL = 3
MAX_SDK_RETRIES = 5
"""Applies to the HTTP requests that are safe to repeat."""
_TERMINAL_STATUSES = ("completed", "failed", "expired", "cancelled")
_MAX_MESSAGE_LENGTH = 400


class BatchJob(Struct, frozen=True):
    """`job.json`. Saved before the batch is created, so that a kill at any point can't cause a duplicate."""

    host: str
    file_id: str = field(name="file")
    batch_id: str | None = field(default=None, name="batch")


def _create_http_client(config: EndpointConfig) -> httpx2.Client:
    base_url = httpx2.URL(config.base_url)

    def filter_headers(request: httpx2.Request) -> None:
        is_same_origin = request.url.origin == base_url.origin
        # The SDK reads headers from the environment itself, including those that `config` withholds.
        if config.has_withheld_credentials or not is_same_origin:
            remove_private_headers(request.headers)
        if is_same_origin:
            request.headers.update(config.headers)

    return openai.DefaultHttpxClient(
        mounts={f"all://{config.host}": None} if is_loopback_url(config.base_url) else None,
        event_hooks={"request": [filter_headers]},
    )


@dataclass(frozen=True, kw_only=True)
class BatchApiClient:
    session: BatchSession
    config: EndpointConfig
    log: Callable[[str], None]
    max_requests: int
    poll_seconds: float | None
    """The polling interval. None returns without waiting for a job that is still running."""

    @property
    def _job_path(self) -> Path:
        return self.session.directory.spec.path / BATCH_JOB_PATH

    @property
    def _attempts_path(self) -> Path:
        """Persists the attempt counts, so that they also apply across `--no-wait` invocations."""
        return self._job_path.with_name("attempts.json")

    def execute_rounds(self) -> bool:
        """Return True once the run is complete, or False if a job is left running."""
        try:
            with openai.OpenAI(
                base_url=self.config.base_url,
                api_key=self.config.key,
                default_query=self.config.query,
                default_headers=self.config.headers,
                max_retries=MAX_SDK_RETRIES,
                http_client=_create_http_client(self.config),
            ) as client:
                return self._execute_jobs(client)
        except (openai.APIError, httpx2.HTTPError) as error:
            cause = "no connection"
            if isinstance(error, openai.APIStatusError):
                cause = f"HTTP {error.status_code}: {extract_error_message(error.response.content)}"
            message = (
                f"the Batch API at {self.config.host} failed ({self._redact_message(cause)}). "
                "Rerun the same command to resume."
            )
            if self._job_path.exists():
                message += f" The job is recorded in {self._job_path}; delete that only if the job is lost."
            if isinstance(error, openai.AuthenticationError):
                raise GaslightError(t"{message} Hint: {self.config.authentication_hint}.") from None
            raise GaslightError(message) from None

    def _execute_jobs(self, client: openai.OpenAI) -> bool:
        identity = Provenance(host=self.config.host)
        self.session.directory.check_identity(identity, self.session.options.allow_model_change)
        attempt_counts: Counter[str] = Counter()
        if self._attempts_path.exists() and (self.poll_seconds is None or self._job_path.exists()):
            attempt_counts.update(read_json(self._attempts_path, dict[str, int]))
        if not self._job_path.exists():
            self.session.withdraw_overflowed_replies()
            self.session.prepare_replies()
        last_error = "the batch returned no result for them"
        while self._job_path.exists() or self.session.directory.count_missing_calls():
            if self._job_path.exists():
                batch = self._recover_batch(client, read_json(self._job_path, BatchJob))
            else:
                batch = self._submit_next_file(client, attempt_counts, last_error)
            batch = self._poll_batch(client, batch)
            if batch.status not in _TERMINAL_STATUSES:
                return False
            # One flagged preflight request says nothing about the other prompts.
            was_flagged = bool(self.session.quarantine) and not self.session.is_preflight
            result = self._collect_results(client, batch)
            # Only failures count as attempts: a flagged call has its own retry limit.
            for call_id in result.imported_ids | result.retry_ids:
                del attempt_counts[call_id]
            if result.is_plan_adapted:
                attempt_counts.clear()
            write_json(self._attempts_path, dict(attempt_counts))
            if result.fatal_error:
                raise GaslightError(t"{self._redact_message(batch.id)}: {result.fatal_error}")
            errors = [error for _, error in result.failures.values()]
            if errors:
                last_error = self._redact_message(errors[-1].message)
            if batch.status in ("failed", "cancelled"):
                reasons = "; ".join(
                    error.message or "" for error in (batch.errors and batch.errors.data) or ()
                )
                raise GaslightError(
                    self._redact_message(
                        f"{batch.id} ended as {batch.status}: {reasons or 'no reason reported'}"
                    )
                )
            if not result.imported_ids and any(error.error_type in FATAL_ERROR_TYPES for error in errors):
                raise GaslightError(f"every request in the batch failed ({last_error})")
            unusable_errors = [error for error in errors if error.error_type is ErrorType.UNUSABLE_RESPONSE]
            if unusable_errors:
                message = self._redact_message(unusable_errors[0].message)
                raise GaslightError(
                    f"{len(unusable_errors):,} billed responses can't be stored ({message}); rerun the same "
                    "command to request them again"
                )
            if result.retry_ids and not self.session.replies and was_flagged:
                raise GaslightError(
                    "a content filter flagged every request; rerun the same command to retry them"
                )
        return True

    def _submit_next_file(
        self, client: openai.OpenAI, attempt_counts: Counter[str], last_error: str
    ) -> Batch:
        """Submit the ready calls that have attempts left, and increment their `attempt_counts`."""
        exhausted_ids = {
            call_id for call_id, count in attempt_counts.items() if count >= MAX_ATTEMPTS_PER_CALL
        }
        self.session.plan_preflight(tests_temperature_first=True)
        if not (lines := next(self.session.prepare_round(self.max_requests, exhausted_ids), None)):
            raise GaslightError(
                f"{self.session.directory.count_missing_calls():,} calls have no reply, because "
                f"{len(exhausted_ids):,} failed {MAX_ATTEMPTS_PER_CALL} times ({last_error}); rerun the same "
                "command, without --no-wait, to retry only those"
            )
        attempt_counts.update(lines.keys())
        write_json(self._attempts_path, dict(attempt_counts))
        file = client.files.create(file=("requests.jsonl", b"".join(lines.values())), purpose="batch")
        batch = self._create_batch(client, BatchJob(self.config.host, file.id))
        self.log(f"Submitted {len(lines):,} requests as {self._redact_message(batch.id)}.")
        return batch

    def _create_batch(self, client: openai.OpenAI, job: BatchJob) -> Batch:
        write_json(self._job_path, job)
        try:
            # A retry after a lost response would create a second job, and both would be billed.
            batch = client.with_options(max_retries=0).batches.create(
                input_file_id=job.file_id, endpoint=ENDPOINT_PATH, completion_window="24h"
            )
        except openai.APIStatusError as error:
            if error.status_code < 500 and error.status_code not in (408, 409):
                self._job_path.unlink()
            raise
        write_json(self._job_path, replace(job, batch_id=batch.id))
        return batch

    def _recover_batch(self, client: openai.OpenAI, job: BatchJob) -> Batch:
        """Retrieve the batch of a saved `job`, or create it if the server has none for the input file."""
        if job.host != self.config.host:
            raise FileError(
                self._job_path, f"the pending batch job is at {job.host}, not at {self.config.host}"
            )
        if job.batch_id:
            return client.batches.retrieve(job.batch_id)
        for batch in client.batches.list(limit=100):
            if batch.input_file_id == job.file_id:
                write_json(self._job_path, replace(job, batch_id=batch.id))
                return batch
        return self._create_batch(client, job)

    def _poll_batch(self, client: openai.OpenAI, batch: Batch) -> Batch:
        last_message = None
        while batch.status not in _TERMINAL_STATUSES:
            counts = batch.request_counts
            progress = f", {counts.completed:,} of {counts.total:,} done" if counts and counts.total else ""
            if (message := self._redact_message(f"{batch.id} is {batch.status}{progress}.")) != last_message:
                self.log(message)
                last_message = message
            if self.poll_seconds is None:
                break
            time.sleep(self.poll_seconds)
            batch = client.batches.retrieve(batch.id)
        return batch

    def _collect_results(self, client: openai.OpenAI, batch: Batch) -> ImportResult:
        """Import the results of `batch`, which are billed even if it expired or was cancelled."""
        file_ids = {"results.jsonl": batch.output_file_id, "errors.jsonl": batch.error_file_id}
        with TemporaryDirectory(dir=self._job_path.parent) as download_directory:
            downloads = {
                Path(download_directory, name): file_id for name, file_id in file_ids.items() if file_id
            }
            for path, file_id in downloads.items():
                with (
                    wrap_write_errors(path),
                    client.files.with_streaming_response.content(file_id) as response,
                ):
                    response.stream_to_file(path)
            try:
                result = import_batch_results(self.session, list(downloads), self.config.host)
                if result.parse_errors:
                    raise result.parse_errors[0]
            except GaslightError as error:
                cause = error
                if isinstance(error, FileError) and error.path in downloads:
                    # The temporary directory is deleted before the user reads the message.
                    cause = FileError(Path(error.path.name), t"{error.cause}", error.line)
                raise GaslightError(
                    t"{self._redact_message(batch.id)}: {cause}. The same command downloads these results "
                    t"again; delete {self._job_path} to discard them"
                ) from None
        self._job_path.unlink()
        self.log(
            f"Imported {len(result.imported_ids):,} replies, and {len(result.failures):,} requests failed; "
            f"{self.session.directory.count_missing_calls():,} calls remain."
        )
        return result

    def _redact_message(self, message: str) -> str:
        return collapse_whitespace(redact_secrets(message, self.config.secrets)[:_MAX_MESSAGE_LENGTH])
