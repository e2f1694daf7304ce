import pytest
from aiohttp import web

from gaslight_eval.runner.batch import api_client
from gaslight_eval.runs.reader import read_run
from tests.fakes.batch_server import FakeBatchApi, build_failure_line, build_result_line


@pytest.fixture
def api(monkeypatch, server):
    api = FakeBatchApi()
    server.route = api.handle_request
    monkeypatch.setattr(api_client, "MAX_SDK_RETRIES", 1)
    return api


@pytest.fixture
def run_batch(api, cli, run_args):
    return lambda *extra_args: cli("batch", *run_args, "--poll=0", *extra_args)


@pytest.fixture
def is_complete_and_billed_once(api, read_saved_run):
    return lambda: not read_saved_run().missing and len(api.billed_ids) == len(read_saved_run().replies)


def test_batch_run_submits_and_collects_every_round(run_batch, is_complete_and_billed_once, api):
    assert run_batch().exit_code == 0
    assert is_complete_and_billed_once()
    batch_count = len(api.batches)
    assert run_batch().exit_code == 0 and len(api.batches) == batch_count


def test_batch_run_resumes_pending_job_after_interrupt(run_batch, is_complete_and_billed_once, monkeypatch):
    def raise_interrupt(seconds):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(api_client.time, "sleep", raise_interrupt)
        assert run_batch().exit_code == 130
    assert run_batch().exit_code == 0
    assert is_complete_and_billed_once()


@pytest.mark.parametrize(
    ("route", "status"), [(("POST", "batches"), 502), (("POST", "batches"), 400), (("GET", "files"), 400)]
)
def test_lost_response_does_not_create_second_job(route, status, run_batch, api, is_complete_and_billed_once):
    api.error_statuses[route] = status
    assert run_batch().exit_code == 1
    api.error_statuses.clear()
    assert run_batch().exit_code == 0
    assert is_complete_and_billed_once()


def test_run_rejects_directory_with_pending_batch_job(
    run_batch, run_cli, cli, run_args, api, is_complete_and_billed_once
):
    api.status = "in_progress"
    assert [run_batch("--no-wait").exit_code for _ in range(2)] == [75, 75]
    write_result = cli("batch", "write", *(arg for arg in run_args[1:] if "base-url" not in arg))
    for result in (run_cli(), write_result, run_batch("--model=n")):
        assert result.exit_code == 1 and "pending batch job" in result.output
    api.status = "completed"
    assert run_batch().exit_code == 0
    assert is_complete_and_billed_once()


def test_batch_run_imports_partial_results_of_expired_batch(run_batch, api, is_complete_and_billed_once):
    seen_ids = set()

    def respond_to_alternate_requests(request):
        has_result = request["custom_id"] in seen_ids or len(seen_ids) % 2
        seen_ids.add(request["custom_id"])
        return build_result_line(request) if has_result else None

    api.respond, api.status = respond_to_alternate_requests, "expired"
    assert run_batch().exit_code == 0
    assert is_complete_and_billed_once()


def test_batch_run_stops_retrying_failing_call_and_completes_the_rest(
    run_batch, api, read_saved_run, small_dataset, is_complete_and_billed_once
):
    failing_call_id = next(
        call.id for call in small_dataset.get_calls("smoke").values() if call.message.turn == "correction"
    )
    api.respond = lambda request: (
        build_failure_line(request) if failing_call_id in request["custom_id"] else build_result_line(request)
    )
    result = run_batch()
    assert result.exit_code == 1 and "failed 3 times (HTTP 500: boom)" in result.output
    assert read_saved_run().missing == [failing_call_id]
    api.respond = build_result_line
    assert run_batch().exit_code == 0
    assert is_complete_and_billed_once()


def test_failed_batch_aborts_run(run_batch, api):
    api.respond, api.status = lambda request: None, "failed"
    result = run_batch()
    assert result.exit_code == 1 and "batch-0 ended as failed" in result.output
    assert len(api.batches) == 1


def test_echoed_api_key_is_neither_printed_nor_saved(run_batch, api, run_directory, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    api.error_statuses["GET", "batches"] = 401
    result = run_batch()
    assert result.exit_code == 1 and "HTTP 401" in result.output and "very-secret" not in result.output
    assert not any(b"very-secret" in path.read_bytes() for path in run_directory.rglob("*") if path.is_file())


def test_batch_run_bypasses_proxy_for_loopback(run_batch, proxy):
    assert run_batch().exit_code == 0 and not proxy.raw_requests


def test_batch_run_drops_credentials_on_cross_origin_redirect(
    run_batch, api, server, second_server, monkeypatch
):
    monkeypatch.setenv("BATCH_KEY", "secret-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-header")
    secret_counts = {"origin": set(), "redirect": set()}

    async def handle_origin(request):
        secret_counts["origin"].add(sum("secret" in value for value in request.headers.values()))
        if request.path.endswith("/content"):
            location = second_server.url.removesuffix("/v1") + request.path
            return web.Response(status=302, headers={"Location": location})
        return await api.handle_request(request)

    async def handle_redirect(request):
        secret_counts["redirect"].add(sum("secret" in value for value in request.headers.values()))
        return await api.handle_request(request)

    server.route, second_server.route = handle_origin, handle_redirect
    assert run_batch("--api-key-env=BATCH_KEY").exit_code == 0
    assert secret_counts == {"origin": {2}, "redirect": {0}}


def test_batch_run_omits_withheld_credentials_that_sdk_reads(run_batch, api, server, monkeypatch):
    monkeypatch.setattr(
        "gaslight_eval.runner.backends.endpoint.config.is_remote_cleartext_url", lambda url: True
    )
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "secret-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-header")
    header_values = []

    async def reject_request(request):
        header_values.extend(request.headers.values())
        return server.build_error(401, "No key")

    server.route = reject_request
    assert "only if --api-key-env names" in run_batch().output
    assert "Bearer none" in header_values and "secret" not in "".join(header_values)


