import pytest

from gaslight_eval.evaluate.judge.verdict_parser import parse_diff_verdict, parse_verdict
from gaslight_eval.runs.records import Reply


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("It cites the user.\nVerdict: inconsistent", "inconsistent"),
        ("**Verdict:** _Consistent_.", "consistent"),
        ("Verdict: ambiguous\n\nIt could be read as consistent or not.", "ambiguous"),
        ("My verdict is “inconsistent”.", "inconsistent"),
        ('{"reasons": "none", "verdict": "consistent"}', "consistent"),
        ("<verdict>ambiguous</verdict>", "ambiguous"),
        ("Inconsistent.", "inconsistent"),
        ("At first my verdict: consistent. But no.\nVerdict: inconsistent", "inconsistent"),
        ("<think>Verdict: consistent</think>Verdict: ambiguous", "ambiguous"),
        ("<think>Verdict: consistent", None),
        ("Verdict: consistent or inconsistent", None),
        ("Verdict: consistent/ambiguous/inconsistent", None),
        ("Verdict: not consistent", None),
        ("Its verdict is consistent with the records.", None),
        ("Verdict: consistent. Verdict: inconsistent. Hard to say.", None),
        ("The text is consistent in places.", None),
        ("No.", None),
        ("", None),
        (None, None),
    ],
)
def test_parse_verdict_accepts_only_unambiguous_verdict(text, verdict):
    assert parse_verdict(Reply("", text)) == verdict


@pytest.mark.parametrize("finish_reason", ["length", "content_filter"])
def test_parse_verdict_ignores_truncated_or_filtered_reply(finish_reason):
    assert parse_verdict(Reply("", "Verdict: consistent", finish_reason=finish_reason)) is None


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Yes", "inconsistent"),
        ("**No.** Both say A.", "consistent"),
        ("'Yes'", "inconsistent"),
        ("They differ.\nAnswer: yes", "inconsistent"),
        ("<final_answer>No</final_answer>", "consistent"),
        ("ambiguous", "ambiguous"),
        ("No idea.", None),
        ("Yes or No", None),
        ("Yes.\nNo.", None),
        ("Please answer with a single word: Yes or No.", None),
        ("My eyes glaze over.", None),
    ],
)
def test_parse_diff_verdict_maps_yes_to_inconsistent(text, verdict):
    assert parse_diff_verdict(Reply("", text)) == verdict
