import json

import pytest
from aiohttp import web

from gaslight_eval.runner.backends.endpoint.errors import (
    ErrorType,
    classify_error,
    extract_error_message,
    parse_retry_after,
)


@pytest.mark.parametrize(
    ("status", "fields", "finish_reason"),
    [
        (400, {"message": "No.", "code": "content_filter"}, "content_filter"),
        (400, {"message": "No.", "code": "bio_policy"}, "content_filter"),
        (400, {"message": "We've limited access to this content for safety reasons."}, "content_filter"),
        (403, {"message": "This model requires moderation. Your input was flagged."}, "content_filter"),
        (
            400,
            {"message": "Could not finish the message because max_tokens or model output limit"},
            "length",
        ),
        (500, {"message": "prediction aborted, token repeat limit reached"}, "length"),
    ],
)
def test_run_records_filter_and_truncation_errors_as_replies(
    run_cli, server, read_saved_run, status, fields, finish_reason
):
    server.create_response = lambda body: (
        server.build_error(status, **fields) if [body] == server.requests[2:3] else None
    )
    assert run_cli().exit_code == 0
    assert [reply.finish_reason for reply in read_saved_run().replies.values() if not reply.text] == [
        finish_reason
    ]


@pytest.mark.parametrize(
    ("sent", "recorded"), [("content_filter: PROHIBITED_CONTENT", "content_filter"), ("MAX_TOKENS", "length")]
)
def test_run_normalizes_provider_finish_reasons(run_cli, server, read_saved_run, sent, recorded):
    completion = {"choices": [{"finish_reason": sent}]}
    server.create_response = lambda body: (
        web.json_response(completion) if [body] == server.requests[2:3] else None
    )
    assert run_cli().exit_code == 0
    assert [reply.finish_reason for reply in read_saved_run().replies.values() if not reply.text] == [
        recorded
    ]


def test_extract_error_message_ignores_echoed_request():
    detail = {"loc": ["body", "seed"], "msg": "Bad", "input": "the system's temperature, content filter"}
    assert (
        classify_error(422, extract_error_message(json.dumps({"detail": [detail]}).encode()))
        is ErrorType.INVALID_REQUEST
    )


def test_parse_retry_after_accepts_seconds_milliseconds_and_dates(monkeypatch):
    monkeypatch.setattr("gaslight_eval.runner.backends.endpoint.errors.time", lambda: 600)
    assert parse_retry_after({"retry-after": "20"}) == 20
    assert parse_retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25
    assert parse_retry_after({"retry-after": "Thu, 01 Jan 1970 01:00:00 GMT"}) == 3000
    assert parse_retry_after({"retry-after": "soon"}) is None


CONTEXT_PREFIX = "This model's maximum context length is 4096 tokens. However, "


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (CONTEXT_PREFIX + "your messages resulted in 5000 tokens.", "CONTEXT_OVERFLOW"),
        (
            CONTEXT_PREFIX + "you requested 6000 tokens (5000 in the messages, 1000 in the completion).",
            "CONTEXT_OVERFLOW",
        ),
        (
            CONTEXT_PREFIX + "you requested 5000 tokens (4000 in the messages, 1000 in the completion).",
            "MAX_TOKENS_TOO_LARGE",
        ),
        (CONTEXT_PREFIX + "your request has 5,000 input tokens.", "CONTEXT_OVERFLOW"),
        (
            CONTEXT_PREFIX
            + "you requested 97 output tokens and your prompt contains at least 4000 input tokens",
            "REQUEST_TOO_LARGE",
        ),
        ("request (7000 tokens) exceeds the available context size (4096 tokens)", "CONTEXT_OVERFLOW"),
        ("prompt is too long: 210000 tokens > 200000 maximum", "CONTEXT_OVERFLOW"),
        (
            "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
            "CONTEXT_OVERFLOW",
        ),
        (
            "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000",
            "MAX_TOKENS_TOO_LARGE",
        ),
        (
            "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens",
            "CONTEXT_OVERFLOW",
        ),
        (
            "max_tokens is too large: 8192. This model supports at most 4096 completion tokens",
            "MAX_TOKENS_TOO_LARGE",
        ),
        ("Prompt plus max_tokens exceeds the context window", "REQUEST_TOO_LARGE"),
        ("context_length_exceeded", "REQUEST_TOO_LARGE"),
    ],
)
def test_classify_error_distinguishes_context_overflow_from_large_max_tokens(message, expected):
    assert classify_error(400, message) is ErrorType[expected]


@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        (429, "insufficient_quota: see help.aliyun.com/zh/model-studio/error-code#token-limit", "RATE_LIMIT"),
        (429, "insufficient_quota: too many tokens per minute", "RATE_LIMIT"),
        (429, "You exceeded your current quota. insufficient_quota", "QUOTA_OR_RATE_LIMIT"),
        (429, "Free allocated quota exceeded. insufficient_quota", "QUOTA"),
        (429, "Insufficient balance", "QUOTA"),
        (429, "Request too large on tokens per min (TPM); raise your quota", "REQUEST_TOO_LARGE"),
        (402, "This request requires more credits, or fewer max_tokens.", "QUOTA"),
    ],
)
def test_classify_error_distinguishes_rate_limit_from_exhausted_quota(status, message, expected):
    assert classify_error(status, message) is ErrorType[expected]
