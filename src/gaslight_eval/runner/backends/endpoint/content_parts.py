"""Splits a message's `content` into visible text, reasoning and refusal, whichever part types it uses."""

import json
import re
from typing import Any

from msgspec import Struct

from gaslight_eval.runner.model import CallFailed

_TEXT_PART_TYPES = ("text", "output_text")
_REASONING_PART_TYPE = re.compile(r"reason|think|thought", re.IGNORECASE)
_TEXT_FIELDS = (
    "text",
    "thinking",
    "reasoning",
    "thought",
    "content",
    "summary",
    "reasoningContent",
    "reasoningText",
)


class Content(Struct, frozen=True, gc=False):
    text: str
    reasoning: str
    """Includes the JSON of unknown parts, so that they are stored but never scored or replayed."""
    refusal: str


class UnknownContentError(CallFailed):
    """A reply has no text, and has a content part of an unknown type that may contain it."""


def split_content_parts(content: Any) -> Content:
    """`content` is a list of parts or a single part. A part is an object or a string."""
    texts, reasoning_texts, refusals, unknown_types = [], [], [], []
    for part in content if isinstance(content, list) else [content]:
        part_type = _get_part_type(part)
        if _REASONING_PART_TYPE.search(part_type):
            reasoning_texts.append(extract_text(part))
        elif part_type in _TEXT_PART_TYPES:
            texts.append(extract_text(part))
        elif part_type == "refusal":
            refusals.append(extract_text(part.get("refusal") or part))
        else:
            unknown_types.append(part_type)
            reasoning_texts.append(json.dumps(part))
    text, refusal = "".join(texts), "".join(refusals)
    if unknown_types and not (text.strip() or refusal):
        raise UnknownContentError(f"the reply has only content of the unknown type {unknown_types[0]!r:.40}")
    return Content(text, "".join(reasoning_texts), refusal)


def extract_text(value: Any) -> str:
    """The text in `value`, which providers nest in lists and objects. Omits encrypted data and signatures."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "".join(map(extract_text, value))
    if isinstance(value, dict):
        return next(filter(None, (extract_text(value.get(field)) for field in _TEXT_FIELDS)), "")
    return ""


def _get_part_type(part: Any) -> str:
    if not isinstance(part, dict):
        return "text" if isinstance(part, str) else type(part).__name__
    # Gemini flags a text part as reasoning, and Bedrock names a part only by its field.
    if part.get("thought") is True:
        return "thought"
    return str(part.get("type") or ("text" if "text" in part else next(iter(part), "text")))
