"""Redacts credentials from stored settings and error messages."""

import re
from collections.abc import Iterable
from typing import Any

from gaslight_eval.runs.request_fields import REDACTED

_SECRET_FIELD = re.compile(
    r"(api|access|secret)[_-]?key|(^|[_-])(secret|password|authorization|credentials?)$"
    r"|^token$|(^|[_-])(api|access|auth|bearer|session|security|refresh|ad|hf)[_-]?token$",
    re.IGNORECASE,
)
# Shorter values are placeholders ("x", "EMPTY"); redacting those would corrupt ordinary words.
_MIN_SECRET_LENGTH = 6


def mask_secret_fields(fields: Any) -> Any:
    """`fields` with `REDACTED` as the value of each field that is named like a credential."""
    if isinstance(fields, dict):
        return {
            name: REDACTED if _SECRET_FIELD.search(name) else mask_secret_fields(value)
            for name, value in fields.items()
        }
    return [mask_secret_fields(item) for item in fields] if isinstance(fields, list) else fields


def find_secret_values(fields: Any, is_secret: bool = False) -> list[str]:
    """The strings in `fields` that `mask_secret_fields` replaces."""
    if isinstance(fields, dict):
        return [
            secret
            for name, value in fields.items()
            for secret in find_secret_values(value, is_secret or bool(_SECRET_FIELD.search(name)))
        ]
    if isinstance(fields, list):
        return [secret for item in fields for secret in find_secret_values(item, is_secret)]
    return [fields] if is_secret and isinstance(fields, str) else []


def redact_secrets(text: str, secrets: Iterable[str]) -> str:
    # A server may quote the key without the scheme before it, such as "Bearer".
    variants = {variant for secret in secrets for variant in (secret, secret.rpartition(" ")[2])}
    for secret in sorted(variants, key=len, reverse=True):
        if len(secret) >= _MIN_SECRET_LENGTH:
            text = text.replace(secret, REDACTED)
    return text
