"""Normalizes the token counts that providers report."""

from msgspec import Struct


class _PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None


class _CompletionDetails(Struct, gc=False):
    reasoning_tokens: int | None = None


class Usage(Struct, gc=False):
    """The `usage` object of a chat completion."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    completion_tokens_details: _CompletionDetails | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None

    @property
    def cached_tokens(self) -> int:
        openai_count = self.prompt_tokens_details.cached_tokens if self.prompt_tokens_details else None
        return max(
            openai_count or 0, (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        )

    @property
    def output_tokens(self) -> int | None:
        if self.completion_tokens is None:
            return None
        details = self.completion_tokens_details
        return count_output_tokens(
            prompt_tokens=self.prompt_tokens,
            completion_tokens=self.completion_tokens,
            reasoning_tokens=details.reasoning_tokens if details else None,
            cached_tokens=self.cached_tokens,
            total_tokens=self.total_tokens,
        )


def count_output_tokens(
    *,
    prompt_tokens: int | None,
    completion_tokens: int,
    reasoning_tokens: int | None,
    cached_tokens: int,
    total_tokens: int | None,
) -> int:
    """All generated tokens. OpenAI includes reasoning in `completion_tokens`, but xAI and Gemini don't."""
    remainder = total_tokens - prompt_tokens - completion_tokens if total_tokens and prompt_tokens else 0
    if reasoning_tokens:
        is_separate = reasoning_tokens > completion_tokens or reasoning_tokens in (
            remainder,
            remainder - cached_tokens,
        )
        return completion_tokens + reasoning_tokens if is_separate else completion_tokens
    # Gemini counts reasoning only in `total_tokens`, and some gateways do the same with cached tokens.
    if reasoning_tokens is None and remainder > 0 and remainder != cached_tokens:
        return completion_tokens + remainder
    return completion_tokens
