"""Identifies a run by its decoded replies: a hash for equality, and a sketch that survives small edits."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from typing import Annotated
from zlib import crc32

import msgspec
import numpy as np
from msgspec import Meta, Struct

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.schema import SIZES
from gaslight_eval.evaluate.extraction.answers import get_answer_format
from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.records import Reply, Run, split_reply

MIN_TEXT_SIMILARITY = 0.99
MIN_ERROR_COUNT = 30
"""With fewer incorrect answers, two different models can have the same ones by chance."""

_SCORED_FINISH_REASONS = (FinishReason.LENGTH, FinishReason.CONTENT_FILTER)
_ASCII_NON_ALPHANUMERICS = bytes(code for code in range(128) if not chr(code).isalnum())
_HexBytes = Annotated[str, Meta(pattern=r"^(?:[0-9a-f]{2})*+\Z")]


class Sketch(Struct, frozen=True):
    """One byte per call, in hexadecimal and in the order of `list_ordered_calls`. Stored in audit records."""

    answers: _HexBytes = ""
    """0 for a correct or unscored reply, else a hash of the extracted answer."""
    texts: _HexBytes = ""
    """A hash of the letters and digits of the visible text, for the calls of `lite`."""


class Identity(Struct, frozen=True):
    content_sha256: str
    """Independent of compression, parts, line order, JSON spelling, token counts and outer whitespace."""
    sketch: Sketch


class Similarity(Struct, frozen=True):
    """Compares two sketches on the calls that both cover."""

    texts: float
    """The fraction of calls with the same text."""
    answers: float
    """The fraction of calls with the same answer."""
    error_count: int
    """The number of calls that either run answers incorrectly."""
    errors: float
    """The fraction of those calls with the same answer. Correct answers don't distinguish strong models."""

    def indicates_copy(self, min_error_similarity: float) -> bool:
        """Whether the runs share their errors, and their texts too if the errors are too few to decide."""
        return self.errors >= min_error_similarity and (
            self.error_count >= MIN_ERROR_COUNT or self.texts >= MIN_TEXT_SIMILARITY
        )


def list_ordered_calls(run: Run) -> list[Call]:
    """The calls of `run`, ordered so that those of each smaller size are a prefix."""
    sizes = SIZES[: SIZES.index(run.size) + 1]
    calls = {call_id: call for size in sizes for call_id, call in run.dataset.get_calls(size).items()}
    return list(calls.values())


def extract_canonical_answer(call: Call, reply: Reply) -> str | None:
    """The answer in `reply`, which equals `call.message.expect` whenever it is correct."""
    answer_format = get_answer_format(call.row, call.message) if call.row else None
    if answer_format is None:
        return None
    answer = answer_format.extract(reply).value
    return call.message.expect if answer_format.is_correct(answer, call.message.expect) else answer


def compute_identity(run: Run) -> Identity:
    """The identity of a complete `run`."""
    calls, lite_calls = list_ordered_calls(run), run.dataset.get_calls("lite")
    content_hash = _hash_content(run.replies[call_id] for call_id in sorted(run.replies))
    # Unrelated runs skip or overflow the same calls, so those count as no error, with a text unique to `run`.
    replies = {
        key: reply
        for key, reply in run.abridged_replies.items()
        if reply.finish_reason != FinishReason.CONTEXT_OVERFLOW
    }
    lite_replies = (
        replies.get(call.id) or Reply(call.id, content_hash + call.id)
        for call in calls
        if call.id in lite_calls
    )
    sketch = Sketch(
        answers=bytes(_hash_answer(call, replies.get(call.id)) for call in calls).hex(),
        texts=bytes(map(_hash_text, lite_replies)).hex(),
    )
    return Identity(content_hash, sketch)


def compare_sketches(first: Sketch, second: Sketch) -> Similarity:
    first_texts, second_texts = _decode_common_prefix(first.texts, second.texts)
    first_answers, second_answers = _decode_common_prefix(first.answers, second.answers)
    if not (first_texts.size and first_answers.size):
        return Similarity(texts=0, answers=0, error_count=0, errors=0)
    error_count = int(np.count_nonzero(first_answers | second_answers))
    differing_count = int(np.count_nonzero(first_answers != second_answers))
    return Similarity(
        texts=int(np.count_nonzero(first_texts == second_texts)) / first_texts.size,
        answers=1 - differing_count / first_answers.size,
        error_count=error_count,
        errors=1 - differing_count / max(error_count, 1),
    )


def _decode_common_prefix(first: str, second: str) -> list[np.typing.NDArray[np.uint8]]:
    length = min(len(first), len(second)) // 2
    return [_decode_hex(text)[:length] for text in (first, second)]


@lru_cache(maxsize=1024)
def _decode_hex(text: str) -> np.typing.NDArray[np.uint8]:
    """Cached, because a leaderboard compares every pair of sketches."""
    return np.frombuffer(bytes.fromhex(text), np.uint8)


def _hash_content(replies: Iterable[Reply]) -> str:
    # Audit records store this hash, so it uses no scorer rule that a later version could change.
    digest = sha256()
    for reply in replies:
        finish_reason = reply.finish_reason if reply.finish_reason in _SCORED_FINISH_REASONS else None
        text, reasoning = (reply.text or "").strip(), (reply.reasoning or "").strip()
        digest.update(msgspec.json.encode([reply.call, text, reasoning, finish_reason]))
    return digest.hexdigest()


def _hash_answer(call: Call, reply: Reply | None) -> int:
    if reply is None or not call.message.expect:
        return 0
    if (answer := extract_canonical_answer(call, reply)) == call.message.expect:
        return 0
    return 1 + crc32((answer or "").encode()) % 255


def _hash_text(reply: Reply) -> int:
    text = unicodedata.normalize("NFKC", split_reply(reply)[1]).casefold()
    if text.isascii():  # Avoids a call for each character.
        return crc32(text.encode().translate(None, _ASCII_NON_ALPHANUMERICS)) % 256
    return crc32("".join(filter(str.isalnum, text)).encode()) % 256
