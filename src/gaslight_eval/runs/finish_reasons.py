"""Normalizes providers' `finish_reason` values."""

from enum import StrEnum


class FinishReason(StrEnum):
    """The values that affect running or scoring. A reply may carry any other, such as `end_turn`."""

    STOP = "stop"
    LENGTH = "length"
    """The reply was truncated at `max_tokens`."""
    CONTENT_FILTER = "content_filter"
    """The model or its provider refused."""
    CONTEXT_OVERFLOW = "context_overflow"
    """The prompt exceeds the model's context length, so there is no reply text."""
    ERROR = "error"
    """The call failed. Never valid in a replies file."""


STANDARD_FINISH_REASONS = frozenset({None, *FinishReason} - {FinishReason.ERROR})
"""The values that need no normalization."""

_PROVIDER_VALUES = {
    FinishReason.LENGTH: [
        "max_tokens",  # Anthropic, Bedrock, Gemini
        "model_context_window_exceeded",  # Anthropic, Bedrock
        "max_output_tokens",  # Responses API
        "reasoning_deadline_exceeded",  # Responses API
        "incomplete",  # Responses API
        "model_length",  # Mistral, Inspect
    ],
    FinishReason.CONTENT_FILTER: [
        "refusal",  # Anthropic
        "content_filtered",  # Bedrock
        "guardrail_intervened",  # Bedrock
        "safety",  # Gemini
        "recitation",  # Gemini
        "blocklist",  # Gemini
        "prohibited_content",  # Gemini
        "spii",  # Gemini
        "sensitive",  # Z.ai
    ],
    FinishReason.ERROR: [
        "abort",
        "aborted",
        "cancelled",
        "failed",
        "timeout",
        "insufficient_system_resource",
    ],
}
_ALIASES = {alias: reason.value for reason, aliases in _PROVIDER_VALUES.items() for alias in aliases}


def normalize_finish_reason(raw_value: str | None) -> str | None:
    """The `FinishReason` value that a provider's `raw_value` stands for, else `raw_value` in lowercase."""
    if raw_value is None or raw_value in STANDARD_FINISH_REASONS:
        return raw_value
    # Handles "content_filter: PROHIBITED_CONTENT" and an enum's "FinishReason.MAX_TOKENS".
    name = raw_value.partition(":")[0].strip().lower().removeprefix("finishreason.")
    return FinishReason.ERROR.value if "error" in name else _ALIASES.get(name, name or None)
