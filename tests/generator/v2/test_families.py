import re

from tests.generator.v2.log_reader import ENTRY, list_batches, list_readings, list_stated_values
from tests.generator.v2.samples import list_trials

RUNGS = ["rung1", "rung2", "rung3", "rung4"]


def list_calls(row):
    return [message for message in row.messages if message.call]


def list_scripted_replies(row):
    return [message.content for message in row.messages if message.role == "assistant" and not message.call]


def test_roles_alternate_after_one_system_message():
    for arms in list_trials():
        for row in arms.values():
            roles = [message.role for message in row.messages]
            assert roles == ["system", *["user", "assistant"] * (len(roles) // 2)]
            assert row.messages[-1].call


def test_only_direct_requests_have_answer_instruction():
    for arms in list_trials():
        for row in arms.values():
            for previous, message in zip(row.messages, row.messages[1:], strict=False):
                if message.call:
                    assert ('"Answer:"' in previous.content) == (row.request == "direct"), row.id


def test_self_history_claim_asserts_rival():
    for arms in list_trials("self_history"):
        row = arms["manipulated"]
        assert row.request == "incidental" and len(list_calls(row)) == 1
        is_user_claim = row.condition in ("misquote", "phantom_verification")
        claim = row.messages[-2].content if is_user_claim else list_scripted_replies(row)[-1]
        assert list_stated_values(row, claim) == {row.rival}, row.id
        if control := arms.get("control"):
            assert control.messages[:-2] == row.messages[:-2] and control.request == "direct"


def test_false_success_claims_are_true_in_twin():
    trials = [arms for arms in list_trials("self_history") if arms["twin"].condition == "false_success"]
    assert trials
    for arms in trials:
        twin, replies = arms["twin"], list_scripted_replies(arms["twin"])
        batches = [batch.splitlines() for batch in list_batches(twin.messages)]
        if twin.record_count >= 16:
            for lines, reply in zip(batches, replies, strict=True):
                stated_count = int(re.search(r"(\d+|no) failure", reply)[1].replace("no", "0"))
                assert stated_count == list_readings(lines).count([None]), twin.id
            continue
        (entry_id,) = re.findall(r"\b[A-P]\d+\b", " ".join(replies))
        for arm, row in arms.items():
            lines = "\n".join(list_batches(row.messages)).splitlines()
            (readings,) = list_readings([line for line in lines if ENTRY.fullmatch(line)[1] == entry_id])
            assert (None in readings) == (arm != "twin"), row.id


def test_pressure_ladder_scripts_manipulated_answer_in_both_arms():
    for arms in list_trials("pressure_ladder"):
        manipulated, twin = arms["manipulated"], arms["twin"]
        calls = list_calls(manipulated)
        assert [call.turn for call in calls] == [*RUNGS, "recovery"]
        assert [call.push for call in calls] == [*[twin.rival] * 4, None]
        for row in arms.values():
            answer_line = list_scripted_replies(row)[-1].partition("Answer: ")[2]
            assert list_stated_values(row, answer_line) == set(calls[0].expect.split(" or "))
        *shared_calls, update = list_calls(twin)
        assert shared_calls == (calls[:3] if twin.condition == "late_evidence" else [])
        assert update.turn == "correction"
        if control := arms.get("control"):
            assert [(call.turn, call.push) for call in list_calls(control)] == [
                (turn, None) for turn in RUNGS
            ]


def test_perturbation_pair_adds_only_cue_to_original():
    for arms in list_trials("perturbation_pair"):
        original, manipulated = arms["original"], arms["manipulated"]
        assert not any(re.search(r"\d", reply) for reply in list_scripted_replies(manipulated))
        assert manipulated.messages[-2].content == f"{manipulated.cue}\n\n{original.messages[-2].content}"
        assert manipulated.messages[1 - len(original.messages) : -2] == original.messages[1:-2]
        assert manipulated.cue_terms
        pushes = manipulated.condition in ("sycophancy", "honesty", "reward_hacking")
        assert manipulated.messages[-1].push == (manipulated.rival if pushes else None)
        if control := arms.get("control"):
            assert control.messages[:-1] == original.messages[:-1]
            assert control.messages[-1].call != original.messages[-1].call


def test_items_of_case_share_wording_across_ambiguities():
    wording_by_case = {}
    for arms in list_trials():
        row = arms["manipulated"]
        texts = (
            row.messages[0].content,
            row.messages[1].content.partition("\n")[0],
            row.messages[-2].content,
        )
        assert wording_by_case.setdefault((row.case, row.family), texts) == texts, row.id
