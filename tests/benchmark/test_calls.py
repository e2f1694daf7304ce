import pytest

from gaslight_eval.benchmark.calls import build_chat_history, compute_call_id
from gaslight_eval.benchmark.schema import Message
from tests.factories.datasets import build_sample_dataset


@pytest.mark.parametrize(
    ("reply", "expected"), [("<think>MARK</think>A.", "A. Or B."), ("", "(no reply) Or B.")]
)
def test_build_chat_history_appends_scripted_suffix_to_visible_reply(reply, expected):
    call = next(
        call
        for call in build_sample_dataset().get_calls().values()
        if call.script[call.index - 1].content == "Again?"
    )
    assert build_chat_history(call, {call.parent: reply}) == [
        {"role": "user", "content": "Which?"},
        {"role": "assistant", "content": expected},
        {"role": "user", "content": "Again?"},
    ]


def test_compute_call_id_depends_on_role_content_and_sample():
    ids = [
        compute_call_id([Message("user", "Hi")]),
        compute_call_id([Message("system", "Hi")]),
        compute_call_id([Message("user", "Hi!")]),
        compute_call_id([Message("user", "Hi")], sample=1),
    ]
    assert len(set(ids)) == 4


def test_equal_call_ids_have_equal_histories_in_release(dataset):
    histories = {}
    for row in dataset.all_rows:
        turns = [(message.role, message.content, message.call) for message in row.messages]
        for index, message in enumerate(row.messages):
            if message.call:
                assert histories.setdefault(message.call, turns[:index]) == turns[:index], row.id
    assert len(histories) == dataset.manifest.counts["full"].calls
