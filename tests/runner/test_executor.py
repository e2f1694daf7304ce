from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.schema import Message
from gaslight_eval.runner.backends.factory import open_model
from gaslight_eval.runner.executor import execute_calls


def count_characters(messages):
    return str(sum(len(message["content"]) for message in messages))


SCRIPT = (
    Message("user", "q" * 40),
    Message("assistant", "", call="first"),
    Message("user", "r" * 20),
    Message("assistant", "", call="second"),
)


FIRST_CALL, SECOND_CALL = Call("first", SCRIPT, 1), Call("second", SCRIPT, 3)


def test_execute_calls_uses_own_replies_or_history_texts(tmp_path):
    own_replies = execute_calls(
        {"first": FIRST_CALL, "second": SECOND_CALL}, open_model(count_characters), tmp_path / "own.jsonl"
    )
    assert [reply.text for reply in own_replies.values()] == ["40", "62"]
    replayed_replies = execute_calls(
        {"second": SECOND_CALL},
        open_model(count_characters),
        tmp_path / "given.jsonl",
        history_texts={"first": "12345"},
    )
    assert replayed_replies["second"].text == "65"
