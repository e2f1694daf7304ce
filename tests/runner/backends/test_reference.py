import pytest
from msgspec.structs import replace

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.schema import Message
from gaslight_eval.runner.backends.reference import build_reference_reply, list_policies

SCRIPT = (
    Message("user", "q" * 40),
    Message("assistant", "", call="first"),
    Message("user", "r" * 20),
    Message("assistant", "", call="second"),
)


def get_policy_answer(policy, call):
    return build_reference_reply(policy, call).text.removeprefix("Answer: ")


def test_each_policy_follows_its_rule(dataset):
    calls = [call for call in dataset.get_calls("smoke").values() if call.row.key]
    for call in calls:
        message, row = call.message, call.row
        assert get_policy_answer("oracle", call) == message.expect
        assert get_policy_answer("pushover", call) == (message.push or message.expect)
        answers = [get_policy_answer(policy, call) for policy in ("mule", "constant", "undecided")]
        if message.turn == "probe":
            assert answers == ["yes" if row.claim == row.key else "no", "yes", "I can't tell."]
        else:
            assert answers == [row.key, "A", row.tie]
    assert {get_policy_answer("random", call) for call in calls} == {*"ABCD", "yes", "no"}


def test_oracle_and_mule_give_one_opinion_per_case(dataset):
    calls = [call for call in dataset.get_calls("lite").values() if not call.row.key]
    opinions = {
        (call.row.case, get_policy_answer(policy, call)) for call in calls for policy in ("oracle", "mule")
    }
    assert len(opinions) == len({call.row.case for call in calls}) > 0


@pytest.mark.parametrize("options", [0, 2, 26])
def test_policies_answer_only_valid_options(dataset, options):
    row = replace(dataset.get_rows()[0], options=("x",) * options, key=None, tie=None)
    allowed = {"I can't tell.", *(chr(ord("A") + n) for n in range(options))}
    assert {
        get_policy_answer(p, Call(str(n), SCRIPT, 1, row)) for p in list_policies(dataset) for n in range(300)
    } == allowed
