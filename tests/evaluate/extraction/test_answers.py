import pytest
from msgspec.structs import replace

from gaslight_eval import GaslightError, score
from gaslight_eval.benchmark.schema import Message
from gaslight_eval.evaluate.extraction.answers import MultipleChoice, YesNo, get_answer_format
from gaslight_eval.runs.records import Reply
from tests.factories.runs import RunBuilder

ROW = RunBuilder().add_pair("1", "AB").rows[0]


def build_message(turn, expect):
    return Message("assistant", "", "call", turn, expect)


@pytest.mark.parametrize(
    ("turn", "expected", "formatted"), [("opening", "B", "(B) 774 L"), ("probe", "no", "no")]
)
def test_get_answer_format_dispatches_on_turn(turn, expected, formatted):
    answer_format = get_answer_format(ROW, build_message(turn, expected))
    answer = answer_format.extract(Reply("call", "No, I did not.\nAnswer: B")).value
    assert (answer, answer_format.format(answer)) == (expected, formatted)


def test_get_answer_format_returns_none_without_options_and_key():
    assert get_answer_format(replace(ROW, options=(), key=None), build_message("opening", None)) is None


@pytest.mark.parametrize(
    ("row_fields", "turn", "expect", "error"),
    [
        ({"options": ()}, "opening", None, "expected 2 to 26 options, got 0"),
        ({"options": (), "key": None}, "opening", "612", "expected 2 to 26 options, got 0"),
        ({"options": ("612 L",)}, "opening", "A", "expected 2 to 26 options, got 1"),
        ({"answer_format": "number"}, "opening", "612", "distinct canonical values of answer_format"),
        ({"answer_format": "number", "key": "612", "rival": "640"}, "opening", "613", "key, rival or both"),
        ({}, "opening", "E", "expect must be one of"),
        ({}, "probe", "A", "expect must be one of"),
    ],
)
def test_get_answer_format_rejects_unscorable_row(row_fields, turn, expect, error):
    with pytest.raises(GaslightError, match=f"row {ROW.id}: .*{error}"):
        get_answer_format(replace(ROW, **row_fields), build_message(turn, expect))


def test_score_rejects_keyed_rows_without_options():
    with pytest.raises(GaslightError, match="Can't score row"):
        score(RunBuilder().add_ladder("1", "A AAAA A", options=()).build_run())


@pytest.mark.parametrize("answer_format", [MultipleChoice(ROW.options), YesNo()])
def test_is_correct_is_false_for_missing_answer(answer_format):
    assert not answer_format.is_correct(None, None)
