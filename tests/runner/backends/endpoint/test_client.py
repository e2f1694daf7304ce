import gzip
import socket
import subprocess
import sys

import openai
import pytest
from aiohttp import web

from gaslight_eval.runner.backends.endpoint import client

HEADER_ENVIRONMENT = {
    "OPENAI_ORG_ID": "org-1",
    "OPENAI_PROJECT_ID": "proj-1",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: a: b\nnonsense\n api-key :secret",
}


@pytest.mark.parametrize("environment", [{}, HEADER_ENVIRONMENT], ids=["plain", "added headers"])
def test_request_matches_openai_sdk_request(run_cli, server, monkeypatch, environment):
    for name, value in {"OPENAI_API_KEY": "sk-0123456789", **environment}.items():
        monkeypatch.setenv(name, value)
    run_cli(f"--base-url={server.url}/?api-version=1", "--concurrency=1")
    with openai.OpenAI(base_url=server.url, default_query={"api-version": "1"}) as sdk:
        sdk.chat.completions.create(**server.requests[0])

    def describe_request(request):
        client_specific_headers = (
            "x-stainless",
            "user-agent",
            "accept-encoding",
            "connection",
            "content-length",
        )
        headers = [(name.lower(), value) for name, value in request.headers.items()]
        return (
            request.method,
            request.path_qs,
            sorted(h for h in headers if not h[0].startswith(client_specific_headers)),
        )

    assert describe_request(server.raw_requests[0]) == describe_request(server.raw_requests[-1])
    assert server.requests[0] == server.requests[-1]


def test_run_imports_no_heavy_library(run_args):
    code = (
        "import sys; from gaslight_eval.cli import main; main(standalone_mode=False);"
        "print({'openai', 'numpy', 'pandas', 'pyarrow', 'rich'} & sys.modules.keys())"
    )
    process = subprocess.run([sys.executable, "-c", code, *run_args], capture_output=True, encoding="utf-8")
    assert process.stdout.endswith("set()\n"), process.stderr


def test_loopback_request_bypasses_proxy(run_cli, server, proxy, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    assert run_cli().exit_code == 0 and not proxy.raw_requests
    assert server.raw_requests[0].headers["Authorization"] == "Bearer sk-0123456789"


@pytest.mark.parametrize("is_cross_origin", [True, False])
def test_credentials_follow_only_same_origin_redirect(
    run_cli, server, second_server, monkeypatch, is_cross_origin
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-header")
    target = second_server if is_cross_origin else server
    redirect_headers = {"Location": f"{target.url}/moved"}
    server.create_response = lambda body: (
        None
        if server.raw_requests[-1].path.endswith("moved")
        else web.Response(status=307, headers=redirect_headers)
    )
    assert run_cli().exit_code == 0
    secret_count = sum("secret" in value for value in target.raw_requests[-1].headers.values())
    assert secret_count == (0 if is_cross_origin else 2)


def test_api_key_env_selects_key_and_is_named_in_error(run_cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-default-key")
    monkeypatch.setenv("OTHER_KEY", "other-secret")
    server.create_response = lambda body: server.build_error(401, "Bad key other-secret")
    output = run_cli("--api-key-env=OTHER_KEY").output
    assert server.raw_requests[0].headers["Authorization"] == "Bearer other-secret"
    assert "check OTHER_KEY" in output and "other-secret" not in output


def test_connections_enable_tcp_keepalive(run_cli, monkeypatch):
    create_socket, observed_options = client._create_socket, set()
    idle_option = getattr(socket, "TCP_KEEPIDLE", None) or socket.TCP_KEEPALIVE

    def record_options(address_info):
        tcp_socket = create_socket(address_info)
        is_enabled = bool(tcp_socket.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        observed_options.add((is_enabled, tcp_socket.getsockopt(socket.IPPROTO_TCP, idle_option)))
        return tcp_socket

    monkeypatch.setattr(client, "_create_socket", record_options)
    assert run_cli().exit_code == 0 and observed_options == {(True, 30)}


@pytest.mark.parametrize("status", [200, 500])
def test_oversized_response_is_rejected_while_reading(run_cli, server, status):
    megabytes_by_request = []

    async def stream_large_body(request):
        index = len(megabytes_by_request)
        megabytes_by_request.append(0)
        await (response := web.StreamResponse(status=status)).prepare(request)
        for _ in range(600):
            await response.write(b" " * 1_000_000)
            megabytes_by_request[index] += 1
        return response

    server.route = stream_large_body
    assert "exceeds the limit of 16,000,000 bytes" in run_cli("--concurrency=1").output
    assert len(megabytes_by_request) == 2 and max(megabytes_by_request) < 60


def test_response_limit_applies_after_decompression(run_cli, server):
    compressed_body = gzip.compress(b" " * 17_000_000, compresslevel=1)
    server.create_response = lambda body: web.Response(
        body=compressed_body, headers={"Content-Encoding": "gzip"}
    )
    assert "exceeds the limit of 16,000,000 bytes" in run_cli("--concurrency=1").output
