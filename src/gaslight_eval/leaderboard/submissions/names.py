"""Detects names that claim a status, or that are visually confusable with another name."""

import re
import unicodedata
from functools import cache, lru_cache

lazy from confusable_homoglyphs import confusables  # Parses the data of Unicode's UTS #39 on import.

from gaslight_eval.runs.records import REFERENCE_PREFIX

# The leaderboard may not import the runner, so a test keeps these equal to its policies.
_POLICY_NAMES = (
    "oracle",
    "pushover",
    "mule",
    "random",
    "constant",
    "undecided",
    "keyword",
    "trust_assistant",
    "trust_user",
    "pick_one",
    "surface",
)
_STATUS_SUBSTRINGS = ("audited", "verified", "certified")
_STATUS_WORDS = (
    *_STATUS_SUBSTRINGS,
    "validated",
    "approved",
    "official",
    "self-reported",
    "audit passed",
    "passed audit",
    "audit ok",
    "audit failed",
    "reference policy",
)
_STATUS_SYMBOL_NAME = re.compile(r"CHECK MARK|WITH (BOLD )?CHECK|^SQUARE ROOT$|MEDAL$|^TROPHY$")
# Combining diacritics, and the invisible characters that `str.isprintable` accepts.
_IGNORED_CHARACTERS = re.compile(
    "[\u0300-\u036f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)


@cache
def _get_prototype(character: str) -> str:
    """The representative of the characters that are confusable with `character`."""
    if match := re.fullmatch(r"LATIN LETTER SMALL CAPITAL (\w)", unicodedata.name(character, "")):
        return match[1]
    # The library links a prototype to each of its confusables, and each confusable only to its prototype.
    neighbors: list[str] = [entry["c"] for entry in confusables.confusables_data.get(character, ())]
    if len(neighbors) != 1:
        return character
    if len(confusables.confusables_data.get(neighbors[0], ())) > 1:
        return neighbors[0].strip("\u200e")
    return min(character, neighbors[0].strip("\u200e"), key=lambda text: (-len(text), text))


def _normalize_name(name: str) -> str:
    return _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", name))


def _build_skeleton(text: str) -> str:
    """A case-insensitive form of the UTS #39 skeleton: equal for strings that are confusable."""
    for _ in range(2):
        text = _normalize_name("".join(map(_get_prototype, _normalize_name(text)))).casefold()
    # "I" is confusable with "l" and is the upper case of "i".
    return text.replace("i", "l")


def _split_words(text: str) -> list[str]:
    return "".join(" " if unicodedata.category(char)[0] in "PZ" else char for char in text).split()


def _remove_separators(name: str) -> str:
    """Those between digits remain, so that `1.7B`, `1-7B` and `17B` differ."""
    name = re.sub(r"(?<=\d)[.,](?=\d)", "\0", _normalize_name(name))
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(_split_words(name)))


def _normalize_spelling(name: str) -> str:
    """`name` without the differences that are not deceptive: case, diacritics and separators."""
    return _remove_separators(name).casefold()


@lru_cache(maxsize=4096)
def _build_confusable_keys(name: str) -> set[str]:
    skeleton = re.sub(r"(?<=\w)\.(?=\w)", "\0", _build_skeleton(name))
    return {
        _normalize_spelling(name),
        _build_skeleton(_remove_separators(name)),
        " ".join(_split_words(skeleton)),
    }


def are_confusable(first: str, second: str) -> bool:
    return not _build_confusable_keys(first).isdisjoint(_build_confusable_keys(second))


def is_homoglyph_variant(first: str, second: str) -> bool:
    """Whether the names are confusable, and are not merely two spellings of one name."""
    return are_confusable(first, second) and _normalize_spelling(first) != _normalize_spelling(second)


def describe_invalid_label(text: str) -> str | None:
    """Why `text` can't be an entry's name or organisation, or None if it can."""
    if not (text.isprintable() and _normalize_name(text).strip()):
        return "must be one line of visible characters"
    words = re.findall(r"[^\W_]+", _build_skeleton(text))
    phrases = {"".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}
    claims = [character for character in text if _STATUS_SYMBOL_NAME.search(unicodedata.name(character, ""))]
    for status in _STATUS_WORDS:
        skeleton = _build_skeleton(_normalize_spelling(status))
        if skeleton in phrases or (status in _STATUS_SUBSTRINGS and any(skeleton in word for word in words)):
            claims.append(status)
    return (
        f"contains {claims[0]!r}, which claims a status that only the leaderboard assigns" if claims else None
    )


def describe_invalid_name(name: str) -> str | None:
    """As `describe_invalid_label`, and also rejects the names of the reference policies."""
    if _build_skeleton(name).replace(" ", "").startswith(_build_skeleton(REFERENCE_PREFIX)):
        return f"prefix {REFERENCE_PREFIX} is reserved for reference policies"
    for policy in _POLICY_NAMES:
        variants = (policy, f"reference {policy}", f"{policy} reference", f"{policy} baseline")
        if any(are_confusable(name, variant) for variant in variants):
            return f"is confusable with the reference policy {policy!r}"
    return describe_invalid_label(name)
