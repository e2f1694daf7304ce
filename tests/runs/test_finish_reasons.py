import pytest

from gaslight_eval.runs.finish_reasons import normalize_finish_reason


@pytest.mark.parametrize(
    ("expected", "raw_values"),
    [
        ("length", ["max_tokens", "MAX_TOKENS", "FinishReason.MAX_TOKENS", "Length", "max_output_tokens"]),
        ("length", ["model_context_window_exceeded"]),
        ("content_filter", ["refusal", "SAFETY", "content_filtered", "content_filter: PROHIBITED_CONTENT"]),
        ("error", ["error", "network_error", "Aborted"]),
        ("end_turn", ["end_turn", "END_TURN"]),
        (None, [None, ""]),
    ],
)
def test_normalize_finish_reason_maps_provider_values(expected, raw_values):
    assert {normalize_finish_reason(raw_value) for raw_value in raw_values} == {expected}
