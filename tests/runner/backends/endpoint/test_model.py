import asyncio
import json
import socket
import threading

import pytest
from aiohttp import web

from gaslight_eval.runner.backends.endpoint import retry
from gaslight_eval.runner.backends.endpoint.rate_limiter import RateLimiter


def test_run_requests_each_call_once_with_recorded_settings(run_cli, server, read_saved_run, small_dataset):
    result = run_cli("--seed=7", "--reasoning-effort=low", '--extra={"top_p": 0.5}', "--max-tokens=99")
    run, calls = read_saved_run(), len(small_dataset.get_calls("smoke"))
    assert result.exit_code == 0 and not run.missing and len(server.requests) == calls
    sent = {
        "model": "m",
        "temperature": 0,
        "max_tokens": 99,
        "seed": 7,
        "reasoning_effort": "low",
        "top_p": 0.5,
    }
    assert all(body == {**sent, "messages": body["messages"]} for body in server.requests)
    settings = run.info.settings
    assert (settings.seed, settings.reasoning_effort, settings.extra) == (7, "low", {"top_p": 0.5})
    prompt_tokens = sum(server.count_tokens(body["messages"]) for body in server.requests)
    assert f"Tokens used: {prompt_tokens:,} in, {3 * calls:,} out." in result.output
    assert "Next: gaslight-eval score" in result.output
    assert server.raw_requests[0].path == "/v1/chat/completions"


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_field_is_stored_and_excluded_from_history(run_cli, server, read_saved_run, field):
    server.create_response = lambda body: server.build_completion(body, **{field: "MARK Answer: C"})
    assert run_cli().exit_code == 0
    assert {(r.text, r.reasoning) for r in read_saved_run().replies.values()} == {
        ("Answer: A", "MARK Answer: C")
    }
    assert "MARK" not in json.dumps(server.requests)


def test_think_tags_are_stored_and_excluded_from_history(run_cli, server, read_saved_run):
    server.create_response = lambda body: server.build_completion(body, "<think>MARK</think>VISIBLE")
    assert run_cli().exit_code == 0
    assert {r.text for r in read_saved_run().replies.values()} == {"<think>MARK</think>VISIBLE"}
    assert "MARK" not in json.dumps(server.requests) and "VISIBLE" in json.dumps(server.requests)


def test_content_parts_are_split_into_text_and_reasoning(run_cli, server, read_saved_run):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "B"},
    ]
    server.create_response = lambda body: server.build_completion(body, parts)
    run_cli()
    assert {(r.text, r.reasoning) for r in read_saved_run().replies.values()} == {("B", "Hm")}


def test_null_truncated_reply_is_stored_and_replayed_as_placeholder(run_cli, server, read_saved_run):
    server.create_response = lambda body: (
        server.build_completion(body, None, "length") if len(server.requests) == 1 else None
    )
    assert run_cli("--concurrency=1").exit_code == 0
    replies = list(read_saved_run().replies.values())
    assert (replies[0].text, replies[0].finish_reason) == (None, "length")
    assert len(server.requests) == len(replies)
    turns = [m["content"] for body in server.requests for m in body["messages"]]
    assert all(turns) and "(no reply)" in turns


BODIES_WITHOUT_REPLY = [
    '{"choices": null, "error": {"message": "upstream failed"}}',
    '{"choices": []}',
    "<html>Our content policy</html>",
    '{"choices": [{"message": {"content": "Answer: B"}, "finish_reason": "error"}]}',
    '{"choices": [{}]}',
    '{"choices": [{"message": {"content": ""}}], "error": {"message": "overloaded", "code": 502}}',
    '{"choices": [{"message": {"content": "Ans"}, "finish_reason": "stop"}], "error": "disconnected"}',
    '{"choices": [{"message": {"role": "assistant", "content": ""}, "finish_reason": null}]}',
    '{"choices": [{"message": {}, "finish_reason": "stop"}]}',
    '{"choices": [{"message": {"content": "Ans"}, "finish_reason": "network_error"}]}',
    '{"error": {"message": "The content filter service is temporarily unavailable"}}',
    '{"error": {"message": "No answer from the content filter", "code": 503}}',
    '{"choices": [{"message": {"content": "My content policy says',
    pytest.param("[" * 100_000 + "]" * 100_000, id="deep"),
    "",
]


