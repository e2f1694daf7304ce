from base64 import b64encode

import pytest

API_KEY = "sk-very-secret-0123456789"


def test_run_warns_when_default_size_extends_stored_run(cli, run_args, run_cli):
    default_size_args, warning = (
        [arg for arg in run_args if "--size" not in arg],
        "To only complete it, pass --size smoke.",
    )
    assert "Extending" not in cli(*default_size_args, "--dry-run").output
    run_cli()
    assert "Extending" not in run_cli("--size=lite", "--dry-run").output
    assert (
        warning
        in cli("batch", "write", *(arg for arg in default_size_args[1:] if "--base-url" not in arg)).stderr
    )
    assert cli(*default_size_args, "--dry-run").output.splitlines()[0].endswith(warning)
    assert cli(*default_size_args).output.splitlines()[0].endswith(warning)
    assert "Extending" not in cli(*default_size_args).output


def test_complete_run_does_not_open_model(run_cli, monkeypatch):
    run_cli()
    monkeypatch.delattr("gaslight_eval.runner.api.open_model")
    assert "(0 executed now)" in run_cli().output


def test_dry_run_counts_missing_calls_and_writes_nothing(run_cli, server, small_dataset, run_directory):
    smoke_count, lite_count = len(small_dataset.get_calls("smoke")), len(small_dataset.get_calls("lite"))
    assert f"{smoke_count} calls to execute." in run_cli("--dry-run").output
    assert not run_directory.exists() and not server.requests
    run_cli()
    assert (
        f"{lite_count - smoke_count} calls to execute; {smoke_count} are already"
        in run_cli("--dry-run", "--size=lite").output
    )


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize(
    "credential_source", ["environment", "header", "password", "query", "path", "extra", "nested", "token"]
)
def test_credential_reaches_server_but_no_file_or_output(
    run_cli, server, run_directory, monkeypatch, credential_source, status
):
    options = {
        "password": "--base-url=" + server.url.replace("//", f"//me:{API_KEY}@"),
        "query": f"--base-url={server.url}?key={API_KEY}",
        "path": f"--base-url={server.url}/{API_KEY}",
        "extra": f'--extra={{"api_key": "{API_KEY}"}}',
        "nested": f'--extra={{"credentials": {{"mine": ["Bearer {API_KEY}"]}}}}',
        "token": f'--extra={{"aws_session_token": "{API_KEY}"}}',
    }
    if credential_source == "header":
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"authorization: Token {API_KEY}")
    if credential_source == "environment":
        monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    if status != 200:
        server.create_response = lambda body: server.build_error(status, "x" * 380 + f" {API_KEY} is wrong")
    result = run_cli(options.get(credential_source, "--size=smoke"))
    assert (result.exit_code == 0) == (status == 200)
    request = server.raw_requests[0]
    expected_credential = (
        b64encode(f"me:{API_KEY}".encode()).decode() if credential_source == "password" else API_KEY
    )
    assert expected_credential in f"{request.headers['Authorization']} {request.path_qs} {server.requests[0]}"
    assert API_KEY[:8] not in result.output + "".join(
        p.read_text(encoding="utf-8") for p in run_directory.iterdir()
    )


def test_run_reads_base_url_from_environment(cli, run_args, server):
    assert cli(*(arg for arg in run_args if "--base-url" not in arg)).exit_code == 0 and server.requests


@pytest.mark.parametrize(
    ("option", "expected_message"),
    [
        ("--base-url=127.0.0.1/v1", "--base-url must be an HTTP(S) URL"),
        ("--temperature=nan", "--temperature must be finite and >= 0"),
        ("--timeout=nan", "not a finite number"),
        ("--timeout=inf", "not a finite number"),
        ("--model=m\udcff", "not UTF-8"),
        ("--extra=[1]", "JSON object"),
        ('--extra={"temperature": 1}', "can't set temperature"),
        ("--model=reference/sage", "choose from oracle"),
        ("--model=hf/x", "drop --base-url"),
    ],
)
def test_run_rejects_invalid_option(run_cli, server, option, expected_message):
    result = run_cli(option)
    assert result.exit_code and expected_message in result.output and not server.requests
