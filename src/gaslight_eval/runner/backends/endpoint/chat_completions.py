"""The chat-completions wire format: builds request bodies and parses responses. Performs no I/O."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct

from gaslight_eval.benchmark.calls import ChatMessage
from gaslight_eval.runner.backends.endpoint.content_parts import (
    UnknownContentError,
    extract_text,
    split_content_parts,
)
from gaslight_eval.runner.backends.endpoint.errors import (
    ErrorType,
    RequestError,
    classify_error,
    extract_error_message,
)
from gaslight_eval.runner.backends.endpoint.usage import Usage
from gaslight_eval.runner.messages import build_refusal, fold_system_message
from gaslight_eval.runner.model import CallFailed
from gaslight_eval.runs.finish_reasons import normalize_finish_reason
from gaslight_eval.runs.records import NO_TEMPERATURE, SYSTEM_FOLDED, Reply, Settings
from gaslight_eval.storage.json_io import JSON_DECODE_ERRORS, normalize_json

MaxTokensField = Literal["max_tokens", "max_completion_tokens"]


def build_request_body(
    model: str,
    messages: Sequence[ChatMessage],
    settings: Settings,
    max_tokens_field: MaxTokensField = "max_tokens",
) -> dict[str, Any]:
    """`max_tokens` is the default: servers that lack it reject it, whereas some ignore its successor."""
    optional_fields = {
        "temperature": settings.temperature,
        max_tokens_field: settings.max_tokens,
        "reasoning_effort": settings.reasoning_effort,
        "seed": settings.seed,
    }
    return {
        "model": model,
        "messages": fold_system_message(messages) if SYSTEM_FOLDED in settings.adaptations else messages,
        **{field: value for field, value in optional_fields.items() if value is not None},
        **settings.extra,
    }


def adapt_request(
    error_type: ErrorType, body: dict[str, Any], settings: Settings, max_tokens_field: MaxTokensField
) -> tuple[Settings, MaxTokensField] | None:
    """The settings and field name that avoid `error_type`, or None if no adaptation applies to `body`."""
    if error_type is ErrorType.MAX_TOKENS_FIELD and "max_tokens" in body:
        return settings, "max_completion_tokens"
    # A non-zero temperature was chosen by the user, and is never dropped.
    if error_type is ErrorType.TEMPERATURE and body.get("temperature") == 0:
        return settings.with_adaptations(NO_TEMPERATURE), max_tokens_field
    if error_type is ErrorType.SYSTEM_ROLE and body["messages"][0]["role"] == "system":
        return settings.with_adaptations(SYSTEM_FOLDED), max_tokens_field
    return None


class _Message(Struct, gc=False):
    """The fields are untyped because an unexpected shape must not discard a billed reply."""

    role: Any = None
    content: Any = None
    refusal: Any = None
    reasoning: Any = None
    reasoning_content: Any = None
    reasoning_details: Any = None


class _Choice(Struct, gc=False):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Completion(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: Raw = Raw(b"{}")
    model: Any = None
    error: Any = None


_EMPTY_MESSAGE = _Message()
_COMPLETION_DECODER = msgspec.json.Decoder(_Completion, strict=False)
_USAGE_DECODER = msgspec.json.Decoder(Usage, strict=False)


def parse_response(
    call_id: str, status: int, body: bytes, retry_after: float | None = None
) -> Reply | RequestError:
    """The outcome of one request. An error that reports the model's own behaviour is returned as a reply."""
    parse_error = ""
    if status == 200:
        try:
            return parse_reply(call_id, body)
        except UnknownContentError as error:
            return RequestError(ErrorType.UNUSABLE_RESPONSE, str(error))
        except CallFailed as error:
            parse_error = str(error)
    server_message = extract_error_message(body)
    error_type = classify_error(status, server_message, retry_after)
    message = ": ".join(filter(None, (parse_error, server_message))) or "no message"
    return convert_error_to_reply(call_id, error_type) or RequestError(
        error_type, f"HTTP {status}: {message}", retry_after, status
    )


def convert_error_to_reply(call_id: str, error_type: ErrorType) -> Reply | None:
    if error_type is ErrorType.TRUNCATED:
        return Reply(call_id, None, finish_reason="length")
    return build_refusal(call_id) if error_type is ErrorType.CONTENT_FILTER else None


def parse_reply(call_id: str, body: bytes) -> Reply:
    """The reply in the `body` of an HTTP 200 response. Raises CallFailed if it contains none."""
    completion = _decode_completion(body)
    choice = completion.choices[0] if completion.choices else _Choice()
    message, finish_reason = choice.message or _EMPTY_MESSAGE, normalize_finish_reason(choice.finish_reason)
    if finish_reason == "error":
        raise CallFailed(f"the response has finish_reason {choice.finish_reason!r:.40}")
    text, refusal = message.content, message.refusal and extract_text(message.refusal)
    reasoning = message.reasoning or message.reasoning_content or message.reasoning_details
    reasoning = reasoning and extract_text(reasoning)
    if not (text is None or isinstance(text, str)):
        content = split_content_parts(text)
        text, reasoning, refusal = content.text, reasoning or content.reasoning, refusal or content.refusal
    if refusal and not text:
        text, finish_reason = refusal, "content_filter"
    # Empty content is the model's output only if the server reports how generation ended.
    is_missing = not (text and text.strip()) and (
        finish_reason is None
        or (message == _EMPTY_MESSAGE and finish_reason not in ("length", "content_filter"))
    )
    if is_missing or _has_error(choice.error) or _has_error(completion.error):
        raise CallFailed("the response contains no reply")
    usage = _decode_usage(completion.usage)
    return Reply(
        call_id,
        text,
        reasoning=reasoning or None,
        finish_reason=finish_reason,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.output_tokens,
        cached_tokens=usage.cached_tokens or None,
        served_model=completion.model if completion.model and isinstance(completion.model, str) else None,
    )


def _decode_completion(body: bytes) -> _Completion:
    try:
        try:
            return _COMPLETION_DECODER.decode(body)
        except JSON_DECODE_ERRORS:
            # A token can end inside a multi-byte character, and a retry would return the same bytes.
            return _COMPLETION_DECODER.decode(normalize_json(body.decode("utf-8-sig", "replace")))
    except JSON_DECODE_ERRORS as error:
        raise CallFailed(f"the response is not a chat completion ({error})") from None


def _decode_usage(raw_usage: Raw) -> Usage:
    try:
        return _USAGE_DECODER.decode(raw_usage)
    except JSON_DECODE_ERRORS:
        return Usage()


def _has_error(error: Any) -> bool:
    """Some gateways send an `error` object with only empty fields beside a valid reply."""
    return any(error.values()) if isinstance(error, dict) else bool(error)