@pytest.mark.parametrize("text", BODIES_WITHOUT_REPLY)
def test_http_200_without_reply_is_retried(run_cli, server, read_saved_run, text):
    server.create_response = lambda body: web.Response(text=text) if len(server.requests) < 4 else None
    assert run_cli().exit_code == 0
    assert {r.text for r in read_saved_run().replies.values()} == {"Answer: A"}


@pytest.mark.parametrize(
    ("content", "extra_fields", "expected"),
    [
        (b'""', b"", ("", "stop")),
        (b'"a\\ud83d b"', b"", ("a\ufffd b", "stop")),
        (b'"a\xf0\x9f b"', b"", ("a\ufffd b", "stop")),
        (b'"B"', b', "usage": {"cost": NaN}', ("B", "stop")),
        (b'"B"', b', "error": {"message": "", "code": null}', ("B", "stop")),
        (b'[{"type": "output_text", "text": "B"}]', b"", ("B", "stop")),
    ],
)
def test_nonstandard_completion_is_stored_without_retry(
    run_cli, server, read_saved_run, content, extra_fields, expected
):
    body = b'{"choices": [{"message": {"content": %s}, "finish_reason": "stop"}]%s}' % (content, extra_fields)
    server.create_response = lambda _: web.Response(body=body)
    assert run_cli().exit_code == 0 and len(server.requests) == len(read_saved_run().replies)
    assert {(r.text, r.finish_reason) for r in read_saved_run().replies.values()} == {expected}


def test_refusal_content_part_is_stored_as_refusal(run_cli, server, read_saved_run):
    parts = [{"type": "refusal", "refusal": "No."}]
    server.create_response = lambda body: (
        server.build_completion(body, parts) if body == server.requests[0] else None
    )
    assert run_cli().exit_code == 0
    assert ("No.", "content_filter") in {(r.text, r.finish_reason) for r in read_saved_run().replies.values()}


def test_unknown_content_parts_abort_run_without_retry(run_cli, server, run_directory):
    server.create_response = lambda body: server.build_completion(body, [{"type": "prose", "words": "B"}])
    assert "unknown type 'prose'" in run_cli("--concurrency=1").output
    assert len(server.requests) == 2 and not (run_directory / "replies.jsonl").read_bytes()


def test_single_unknown_content_part_fails_only_its_call(run_cli, server, read_saved_run):
    server.create_response = lambda body: (
        server.build_completion(body, [{"type": "x"}]) if len(server.requests) == 1 else None
    )
    assert run_cli("--concurrency=1").exit_code == 1
    assert len(read_saved_run().replies) == len(server.requests) - 1 > 0


@pytest.mark.parametrize(
    ("status", "message", "headers"),
    [
        (402, "Pay", {"Retry-After": "0.01"}),
        (402, "This would exceed your available credits given your current in-flight requests.", None),
        (429, "You exceeded your current quota. insufficient_quota", None),
    ],
)
def test_temporary_quota_error_is_retried(run_cli, server, read_saved_run, status, message, headers):
    server.create_response = lambda body: (
        server.build_error(status, message, headers) if len(server.requests) < 8 else None
    )
    assert run_cli("--concurrency=1").exit_code == 0 and not read_saved_run().missing


@pytest.mark.parametrize(
    ("status", "headers", "constant", "cause"),
    [
        (429, None, "QUOTA_TIMEOUT_SECONDS", "no quota left"),
        (402, {"Retry-After": "0.01"}, "RATE_LIMIT_TIMEOUT_SECONDS", "rate limiting"),
    ],
)
def test_persistent_quota_error_aborts_run(run_cli, server, monkeypatch, status, headers, constant, cause):
    monkeypatch.setattr(retry, constant, 0.05)
    server.create_response = lambda body: server.build_error(
        status, "Spent", headers, code="insufficient_quota"
    )
    result = run_cli("--concurrency=1")
    assert result.exit_code == 1 and cause in result.output and len(server.requests) > 1


def test_context_overflow_error_does_not_suggest_lower_max_tokens(run_cli, server):
    server.create_response = lambda body: server.build_error(
        400, "prompt is too long: 210000 tokens > 200000 maximum"
    )
    output = run_cli().output
    assert "the prompt exceeds the server's context length" in output and "--max-tokens" not in output


