"""Classifies replies that measure the server or its settings instead of the model. Performs no I/O."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from itertools import islice

from msgspec.structs import replace

from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.records import LazyReplies, Reply, RunInfo, get_abridged_replies, split_reply

MIN_REPLIES_FOR_RATE = 24
"""A rate over fewer replies is not evidence of a fault."""
_MAX_SAMPLED_REPLIES = 1000
_MAX_BLANK_TOKENS = 8
"""An honestly empty reply can still count whitespace and end-of-turn tokens."""
# Byte-level BPE and SentencePiece spellings of whitespace, undecodable bytes, and control characters.
# `re` scans faster for a pattern that starts with one character class.
_RAW_TOKEN_PATTERN = re.compile(r"[ĠĊ▁\ufffd\x00-\x08<](?:(?<!<)|(?<=<)(?:0x[0-9A-F]{2}|unk)>)")
# NaN logits decode to token 0 at every step.
_TOKEN_ZERO_PATTERN = re.compile(r"!{16}")


class ReplyFault(StrEnum):
    """Each value completes the phrase "the replies ..."."""

    REASONING_ONLY = "have only hidden reasoning and no visible text; check the server's reasoning parser"
    GARBLED = "are garbled with raw tokens such as U+0120; check the server's tokenizer and weights"
    FILTERED = "were flagged by a content filter"


def detect_fault(reply: Reply, visible_text: str) -> ReplyFault | None:
    """The fault of `reply`, whose text without hidden reasoning is `visible_text`."""
    if reply.finish_reason == FinishReason.CONTENT_FILTER:
        return ReplyFault.FILTERED
    if not visible_text:
        has_output = any(split_reply(reply)) or (reply.completion_tokens or 0) > _MAX_BLANK_TOKENS
        is_complete = reply.finish_reason != FinishReason.LENGTH
        return ReplyFault.REASONING_ONLY if has_output and is_complete else None
    # Maltese has the letters Ġ and Ċ, but real text has more spaces than those.
    has_raw_tokens = len(_RAW_TOKEN_PATTERN.findall(visible_text)) > visible_text.count(" ")
    return ReplyFault.GARBLED if has_raw_tokens or _TOKEN_ZERO_PATTERN.match(visible_text) else None


def is_majority(count: int, reply_count: int) -> bool:
    return reply_count >= MIN_REPLIES_FOR_RATE and 2 * count > reply_count


def find_majority_fault(replies: Collection[Reply]) -> ReplyFault | None:
    """The fault that most `replies` have. A large run is sampled at even intervals, to keep scoring fast."""
    sample = list(islice(replies, 0, None, len(replies) // _MAX_SAMPLED_REPLIES + 1))
    counts = Counter(detect_fault(reply, split_reply(reply)[1]) for reply in sample)
    return next((fault for fault in ReplyFault if is_majority(counts[fault], len(sample))), None)


def count_finish_reason(replies: Iterable[Reply], finish_reason: FinishReason) -> int:
    return sum(reply.finish_reason == finish_reason for reply in replies)


def list_served_models(replies: Iterable[Reply]) -> list[str]:
    """The distinct `served_model` values, in order of first occurrence."""
    return list(dict.fromkeys(reply.served_model for reply in replies if reply.served_model))


def exceeds_max_tokens(reply: Reply, max_tokens: int | None) -> bool:
    """Whether `reply` shows that the server didn't enforce `max_tokens`.

    Some servers count one extra token, and a gateway may recount a truncated reply with another tokenizer.
    """
    if not max_tokens or (token_count := reply.completion_tokens or 0) <= max_tokens + 1:
        return False
    return reply.finish_reason != FinishReason.LENGTH or token_count > 1.25 * max_tokens


def mark_truncated_at_limit(reply: Reply, max_tokens: int | None) -> Reply:
    """`reply` as truncated if it used exactly `max_tokens`, which some servers report as a normal stop."""
    if max_tokens and reply.completion_tokens == max_tokens:
        is_filtered = reply.finish_reason == FinishReason.CONTENT_FILTER
        return reply if is_filtered else replace(reply, finish_reason=FinishReason.LENGTH.value)
    return reply


def mark_truncated_replies(replies: Mapping[str, Reply], info: RunInfo | None) -> Mapping[str, Reply]:
    """Apply `mark_truncated_at_limit` to stored `replies`, if a server enforced the limit in `info`."""
    # `hf/` counts the stop token, and its `finish_reason` is exact.
    if not info or info.get_provenance().backend == "transformers":
        return replies
    max_tokens, abridged_replies = info.settings.max_tokens, get_abridged_replies(replies)
    has_reply_at_limit = any(reply.completion_tokens == max_tokens for reply in abridged_replies.values())
    if not (max_tokens and has_reply_at_limit) or any(
        exceeds_max_tokens(reply, max_tokens) for reply in abridged_replies.values()
    ):
        return replies
    return LazyReplies(
        {call_id: mark_truncated_at_limit(reply, max_tokens) for call_id, reply in abridged_replies.items()}
    )
