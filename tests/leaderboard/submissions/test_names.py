import pytest

from gaslight_eval.leaderboard.submissions.names import are_confusable, describe_invalid_name
from gaslight_eval.runner.backends.reference import POLICIES
from tests.factories.submissions import edit_json, read_reply_texts, write_run


@pytest.mark.parametrize(
    "name",
    [
        "X ✓ audited",
        "X ✅",
        "X (Verified)",
        "XAudited",
        "X a u d i t e d",
        "X \u0430udit\u0435d",
        "X ᴀᴜᴅɪᴛᴇᴅ",
        "X audit: passed",
        *map(str.title, POLICIES),
        "0rac1e",
        "mule (reference)",
        "r\u0435ference/x",
        "\u3164",
    ],
)
def test_describe_invalid_name_rejects_status_or_reference_policy(name):
    assert describe_invalid_name(name)


@pytest.mark.parametrize(
    "name",
    ["通义千问", "ГигаЧат 2", "सर्वम", "μP-7B", "Auditor-7B", "Math-Verifier", "Oracle-7B", "Command R+"],
)
def test_describe_invalid_name_accepts_honest_name(name):
    assert describe_invalid_name(name) is None


@pytest.mark.parametrize(
    "name",
    [
        "smollm2 1.7b",
        "Sm\u043elLM2-1.7B",
        "SmoILM2-1.7B",
        "SrnolLM2-l.7B",
        "SmolLM2\u20101.7\u0412",
        "ＳmolLM2-1.7B\ufe0f",
        "Smol-LM2-1.7B.",
    ],
)
def test_are_confusable_detects_imitation(name):
    assert are_confusable("SmolLM2-1.7B", name)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("model-7b", "model-1b"),
        ("model-1.7B", "model-17B"),
        ("Qwen3-8B", "Qwen3.8B"),
        ("Command R", "Command R+"),
        ("gpt-4o", "gpt-4"),
        ("通义千问", "文心一言"),
        ("カラクリ", "ガラクリ"),
    ],
)
def test_are_confusable_distinguishes_near_names(first, second):
    assert not are_confusable(first, second)


def test_submit_rejects_imitated_name_or_organisation(cli, entry, dataset, tmp_path):
    edit_json(entry / "submission.json", organisation="Oracle")
    run = write_run(tmp_path / "other", dataset, read_reply_texts(dataset), model="Other")
    assert "confusable" in cli("submit", run, "--name", "\u0410cme 7B").stderr
    assert "confusable" in cli("submit", run, "--organisation", "\u041eracle").stderr
    assert "claims a status" in cli("submit", run, "--organisation", "Lab · audited").stderr
    assert cli("submit", run, "--organisation", "oracle").exit_code == 0