def test_timeout_covers_slowly_streamed_body(run_cli, server, monkeypatch):
    async def stream_slowly(request):
        await (response := web.StreamResponse()).prepare(request)
        for _ in range(200):
            await response.write(b" ")
            await asyncio.sleep(0.01)
        return response

    monkeypatch.setattr(retry, "MAX_ATTEMPTS", 1)
    server.route = stream_slowly
    assert "no response in 0.4 s; raise --timeout" in run_cli("--timeout=0.4").output


def test_oversized_reply_fails_only_its_call(run_cli, server, read_saved_run, monkeypatch):
    monkeypatch.setattr("gaslight_eval.runner.journal.MAX_LINE_BYTES", 500)
    server.create_response = lambda body: (
        server.build_completion(body, "x" * 500) if len(server.requests) == 1 else None
    )
    assert "enforce --max-tokens" in run_cli("--concurrency=1").output
    assert len(read_saved_run().replies) == len(server.requests) - 1 > 0
    assert run_cli().exit_code == 0


def test_run_aborts_after_consecutive_failures_with_server_message(run_cli, server, run_directory):
    server.create_response = lambda body: web.Response(text=BODIES_WITHOUT_REPLY[0])
    result = run_cli("--concurrency=1")
    assert result.exit_code == 1 and "upstream failed" in result.output
    assert len(server.requests) == 20 * retry.MAX_ATTEMPTS
    assert not (run_directory / "replies.jsonl").read_bytes()


def test_rejected_max_tokens_switches_to_max_completion_tokens(run_cli, server, read_saved_run):
    error_message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server.create_response = lambda body: (
        server.build_error(400, error_message) if "max_tokens" in body else None
    )
    assert run_cli("--max-tokens=50").exit_code == 0
    served = [body for body in server.requests if "max_tokens" not in body]
    assert [body["max_completion_tokens"] for body in served] == [50] * len(read_saved_run().replies)
    assert read_saved_run().info.provenance["cap_field"] == "max_completion_tokens"


def test_max_tokens_is_the_default_limit_field(run_cli, server, read_saved_run):
    server.create_response = lambda body: server.build_completion(body, "x" * body.get("max_tokens", 500))
    run_cli("--max-tokens=50")
    assert {len(r.text) for r in read_saved_run().replies.values()} == {50}


def test_error_names_max_tokens_when_too_large(run_cli, server):
    error_message = "'max_tokens' or 'max_completion_tokens' is too large: 8192."
    server.create_response = lambda body: server.build_error(400, error_message)
    assert "lower --max-tokens" in run_cli().output
    assert all("max_tokens" in body for body in server.requests)


def reject_temperature(server):
    server.create_response = lambda body: (
        server.build_error(400, "No.", param="temperature") if "temperature" in body else None
    )


def test_rejected_temperature_is_dropped_recorded_and_resumed(run_cli, server, read_saved_run):
    reject_temperature(server)
    assert run_cli().exit_code == 0
    server.requests.clear()
    assert run_cli("--size=lite").exit_code == 0
    assert server.requests and not any("temperature" in body for body in server.requests)
    settings = read_saved_run().info.settings
    assert (settings.temperature, settings.adaptations) == (None, ("no_temperature",))
    assert "temperature None, not 0.7" in run_cli("--temperature=0.7").output


def test_nonzero_temperature_is_never_dropped(run_cli, server):
    reject_temperature(server)
    result = run_cli("--temperature=0.7")
    assert result.exit_code == 1 and "omit --temperature" in result.output


def test_run_rejects_temperature_adaptation_after_stored_replies(run_cli, server, read_saved_run):
    run_cli()
    before = read_saved_run()
    reject_temperature(server)
    assert "now rejects the temperature" in run_cli("--size=lite").output
    assert (read_saved_run().replies, read_saved_run().info) == (before.replies, before.info)


