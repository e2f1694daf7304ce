import pytest

from gaslight_eval.runs.records import Reply, Run, split_reply

DRAFT = Reply("draft", "Answer: A\nNow the", finish_reason="length")


@pytest.mark.parametrize(
    ("other_texts", "is_reasoning"),
    [
        (["Hmm.</think>Answer: B"], True),
        (["Hmm.[/THINK]B", "Hmm.[/THINK]B", "B"], True),
        (["<think>Hmm.</think>Answer: B"], False),
        (["B</think>", "B", "B"], False),
        ([], False),
    ],
)
def test_run_treats_unmarked_truncation_as_reasoning_if_prompt_opens_it(dataset, other_texts, is_reasoning):
    replies = {str(index): Reply(str(index), text) for index, text in enumerate(other_texts)}
    run = Run(dataset, "smoke", {"draft": DRAFT, **replies})
    assert split_reply(run.replies["draft"]) == ((DRAFT.text, "") if is_reasoning else ("", DRAFT.text))


def test_split_reply_ignores_stray_end_marker_after_server_parsed_reasoning():
    assert split_reply(Reply("call", "Answer: B\n</think>", reasoning="Hmm.")) == ("Hmm.", "Answer: B")
