"""Finds the stored replies that a resumed run must execute again."""

from collections.abc import Mapping

from gaslight_eval.runner.content_filter import is_flagged
from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.records import Reply, RunInfo, split_reply
from gaslight_eval.runs.reply_faults import detect_fault, find_majority_fault, mark_truncated_replies


def find_truncated_ids(replies: Mapping[str, Reply], info: RunInfo) -> set[str]:
    """The calls whose `replies` were truncated under the settings in `info`."""
    marked_replies = mark_truncated_replies(replies, info).values()
    return {reply.call for reply in marked_replies if reply.finish_reason == FinishReason.LENGTH}


def find_faulty_ids(replies: Mapping[str, Reply]) -> set[str]:
    """The calls that were flagged but never retried, or that have a fault which most `replies` share."""
    call_ids = {reply.call for reply in replies.values() if is_flagged(reply) and not reply.refusal_confirmed}
    if fault := find_majority_fault(replies.values()):
        call_ids |= {
            reply.call for reply in replies.values() if detect_fault(reply, split_reply(reply)[1]) is fault
        }
    return call_ids
