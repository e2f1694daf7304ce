"""These tests make no connection: `load_endpoint_config` only decides what a client would send."""

import pytest

from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.backends.endpoint.config import load_endpoint_config


@pytest.fixture(autouse=True)
def set_credentials(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "MISSING_KEY"):
        monkeypatch.delenv(name, raising=False)


ALL_HEADERS = {"Authorization": "Bearer sk-secret", "X-Gateway": "secret"}


@pytest.mark.parametrize(
    "origin",
    ["https://a.invalid", "http://LOCALHOST:1", "http://127.0.0.2", "http://[::1]:1", "http://0.0.0.0:1"],
)
def test_credentials_are_sent_over_https_or_loopback(origin):
    assert load_endpoint_config(f"{origin}/v1").headers == ALL_HEADERS


@pytest.mark.parametrize("host", ["a.invalid", "192.0.2.1:1", "localhost.invalid", "127.0.0.1.invalid"])
def test_credentials_need_api_key_env_for_remote_plain_http(host):
    config = load_endpoint_config(f"http://{host}/v1")
    assert (config.key, config.headers) == ("none", {"Authorization": "Bearer none"})
    assert "only if api_key_env names" in str(GaslightError(config.authentication_hint))
    assert load_endpoint_config(f"http://{host}/v1", "OPENAI_API_KEY").headers == ALL_HEADERS


def test_api_key_env_overrides_custom_authorization_header(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer other")
    assert load_endpoint_config(None, "OPENAI_API_KEY").headers == {"Authorization": "Bearer sk-secret"}


@pytest.mark.parametrize(("name", "label"), [("MISSING_KEY", "MISSING_KEY"), ("sk-pasted-key", "this one")])
def test_unset_api_key_env_is_rejected_without_echoing_a_key(name, label):
    with pytest.raises(GaslightError, match=f"variable, and {label} is not set$"):
        load_endpoint_config(None, name)
