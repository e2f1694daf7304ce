"""Classifies the fields of `Settings.extra` by the allowlist in `evaluate/request_fields.toml`."""

import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from hashlib import sha256
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.runs.records import Settings
from gaslight_eval.storage.toml_io import read_toml

REDACTED = "[hidden]"

type _ValueType = Literal["number", "boolean", "level", "identifier", "text"]
type _FieldPath = tuple[str, ...]

_IDENTIFIER = re.compile(r"\w[\w ./-]{0,39}")
_PLACEHOLDER = re.compile(r"\[hidden(:[0-9a-f]{8})?\]")


class _PrivateFields(Struct, frozen=True, forbid_unknown_fields=True):
    patterns: tuple[str, ...]


class _Allowlist(Struct, frozen=True, forbid_unknown_fields=True):
    levels: frozenset[str]
    rankable: dict[_ValueType, frozenset[str]]
    unrankable: dict[_ValueType, frozenset[str]]
    private: _PrivateFields


@cache
def _load_allowlist() -> _Allowlist:
    return read_toml(CONTENT_ROOT / "evaluate" / "request_fields.toml", _Allowlist)


def is_known_level(value: str) -> bool:
    """Whether `value` is a reasoning level or a token budget, as opposed to free text."""
    return value.isdecimal() or value.lower() in _load_allowlist().levels


def _has_type(value: object, value_type: _ValueType) -> bool:
    if isinstance(value, list):
        return all(not isinstance(item, list) and _has_type(item, value_type) for item in value)
    if not isinstance(value, str):
        return value is None or isinstance(value, int | float)
    if value_type == "level":
        return is_known_level(value)
    return value_type == "text" or (value_type == "identifier" and bool(_IDENTIFIER.fullmatch(value)))


def _is_listed(path: _FieldPath, value: object, names_by_type: Mapping[_ValueType, frozenset[str]]) -> bool:
    name = ".".join(path)
    return any(name in names and _has_type(value, value_type) for value_type, names in names_by_type.items())


def _has_listed_children(path: _FieldPath, value: object) -> bool:
    allowlist, prefix = _load_allowlist(), f"{'.'.join(path)}."
    groups = (*allowlist.rankable.values(), *allowlist.unrankable.values())
    return isinstance(value, dict) and any(name.startswith(prefix) for names in groups for name in names)


def iter_unrankable_fields(fields: Mapping[str, Any], parent: _FieldPath = ()) -> Iterator[str]:
    """The dotted names of the `fields` that are not known to leave the prompt unchanged."""
    for name, value in fields.items():
        allowlist, path = _load_allowlist(), (*parent, name)
        if _has_listed_children(path, value):
            yield from iter_unrankable_fields(value, path)
        elif not _is_listed(path, value, allowlist.rankable) and (
            parent or not any(fnmatchcase(name.lower(), pattern) for pattern in allowlist.private.patterns)
        ):
            yield ".".join(path)


def _map_private_values(
    fields: Mapping[str, Any], transform: Callable[[Any], Any], parent: _FieldPath = ()
) -> dict[str, Any]:
    result = {}
    for name, value in fields.items():
        allowlist, path = _load_allowlist(), (*parent, name)
        if _has_listed_children(path, value):
            result[name] = _map_private_values(value, transform, path)
        elif _is_listed(path, value, allowlist.rankable) or _is_listed(path, value, allowlist.unrankable):
            result[name] = value
        else:
            result[name] = transform(value)
    return result


def redact_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """`fields` for publication: each value that is not known to be harmless is `REDACTED`."""
    return _map_private_values(fields, lambda value: REDACTED)


def redact_settings(settings: Settings) -> Settings:
    return replace(settings, extra=redact_fields(settings.extra))


def hash_private_strings(fields: Mapping[str, Any]) -> dict[str, Any]:
    """`fields` for a run directory: each string that is not known to be harmless is replaced by its hash.

    A resumed run can still compare its settings. Idempotent, so it also applies to stored plain values.
    """
    return _map_private_values(fields, _hash_strings)


def _hash_strings(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _hash_strings(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_hash_strings, value))
    if isinstance(value, str) and not _PLACEHOLDER.fullmatch(value):
        return f"[hidden:{sha256(value.encode(errors='replace')).hexdigest()[:8]}]"
    return value
