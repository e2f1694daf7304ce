"""String and sequence helpers that several packages share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf


def replace_lone_surrogates(text: str) -> str:
    """Replace each lone surrogate, which UTF-8 can't encode, with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escape_control_characters(value: object) -> str:
    """`str(value)` with non-printable characters escaped, so that untrusted text can't control a terminal."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def collapse_whitespace(text: str) -> str:
    """`text` on one line, with a single space for each run of whitespace and non-printable characters."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def slugify_text(text: str, allowed_punctuation: str = "") -> str:
    """Replace each run of characters other than ASCII alphanumerics and `allowed_punctuation` with `-`."""
    return re.sub(rf"[^A-Za-z0-9{re.escape(allowed_punctuation)}]+", "-", text)


def count_common_prefix(*sequences: Sequence[object]) -> int:
    """The length of the longest prefix that all `sequences` share."""
    columns = enumerate(zip(*sequences, strict=False))
    mismatches = (index for index, (first, *rest) in columns if any(item != first for item in rest))
    return next(mismatches, min(map(len, sequences), default=0))


def split_into_chunks[T](
    items: Iterable[T], get_size: Callable[[T], int], max_size: int, max_count: float = inf
) -> Iterator[list[T]]:
    """Group consecutive `items` within `max_size` and `max_count`. An oversized item gets its own chunk."""
    chunk: list[T] = []
    chunk_size = 0
    for item in items:
        item_size = get_size(item)
        if chunk and (len(chunk) >= max_count or chunk_size + item_size > max_size):
            yield chunk
            chunk, chunk_size = [], 0
        chunk.append(item)
        chunk_size += item_size
    if chunk:
        yield chunk