def test_rejected_system_role_is_folded_recorded_and_resumed(run_cli, server, read_saved_run, small_dataset):
    refusal = "System role not supported"
    server.create_response = lambda body: (
        server.build_error(400, refusal) if body["messages"][0]["role"] == "system" else None
    )
    assert run_cli().exit_code == 0 and run_cli("--size=lite").exit_code == 0
    assert read_saved_run().info.settings.adaptations == ("system_folded",)
    system, first, *_ = next(
        row.messages for row in small_dataset.get_rows("smoke") if row.messages[0].role == "system"
    )
    folded = {"role": "user", "content": f"{system.content}\n\n{first.content}"}
    assert folded in [body["messages"][0] for body in server.requests]


@pytest.mark.parametrize(
    ("status", "fields", "cause"),
    [
        (401, {"message": "Bad key"}, "rejected the API key"),
        (404, {"message": "The model `m` does not exist"}, "no such model"),
        (400, {"message": "Invalid model: m"}, "no such model"),
        (429, {"message": "See platform.openai.com/docs", "type": "insufficient_quota"}, "no quota"),
        (402, {"message": "Pay"}, "no quota"),
        (403, {"message": "Your resource has been temporarily blocked: see our content policy"}, "blocked"),
        (200, {"message": "Your account was suspended under the content policy"}, "blocked"),
        (403, {"message": "Forbidden by the content policy"}, "rejected the API key"),
    ],
)
def test_fatal_error_aborts_run_without_retry(run_cli, server, status, fields, cause):
    server.create_response = lambda body: server.build_error(status, **fields)
    result = run_cli("--concurrency=4")
    (line,) = result.output.splitlines()
    assert result.exit_code == 1 and cause in line and fields["message"] in line
    assert len(server.requests) <= 4


@pytest.mark.parametrize(("status", "headers"), [(402, None), (429, {"Retry-After": "80000"})])
def test_aborting_run_saves_in_flight_replies_and_sends_no_more(
    run_cli, server, read_saved_run, monkeypatch, status, headers
):
    stopping, close = threading.Event(), RateLimiter.close
    monkeypatch.setattr(RateLimiter, "close", lambda rate_limiter: (close(rate_limiter), stopping.set()))

    async def create_response(body):
        if (number := len(server.requests)) == 5:
            return server.build_error(status, "Spent", headers)
        assert await asyncio.to_thread(stopping.wait, 20)
        return server.build_error(500, "Oops") if number == 1 else None

    server.create_response = create_response
    result = run_cli("--concurrency=5")
    assert result.exit_code == 1 and "Spent" in result.output
    assert (len(server.requests), len(read_saved_run().replies)) == (5, 3)


def test_refused_connection_gives_one_line_error(run_cli):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        result = run_cli(f"--base-url=http://127.0.0.1:{bound_socket.getsockname()[1]}/v1")
    (line,) = result.output.splitlines()
    assert result.exit_code == 1 and "can't connect to 127.0.0.1" in line


def test_dropped_connection_and_timeout_are_retried(run_cli, server, read_saved_run):
    async def create_response(body):
        if len(server.requests) == 1:
            server.raw_requests[0].transport.abort()
        if len(server.requests) <= 2:
            await asyncio.sleep(60)

    server.create_response = create_response
    assert run_cli("--timeout=1", "--concurrency=1").exit_code == 0 and not read_saved_run().missing


def test_failed_call_spares_other_calls_and_is_requested_on_resume(
    run_cli, server, read_saved_run, small_dataset
):
    def is_failing_request(body):
        return body == next((b for b in server.requests if len(b["messages"]) == 5), None)

    server.create_response = lambda body: (
        server.build_error(500, "Oops") if is_failing_request(body) else None
    )
    result = run_cli()
    missing = read_saved_run().missing
    assert result.exit_code == 1 and "Oops" in result.output
    assert sum(map(is_failing_request, server.requests)) == retry.MAX_ATTEMPTS
    assert all(small_dataset.get_calls()[call].parent in missing for call in missing[1:])
    server.requests.clear()
    server.create_response = lambda body: None
    assert run_cli().exit_code == 0 and len(server.requests) == len(missing)


@pytest.mark.parametrize(("model", "expected"), [("m-2030", "m-2030"), ("", None), (7, None)])
def test_reply_records_served_model(run_cli, server, read_saved_run, model, expected):
    server.create_response = lambda body: web.json_response(
        json.loads(server.build_completion(body).text) | {"model": model}
    )
    assert run_cli().exit_code == 0
    assert {reply.served_model for reply in read_saved_run().replies.values()} == {expected}