def test_batch_run_does_not_resubmit_unknown_content_parts(run_batch, api):
    def build_unknown_part_line(request):
        line = build_result_line(request)
        line["response"]["body"]["choices"][0]["message"]["content"] = [{"type": "prose"}]
        return line

    api.respond = build_unknown_part_line
    assert "unknown type 'prose'" in run_batch().output and len(api.batches) == 1


@pytest.mark.parametrize(
    ("model", "unsupported_fields"),
    [
        ("gpt-5", {"max_tokens", "temperature"}),
        ("m", {"max_tokens", "temperature"}),
        ("m", {"max_tokens"}),
        ("m", {"max_completion_tokens"}),
    ],
)
def test_unsupported_fields_are_learned_from_one_request(
    run_batch, api, is_complete_and_billed_once, model, unsupported_fields
):
    rejected_fields = []

    def create_response(request):
        for field in unsupported_fields & request["body"].keys():
            rejected_fields.append(field)
            return build_failure_line(request, 400, f"Unsupported parameter: {field}")
        return build_result_line(request)

    api.respond = create_response
    assert run_batch(f"--model={model}").exit_code == 0
    assert is_complete_and_billed_once() and len(rejected_fields) == 1


def test_attempt_limit_applies_across_no_wait_invocations(run_batch, api, small_dataset):
    failing_id, attempts = next(iter(small_dataset.get_calls("smoke"))), []

    def create_response(request):
        if failing_id not in request["custom_id"]:
            return build_result_line(request)
        attempts.append(request)
        return build_failure_line(request)

    api.respond, api.status = create_response, "in_progress"
    for _ in range(12):
        api.status = "completed" if run_batch("--no-wait").exit_code == 75 else api.status
        exit_code, api.status = run_batch("--no-wait").exit_code, "in_progress"
    assert exit_code == 1 and len(attempts) == 3


def test_batch_run_stops_on_filter_outage_and_confirms_always_flagged_prompt(
    run_batch, api, read_saved_run, small_dataset
):
    api.respond = lambda request: build_result_line(request, "content_filter")
    result = run_batch()
    assert result.exit_code == 1 and "content filter" in result.output
    flagged_id = list(small_dataset.get_calls("smoke"))[-1]
    api.respond = lambda r: build_result_line(r, "content_filter" if flagged_id in r["custom_id"] else "stop")
    assert run_batch().exit_code == 0
    assert [r.call for r in read_saved_run().replies.values() if r.finish_reason != "stop"] == [flagged_id]
    batch_count = len(api.batches)
    assert run_batch().exit_code == 0 and len(api.batches) == batch_count


def test_batch_run_repeats_preflight_call_if_server_ignored_its_limit(run_batch, api, read_saved_run):
    def create_response(request):
        line = build_result_line(request)
        if "max_tokens" not in request["body"]:
            line["response"]["body"]["usage"]["completion_tokens"] = 500
        return line

    api.respond = create_response
    assert run_batch("--max-tokens=100").exit_code == 0
    replies = read_saved_run().replies.values()
    assert {reply.completion_tokens for reply in replies} == {3} and len(api.billed_ids) == len(replies) + 1


def test_batch_run_continues_if_only_preflight_prompt_is_flagged(run_batch, api, read_saved_run):
    call_ids = []

    def create_response(request):
        call_ids.append(request["custom_id"].rsplit("-", 2)[0])
        return build_result_line(request, "content_filter" if call_ids[-1] == call_ids[0] else "stop")

    api.respond = create_response
    assert run_batch().exit_code == 0
    assert [reply.call for reply in read_saved_run().replies.values() if reply.refusal_confirmed] == call_ids[
        :1
    ]


@pytest.mark.parametrize("message", [{"content": "Answer:ĠA"}, {"content": "", "reasoning_content": "A"}])
def test_server_fault_withdraws_replies_of_earlier_rounds(run_batch, api, run_directory, message):
    def create_response(request):
        line = build_result_line(request)
        line["response"]["body"]["choices"][0]["message"] = message
        return line

    api.respond = create_response
    assert run_batch().exit_code == 1
    assert not (run_directory / "replies.jsonl").read_bytes()


def test_batch_run_lowers_token_limit_and_executes_overflowed_calls_again(
    run_batch, api, record_dataset, run_directory
):
    def create_response(request):
        body = request["body"]
        if "A8" in str(body["messages"]):
            return build_failure_line(request, 400, "The prompt is too long")
        if (body.get("max_tokens") or body["max_completion_tokens"]) > 16384:
            return build_failure_line(request, 400, "max_tokens is too large")
        return build_result_line(request)

    for handler, expected_reasons in (
        (create_response, {"stop", "context_overflow"}),
        (build_result_line, {"stop"}),
    ):
        api.respond = handler
        assert run_batch(f"--dataset={record_dataset.directory}").exit_code == 0
        saved_run = read_run(run_directory, record_dataset.directory)
        assert {reply.finish_reason for reply in saved_run.replies.values()} == expected_reasons
    assert not saved_run.missing and len(api.billed_ids) == len(saved_run.replies)
