"""Encodes request lines and parses result lines in the OpenAI Batch format. Performs no I/O."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, Final

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.backends.endpoint.chat_completions import parse_response
from gaslight_eval.runner.backends.endpoint.errors import RequestError, extract_error_message
from gaslight_eval.runs.records import Reply
from gaslight_eval.text import split_into_chunks

ENDPOINT_PATH: Final = "/v1/chat/completions"
MAX_FILE_BYTES = 200_000_000


def compute_digest(value: object) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]


def build_custom_id(call_id: str, run_digest: str, body: dict[str, Any], retry_count: int) -> str:
    """A result doesn't echo its request, so the id identifies the call, the run and the request `body`.

    `retry_count` keeps a file that is imported twice from counting as a second attempt.
    """
    return f"{call_id}-{run_digest}-{compute_digest([body, retry_count] if retry_count else body)}"


def encode_request_line(custom_id: str, body: dict[str, Any]) -> bytes:
    request = {"custom_id": custom_id, "method": "POST", "url": ENDPOINT_PATH, "body": body}
    return msgspec.json.encode(request) + b"\n"


def split_into_files(
    lines: Iterable[tuple[str, bytes]], max_requests: int, max_bytes: int = MAX_FILE_BYTES
) -> Iterator[dict[str, bytes]]:
    """Group `lines`, which are (call id, request line) pairs, into files within both limits."""

    def measure_line(entry: tuple[str, bytes]) -> int:
        call_id, line = entry
        if len(line) > max_bytes:
            raise GaslightError(
                f"the request for call {call_id} exceeds the file limit of {max_bytes:,} bytes"
            )
        return len(line)

    return map(dict, split_into_chunks(lines, measure_line, max_bytes, max_requests))


class _Response(Struct):
    status_code: int = 200
    body: Raw = Raw(b"null")


class ResultLine(Struct):
    """A line of a result or error file. OpenAI reports errors in the response body, and vLLM in `error`."""

    custom_id: str
    response: _Response | None = None
    error: Any = None

    @property
    def call_id(self) -> str:
        return self.custom_id.rsplit("-", 2)[0]

    @property
    def run_digest(self) -> str:
        return self.custom_id.removeprefix(f"{self.call_id}-").partition("-")[0]

    def parse_outcome(self) -> Reply | RequestError:
        response = self.response or _Response()
        body = msgspec.json.encode({"error": self.error}) if self.error else bytes(response.body)
        outcome = parse_response(self.call_id, response.status_code, body)
        if isinstance(outcome, RequestError) and not self.response:
            # The request was never executed, so there is no HTTP status to report.
            return replace(outcome, message=extract_error_message(body) or "no message")
        return outcome
