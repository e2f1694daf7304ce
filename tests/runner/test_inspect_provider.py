"""`inspect/PROVIDER/MODEL`, through each provider's real SDK and a loopback server."""

import contextlib
import json

import pytest
from aiohttp import web

from gaslight_eval import GaslightError, run
from gaslight_eval.benchmark.calls import build_chat_history
from gaslight_eval.errors import raise_error
from gaslight_eval.leaderboard.submissions.sanitization import sanitize_run_info
from gaslight_eval.leaderboard.submissions.secret_scan import scan_replies_for_secrets
from gaslight_eval.runs.records import Reply
from tests.factories.datasets import freeze_sample_release
from tests.fakes.native_apis import REASONING, AnthropicApi, GoogleApi, ResponsesApi

pytest.importorskip("inspect_ai")

API_KEY = "placeholder-key-123"
ALL_APIS = pytest.mark.parametrize("provider", [AnthropicApi, GoogleApi, ResponsesApi], indirect=True)


class Provider:
    """Serves `api`. `create_error` maps the count of requests so far to a response, or None for a reply."""

    def __init__(self, api, server):
        self.api, self.model = api, f"inspect/{api.model}"
        self.base_url = server.url.removesuffix("/v1") + api.base_path
        self.bodies, self.headers = [], []
        self.create_error = lambda request_count: None
        self.is_truncated = False
        server.route = self.handle_request

    async def handle_request(self, request):
        self.bodies.append(body := await request.json())
        self.headers.append(request.headers)
        if (error := self.create_error(len(self.bodies))) is not None:
            return error
        prompt_tokens = sum(len(text) // 3 + 4 for _, text in self.api.read_messages(body))
        return self.api.build_response(request, body, "Answer: A", prompt_tokens, self.is_truncated)


def build_error(status, message):
    error = {"type": "error", "error": {"type": "error", "code": status, "message": message}}
    return web.json_response(error, status=status)


@pytest.fixture
def provider(request, server, monkeypatch):
    monkeypatch.setenv(request.param.key_variable, API_KEY)
    return Provider(request.param(), server)


@pytest.fixture
def run_provider(provider, sample_release, run_directory):
    def run_smoke(**keywords):
        keywords = {"size": "smoke", "out": run_directory, "base_url": provider.base_url} | keywords
        return run(provider.model, quiet=True, **keywords)

    return run_smoke


@ALL_APIS
def test_run_sends_each_history_once_and_stores_reasoning_and_usage(provider, run_provider, run_directory):
    result = run_provider()
    texts = dict.fromkeys(result.calls, "Answer: A")
    histories = [build_chat_history(call, texts) for call in result.calls.values()]
    assert sorted(map(provider.api.read_messages, provider.bodies)) == sorted(
        [(message["role"], message["content"]) for message in history] for history in histories
    )
    assert {(r.text, r.reasoning, r.finish_reason, r.completion_tokens) for r in result.replies.values()} == {
        ("Answer: A", REASONING, "stop", 9)
    }
    # The temperature is recorded only if it was sent.
    assert (result.info.settings.temperature == 0) == ("temperature" in json.dumps(provider.bodies[0]))
    assert sanitize_run_info(result.info).model == provider.model
    assert API_KEY not in (run_directory / "run.json").read_text(encoding="utf-8")


@ALL_APIS
def test_run_redacts_rejected_key_and_resumes_without_repeating_call(
    provider, run_provider, cli, run_directory
):
    provider.create_error = lambda count: build_error(401, f"bad key {API_KEY}") if count == 2 else None
    with pytest.raises(
        GaslightError, match=f"rejected the API key; check .*{provider.api.key_variable}"
    ) as error:
        run_provider(concurrency=1)
    assert API_KEY not in str(error.value)
    assert cli("run", "--resume", str(run_directory), "--base-url", provider.base_url).exit_code == 0
    assert len(provider.bodies) == len(run_provider().calls) + 1


@pytest.mark.parametrize("provider", [AnthropicApi], indirect=True)
def test_run_records_key_variable_for_secret_scan_without_base_url(
    provider, run_provider, run_directory, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.base_url)
    monkeypatch.setenv("LAB_CREDENTIAL", "placeholder-credential-456")
    run_provider(base_url=None, api_key_env="LAB_CREDENTIAL")
    with pytest.raises(GaslightError, match="contains the value of LAB_CREDENTIAL"):
        scan_replies_for_secrets([Reply("c1", "placeholder-credential-456")], run_directory, raise_error)


@ALL_APIS
def test_run_retries_rate_limit_and_records_truncation(provider, run_provider):
    provider.create_error = lambda count: build_error(429, "slow down") if count == 1 else None
    provider.is_truncated = True
    result = run_provider()
    assert {reply.finish_reason for reply in result.replies.values()} == {"length"}
    assert len(provider.bodies) == len(result.calls) + 1


@ALL_APIS
def test_run_records_context_overflow(provider, run_provider):
    provider.create_error = lambda _: build_error(400, "prompt is too long: 9000 tokens > 8000 maximum")
    freeze_sample_release("v2.0", row_format=2)
    assert {reply.finish_reason for reply in run_provider().replies.values()} == {"context_overflow"}


@ALL_APIS
def test_run_does_not_send_key_to_redirect_target(provider, run_provider, second_server):
    target = Provider(provider.api, second_server)
    provider.create_error = lambda _: web.Response(status=307, headers={"Location": target.base_url + "/"})
    with contextlib.suppress(GaslightError):
        run_provider()
    assert API_KEY in str(provider.headers)
    assert API_KEY not in str(target.headers)


@pytest.mark.parametrize("provider", [AnthropicApi], indirect=True)
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"seed": 1}, "takes no seed"),
        ({"temperature": 0.7}, "takes no temperature"),
        ({"extra": {"system_message": "Be firm."}}, "adds a system prompt"),
        ({"extra": {"thinking": {}}}, "fields of Inspect's GenerateConfig"),
        ({"reasoning_effort": "lots"}, "Inspect rejects these settings"),
        ({"base_url": "http://gateway.invalid"}, "plain HTTP"),
    ],
)
def test_run_rejects_setting_that_provider_would_not_apply(run_provider, keywords, message):
    with pytest.raises(GaslightError, match=message):
        run_provider(**keywords)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("inspect/claude", "PROVIDER/MODEL"),
        ("inspect/acme/m", "acme"),
        ("inspect/anthropic/m", "ANTHROPIC_API_KEY"),
    ],
)
def test_run_names_cause_when_provider_cannot_open(
    model, message, sample_release, run_directory, monkeypatch
):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(GaslightError, match=message):
        run(model, size="smoke", out=run_directory)


def test_endpoint_error_points_to_responses_api(server, sample_release, run_directory):
    message = "This model is only supported in v1/responses and not in v1/chat/completions."
    server.create_response = lambda _: server.build_error(404, message)
    with pytest.raises(GaslightError, match="inspect/openai/big-pro"):
        run("big-pro", size="smoke", out=run_directory)
