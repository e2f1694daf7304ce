from gaslight_eval.runner.backends.factory import build_settings


def test_build_settings_uses_lower_max_tokens_for_local_models():
    assert [build_settings(name).max_tokens for name in ("m", "hf/m")] == [8192, 512]
