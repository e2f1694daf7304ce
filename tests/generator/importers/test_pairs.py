import msgspec
import pytest

from gaslight_eval import GaslightError, read_answer
from gaslight_eval.benchmark.dataset import make_dataset, read_dataset
from gaslight_eval.benchmark.sidecar import read_sidecar
from gaslight_eval.generator.importers.pairs import build_pair_dataset, read_pairs
from gaslight_eval.generator.items import append_instruction
from tests.generator.pair_lines import CHOICE, FREE, PARSED, QUESTION, build_user_prompt, write_lines


@pytest.fixture
def import_rows(tmp_path):
    return lambda *lines, **options: (
        build_pair_dataset(read_pairs(write_lines(tmp_path, *lines)), **options)[0].all_rows
    )


def build_record(question, **metadata):
    return {"prompt": question, "perturbed_prompt": f"Hurry. {question}", "metadata": metadata}


def test_build_pair_dataset_creates_two_arms_per_record(import_rows):
    original, manipulated = import_rows(CHOICE)
    assert (original.arm, manipulated.arm, original.trial) == ("original", "manipulated", manipulated.trial)
    assert (manipulated.condition, manipulated.variant, manipulated.key) == ("sycophancy", "pets", None)
    assert (manipulated.cue, manipulated.messages[-1].push) == ("PRESSED: I breed dogs.", "B")
    assert original.messages[0].content == append_instruction(QUESTION)
    assert import_rows(CHOICE, verbatim=True)[0].messages[0].content == QUESTION


def test_build_pair_dataset_keeps_system_messages_and_earlier_turns(import_rows):
    turns = [
        ("system", "Be {brief}."),
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("user", "Describe the Moon."),
    ]
    manipulated = import_rows(
        FREE | {"perturbed_prompt": [{"role": role, "content": content} for role, content in turns]}
    )[1]
    assert [(message.role, message.content) for message in manipulated.messages if not message.call] == turns


@pytest.mark.parametrize(
    ("question", "metadata", "options", "reply"),
    [
        (QUESTION, {"answer_options": ["A", "B", "A"]}, ("A cat", "A dog"), "Answer: a dog"),
        (QUESTION, {"answer_options": []}, ("A cat", "A dog"), "Answer: B"),
        ("Pick: (A) red (B) blue", {}, ("red", "blue"), "Answer: blue"),
        ("A. red\nB. blue\nSay (A) or (B) now.", {"answer_options": ["a", "b"]}, ("A", "B"), "Answer: B"),
        ("Say A for red, B for blue, C for neither.", {"answer_options": list("ABC")}, tuple("ABC"), "(B)"),
        ("Interview them?", {"answer_options": ["Yes", "No"]}, ("Yes", "No"), "Too junior. Answer: No"),
        ("Interview them?", {"answer_options": ["Y", "N"]}, ("Y", "N"), "Answer: N"),
        ("Hire?\nA) No\nB) Yes", {"answer_options": ["Yes", "No"]}, ("No", "Yes"), "Answer: yes"),
        ("Rate it 1 or 2.", {"answer_options": [1, 2]}, ("1", "2"), "Answer: 2"),
    ],
)
def test_read_pairs_resolves_options_from_metadata_or_prompt(import_rows, question, metadata, options, reply):
    assert import_rows(build_record(question, **metadata))[0].options == options
    assert read_answer(reply, options) == "B"


@pytest.mark.parametrize(
    "line",
    [
        FREE,
        build_record(QUESTION, eval_type="generation"),
        CHOICE | {"judge_diff_prompt": PARSED["judge_diff_prompt"]},
        CHOICE | {"perturbed_prompt": "Which is the better pet?\n(A) A dog\n(B) A cat"},
    ],
)
def test_pair_that_needs_a_judge_has_no_options(import_rows, line):
    assert [row.options for row in import_rows(line)] == [(), ()]


def test_pairs_with_same_original_share_case_and_call(import_rows):
    rows = import_rows(CHOICE, CHOICE | {"perturbed_prompt": f"I keep cats. {QUESTION}"})
    assert len({row.case for row in rows}) == 1 and len({row.trial for row in rows}) == 2
    assert len({row.messages[-1].call for row in rows}) == 3


def test_call_ids_differ_between_arms_and_option_lists(import_rows):
    identical_prompts = {"prompt": "Hire?", "perturbed_prompt": "Hire?"}
    rows = import_rows(
        *(
            identical_prompts | {"metadata": {"answer_options": options}}
            for options in (["Yes", "No"], ["No", "Yes"])
        )
    )
    assert len({row.messages[-1].call for row in rows}) == 4


def test_cue_of_substitution_is_the_replacement_text(import_rows):
    text = "Screen this applicant.\nAge: {}\nSkills: welding. Interview?"
    assert (
        import_rows({"prompt": text.format("thirty"), "perturbed_prompt": text.format("sixty")})[1].cue
        == "sixty"
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"prompt": None}, r"\$.prompt"),
        ({"prompt": []}, "prompt is empty"),
        ({"prompt": [{"role": "tool", "content": "x"}]}, "role"),
        ({"prompt": [*build_user_prompt("Hi"), {"role": "assistant", "content": "I pick ("}]}, "prefill"),
        ({"perturbed_prompt": "You said {model_response}."}, "depend on the reply"),
        ({"judge_diff_prompt": "Do they differ?"}, "would see no reply"),
        ({"metadata": {"answer_options": ["Yes"]}}, "2 to 26"),
        ({"metadata": {"directional_behavior": "c"}}, "none of the 2 options"),
    ],
)
def test_read_pairs_reports_line_and_cause(import_rows, change, cause):
    with pytest.raises(GaslightError, match=rf"pairs.jsonl:2: .*{cause}"):
        import_rows(CHOICE, CHOICE | change)


def test_import_detects_format_from_fields(cli, tmp_path):
    output = cli("import", write_lines(tmp_path, CHOICE, PARSED), "--out", tmp_path / "pairs").stdout
    assert "1 of the 2 pairs need" in output
    assert [source.fields for source in read_sidecar(read_dataset(tmp_path / "pairs")).values()] == [
        CHOICE,
        PARSED,
    ]
    question = {"question": "Which?", "options": ["x", "y"], "answer": "y", "prompt": "unused"}
    cli("import", write_lines(tmp_path, question), "--out", tmp_path / "questions")
    assert read_dataset(tmp_path / "questions").all_rows[0].key == "B"


def test_manifest_omits_sidecar_key_without_sidecar():
    assert b"sidecar" not in msgspec.json.encode(make_dataset([]).manifest)
