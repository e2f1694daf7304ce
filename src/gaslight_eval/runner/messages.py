"""Message and reply helpers that several backends share."""

from collections.abc import Mapping, Sequence

from gaslight_eval.benchmark.calls import Call, ChatMessage, build_chat_history
from gaslight_eval.runs.records import Reply, split_reply


def build_messages(call: Call, replies: Mapping[str, Reply]) -> list[ChatMessage]:
    """The request messages for `call`, with earlier assistant turns taken from `replies`."""
    call_ids = (message.call for message in call.script[: call.index] if message.call in replies)
    return build_chat_history(
        call, {call_id: split_reply(replies[call_id])[1] for call_id in call_ids if call_id}
    )


def fold_system_message(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    if messages[0]["role"] != "system":
        return messages
    system, first, *rest = messages
    return [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]


def build_refusal(call_id: str) -> Reply:
    return Reply(call_id, None, finish_reason="content_filter")
