"""Converts messages to token ids and token ids to reply text, with the model's chat template."""

from typing import Any

from jinja2 import TemplateError

from gaslight_eval.benchmark.calls import ChatMessage
from gaslight_eval.benchmark.markers import find_open_marker, is_marker_token
from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runner.messages import fold_system_message
from gaslight_eval.runs.records import SYSTEM_FOLDED, Settings


class ChatTemplate:
    def __init__(self, tokenizer: Any, settings: Settings) -> None:
        self._tokenizer = tokenizer
        source = tokenizer.get_chat_template()
        self._variables = _build_template_variables(source, settings)
        self._skipped_token_ids = {
            token_id
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special and not is_marker_token(token.content)
        }
        self.is_system_folded = SYSTEM_FOLDED in settings.adaptations

    def render_prompt(self, messages: list[ChatMessage]) -> str:
        """Render `messages`, folding a system message into the first user message if it would be lost."""
        if messages[0]["role"] == "system":
            self.is_system_folded = self.is_system_folded or not self._preserves_system_message(messages)
            if self.is_system_folded:
                messages = list(fold_system_message(messages))
        try:
            return self._apply_template(messages)
        except TemplateError as error:
            raise GaslightError(f"the model's chat template rejected the messages: {error}") from None

    def encode_prompt(self, prompt: str) -> list[int]:
        return list(self._tokenizer.encode(prompt, add_special_tokens=False))

    def decode_reply(self, prompt: str, token_ids: list[int]) -> str:
        """Decode `token_ids` without special tokens, except for the markers that scoring needs."""
        text_token_ids = [token_id for token_id in token_ids if token_id not in self._skipped_token_ids]
        text: str = self._tokenizer.decode(text_token_ids, clean_up_tokenization_spaces=False)
        # If `prompt` starts the reasoning, truncated reasoning would otherwise be scored as the answer.
        return find_open_marker(prompt) + text

    def _preserves_system_message(self, messages: list[ChatMessage]) -> bool:
        """Some templates raise on a system message, and others drop it silently."""
        try:
            return messages[0]["content"].strip() in self._apply_template(messages)
        except TemplateError:
            return False

    def _apply_template(self, messages: list[ChatMessage]) -> str:
        return str(
            self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, **self._variables
            )
        )


def _build_template_variables(source: str, settings: Settings) -> dict[str, Any]:
    """Return the template variables in `settings`, named as in vLLM. Raise if `source` would ignore one."""
    extra = dict(settings.extra)
    variables = extra.pop("chat_template_kwargs", {})
    if extra:
        raise GaslightError(
            t"hf/ supports only chat_template_kwargs in {Parameter('extra')}, got {', '.join(extra)}"
        )
    if not isinstance(variables, dict):
        raise GaslightError(f"chat_template_kwargs must be a JSON object, got {variables!r}")
    if settings.reasoning_effort:
        variables = {**variables, "reasoning_effort": settings.reasoning_effort}
    for name in variables:
        if name not in source:
            raise GaslightError(f"the model's chat template has no variable {name!r}; remove that setting")
    return variables
