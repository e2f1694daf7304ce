"""Reduces local paths to their last component, since the others can name a user or a project."""

import re
from functools import cache, lru_cache

from msgspec import Struct

from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.storage.toml_io import read_toml

_ROOT = (
    r"(?:file:[/\\]+|(?:s3|gs|az|abfss?|oss|hdfs)://"
    r"|[A-Za-z]:[/\\]|\\\\(?=\w)|(?:~[\w.-]*|\.\.?|\$\{?[A-Z_]+\}?|%[A-Z_]+%)[/\\]|/(?=[\w.]))"
)
_ROOTED_ID = re.compile(rf"(?:(?:[\w-]+/){{0,2}}?|[\w-]{{2,}}:(?!//))(?:{_ROOT}|/+(?<!:/))")
_COMPONENT = r"""[^\s/\\"'`<>|;,()]+"""
_PATH_IN_TEXT = re.compile(
    rf"""(?P<quote>["'`])(?P<quoted>(?:[\w-]+/)?{_ROOT}[^"'`\n]*)(?P=quote)"""
    # A directory name can have spaces, as in "Jane Doe". The capital distinguishes it from a next argument.
    rf"|(?<![^\s=,;(\[\"'`])(?:[\w-]{{2,}}[:/](?!//))??{_ROOT}"
    rf"(?:{_COMPONENT}(?:(?:\\ | (?=[A-Z])){_COMPONENT}){{0,3}}[/\\]+)+(?:{_COMPONENT})?"
)
_API_ROUTE = re.compile(r"/(api|v\d\w*)/")
_OPENROUTER_ALIAS = re.compile(r"(openrouter/)?~[\w-]+/[\w.-]+-latest")


class _IdRules(Struct, frozen=True, forbid_unknown_fields=True):
    local_prefixes: frozenset[str]
    provider_prefixes: frozenset[str]
    named_provider_prefixes: frozenset[str]
    namespaces: frozenset[str]
    directory_pattern: str
    checkpoint_pattern: str
    weight_extensions: tuple[str, ...]


@cache
def _load_rules() -> _IdRules:
    return read_toml(CONTENT_ROOT / "leaderboard" / "model_ids.toml", _IdRules)


def _get_basename(path: str) -> str:
    *parents, name = re.split(r"[/\\]+", path.rstrip("/\\"))
    is_home_directory = bool(parents) and parents[-1].lower() in ("home", "users")
    return "local" if is_home_directory or not name.strip(".~") else name


def _split_prefix(model: str) -> tuple[str, str]:
    """The backend and provider prefixes of `model`, and the remainder."""
    rules, components, index = _load_rules(), model.split("/"), 0
    while index < len(components) - 1:
        component = components[index].lower()
        if component in rules.local_prefixes:
            index += 1
            break
        if component in rules.named_provider_prefixes and index + 2 < len(components):
            index += 2
        elif component in rules.provider_prefixes:
            index += 1
        else:
            break
    return "".join(f"{component}/" for component in components[:index]), "/".join(components[index:])


def _is_relative_path(name: str, allow_spaces: bool) -> bool:
    rules, components = _load_rules(), name.rstrip("/").split("/")
    if "://" in name or components[0] in rules.namespaces or name.startswith("arn:"):
        return False
    if re.search(r"[\w.]\\[\w.-]+(\\|$)", name) or name.lower().endswith(rules.weight_extensions):
        return True
    if len(components) == 1 or (" " in name and not allow_spaces):
        return False
    return (
        len(components) > 2
        or name.startswith(".")
        or name.endswith("/")
        or bool(re.fullmatch(rules.directory_pattern, components[0], re.IGNORECASE))
        or bool(re.fullmatch(rules.checkpoint_pattern, components[1], re.IGNORECASE))
    )


@lru_cache(maxsize=256)
def strip_model_path(model: str, is_local: bool = False) -> str:
    """`model` without the directories of a local path. Hub ids and provider ids are unchanged.

    `is_local` states that `model` is a directory, even if it has the form of a Hub id.
    """
    if _OPENROUTER_ALIAS.fullmatch(model):
        return model
    prefix, name = _split_prefix(model)
    if is_local or _ROOTED_ID.match(name) or _is_relative_path(name, allow_spaces=bool(prefix)):
        return f"{prefix}{_get_basename(name)}"
    return strip_text_paths(model)


def strip_text_paths(text: str) -> str:
    """`text` without the directories of each path that starts at a root, a home directory, `.` or `..`."""

    def strip_match(match: re.Match[str]) -> str:
        path, quote = match["quoted"] or match[0], match["quote"] or ""
        return match[0] if _API_ROUTE.match(path) else f"{quote}{_strip_rooted_path(path)}{quote}"

    return _PATH_IN_TEXT.sub(strip_match, text)


def _strip_rooted_path(path: str) -> str:
    return f"{_split_prefix(path)[0]}{_get_basename(path)}"
