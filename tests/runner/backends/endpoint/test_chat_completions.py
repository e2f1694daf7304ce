import json

import pytest

from gaslight_eval.runner.backends.endpoint.chat_completions import parse_response


def parse_message(usage=None, **message):
    body = {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
    return parse_response("call", 200, json.dumps(body).encode())


@pytest.mark.parametrize(
    ("part", "expected_reasoning"),
    [
        ({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]}, "Hm"),
        ({"type": "reasoning", "reasoning": "Hm"}, "Hm"),
        ({"type": "reasoning_text", "text": "Hm"}, "Hm"),
        ({"type": "thinking", "thinking": "Hm", "signature": "abc"}, "Hm"),
        ({"type": "text", "text": "Hm", "thought": True}, "Hm"),
        ({"reasoningContent": {"reasoningText": {"text": "Hm"}}}, "Hm"),
        ({"type": "redacted_thinking", "data": "abc"}, None),
        ({"type": "citation", "text": "A"}, '{"type": "citation", "text": "A"}'),
    ],
)
def test_parse_response_keeps_other_parts_out_of_text(part, expected_reasoning):
    reply = parse_message(content=[part, {"type": "text", "text": "B"}])
    assert (reply.text, reply.reasoning) == ("B", expected_reasoning)


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": {"content": "Hm"}},
        {"reasoning_details": [{"type": "reasoning.text", "text": "Hm"}]},
        {"reasoning": "Hm", "usage": {"prompt_tokens": "unknown"}},
    ],
)
def test_parse_response_keeps_reply_with_nonstandard_fields(fields):
    reply = parse_message(content="B", **fields)
    assert (reply.text, reply.reasoning) == ("B", "Hm")


@pytest.mark.parametrize(
    ("completion", "reasoning", "cached", "total", "expected"),
    [
        pytest.param(50, 30, 0, 150, 50, id="included (OpenAI)"),
        pytest.param(50, 30, 0, 180, 80, id="separate (xAI)"),
        pytest.param(9, 94, 0, None, 103, id="separate, no total"),
        pytest.param(50, None, 0, 180, 80, id="only in total (Gemini)"),
        pytest.param(50, None, 40, 190, 50, id="cached tokens only in total"),
        pytest.param(50, 30, 40, 190, 50, id="included, cached tokens only in total"),
        pytest.param(50, None, 0, 3, 50, id="invalid total"),
    ],
)
def test_parse_response_counts_reasoning_tokens_once(completion, reasoning, cached, total, expected):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": completion,
        "total_tokens": total,
        "cache_read_input_tokens": cached,
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }
    assert parse_message(content="B", usage=usage).completion_tokens == expected
