import json

import pytest

from gaslight_eval.leaderboard.submissions.secret_scan import scan_for_secrets
from tests.factories.submissions import edit_json

EXTRA_OPTION = '--extra={"top_p": 0.9, "gateway": {"pass": "private-1"}}'


@pytest.mark.parametrize("has_plain_value", [False, True])
def test_run_compares_private_request_field_without_storing_it(run_cli, tmp_path, has_plain_value):
    assert run_cli(EXTRA_OPTION).exit_code == 0
    (info_path,) = tmp_path.rglob("run.json")
    assert "private-1" not in info_path.read_text()
    if has_plain_value:
        settings = json.loads(info_path.read_bytes())["settings"]
        edit_json(info_path, settings=settings | {"extra": json.loads(EXTRA_OPTION.partition("=")[2])})
    result = run_cli(EXTRA_OPTION.replace("private-1", "private-2"))
    assert result.exit_code == 1 and "extra" in result.stderr and "private-" not in result.output
    assert run_cli(EXTRA_OPTION).exit_code == 0


def test_scan_for_secrets_detects_value_of_variable_named_by_api_key_env(run_cli, run_directory, monkeypatch):
    monkeypatch.setenv("GATEWAY_LOGIN", "0123456789abcdef")
    assert run_cli("--api-key-env=GATEWAY_LOGIN").exit_code == 0
    details_path, errors = run_directory / "submission.json", []
    details_path.write_text('{"notes": "Log in with 0123456789abcdef"}')
    scan_for_secrets(details_path, errors.append)
    [error] = errors
    assert "the value of GATEWAY_LOGIN" in str(error) and "0123456789abcdef" not in str(error)
