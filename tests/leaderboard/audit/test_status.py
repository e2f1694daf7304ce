import json
import shutil
from pathlib import Path

import pytest

from gaslight_eval.leaderboard.entries import list_submission_sources
from gaslight_eval.leaderboard.submissions import records
from gaslight_eval.leaderboard.submissions.identity import compare_sketches, compute_identity
from gaslight_eval.leaderboard.submissions.paths import find_submissions
from gaslight_eval.runner.backends import reference
from gaslight_eval.runs.reader import restrict_run_to_size
from gaslight_eval.runs.records import Reply
from tests.factories.submissions import (
    build_correct_texts,
    edit_json,
    edit_replies,
    read_reply_texts,
    write_run,
)

STORED_LEADERBOARD = Path(__file__).parents[2] / "stored/format-1/leaderboard"


def edit_records(transform):
    return lambda lines: [json.dumps(transform(json.loads(line))).encode() + b"\n" for line in lines]


NEUTRAL_EDITS = {
    "recompress": lambda lines: lines,
    "reorder": lambda lines: lines[::-1],
    "respell": edit_records(lambda reply: dict(reversed(reply.items()))),
    "token counts": edit_records(lambda reply: reply | {"prompt_tokens": 1, "finish_reason": "stop"}),
    "whitespace": edit_records(lambda reply: reply | {"text": f" {reply['text']}\n"}),
}
TRIVIAL_EDITS = {
    "one answer": lambda lines: [lines[0].replace(b"Answer: ", b"Unsure, "), *lines[1:]],
    "every text": edit_records(lambda reply: reply | {"text": f"Let me check.\n{reply['text']}"}),
}


def get_states(board):
    return {source.slug: source.audit.state for source in list_submission_sources(board)}


def rename_entry(directory, slug):
    edit_json(directory / "submission.json", name=slug)
    edit_json(directory / "run.json", model=slug)
    return directory.rename(directory.with_name(slug))


@pytest.fixture
def failed_entry(cli, board, dataset, tmp_path):
    cli("submit", write_run(tmp_path / "run", dataset, read_reply_texts(dataset)))
    assert cli("audit", "acme-7b", "--model", "reference/oracle", "--seed", 1).exit_code == 1
    return find_submissions(board)[0].directory


def test_neutral_edits_keep_pass(cli, board, entry):
    cli("audit", entry, "--model", "reference/oracle")
    for transform in NEUTRAL_EDITS.values():
        edit_replies(entry, transform)
        assert get_states(board) == {"acme-7b": "audited"}


def test_failure_survives_edits_and_new_slug(cli, board, failed_entry):
    for transform in (NEUTRAL_EDITS | TRIVIAL_EDITS).values():
        edit_replies(failed_entry, transform)
        assert get_states(board) == {"acme-7b": "failed"}
    rename_entry(failed_entry, "other")
    assert get_states(board) == {"other": "failed"}
    result = cli("validate")
    assert "these replies failed the audit" in result.stderr and "can be removed" not in result.output


def test_sketch_of_lite_subset_matches_full_run(dataset):
    replies = {
        call_id: Reply(call_id, f"Answer: {'AB'[call_id[-1] < '8']}") for call_id in dataset.get_calls()
    }
    full, lite = (
        compute_identity(restrict_run_to_size(size, dataset, replies, None, None))
        for size in ("full", "lite")
    )
    similarity = compare_sketches(full.sketch, lite.sketch)
    assert full.content_sha256 != lite.content_sha256
    assert (similarity.answers, similarity.texts, similarity.indicates_copy(1)) == (1, 1, True)


def test_new_run_lifts_failure_and_new_audit_keeps_its_record(cli, board, failed_entry, dataset, tmp_path):
    new_run = write_run(tmp_path / "new", dataset, build_correct_texts(dataset))
    cli("submit", new_run, "--replace")
    assert get_states(board) == {"acme-7b": "self-reported"}
    cli("audit", "acme-7b", "--model", "reference/oracle")
    cli("submit", tmp_path / "run", "--name", "Other")
    assert get_states(board) == {"acme-7b": "audited", "other": "failed"}


def test_failure_of_doctored_copy_does_not_apply_to_original(cli, board, dataset, tmp_path, monkeypatch):
    texts = read_reply_texts(dataset)
    monkeypatch.setitem(reference.POLICIES, "original", lambda call, row: texts[call.id])
    calls = dataset.get_calls("lite")
    parent_ids = {call.parent for call in calls.values()}
    erased_ids = [c.id for c in calls.values() if c.id not in parent_ids and c.message.turn != "probe"][:30]
    cli("submit", write_run(tmp_path / "copy", dataset, texts | dict.fromkeys(erased_ids, "")))
    assert cli("audit", "acme-7b", "--model", "reference/original", "--sample", len(calls)).exit_code == 1
    shutil.rmtree(find_submissions(board)[0].directory)
    cli("submit", write_run(tmp_path / "original", dataset, texts), "--name", "Original")
    assert get_states(board) == {"original": "self-reported"}


@pytest.mark.parametrize("edit", ["recompress", *TRIVIAL_EDITS])
def test_validate_detects_edited_duplicate(cli, board, dataset, tmp_path, edit):
    cli("submit", write_run(tmp_path / "run", dataset, read_reply_texts(dataset)))
    original = find_submissions(board)[0].directory
    copy = rename_entry(Path(shutil.copytree(original, original.with_name("staged"))), "copy")
    edit_replies(copy, (NEUTRAL_EDITS | TRIVIAL_EDITS)[edit])
    assert "has the same replies" in cli("validate").stderr


def test_records_with_file_hash_survive_recompression(tmp_path):
    board = Path(shutil.copytree(STORED_LEADERBOARD, tmp_path / "stored"))
    passed, failed = (board / "submissions/v1.0" / slug for slug in ("passed", "failed"))
    for directory in (passed, failed):
        edit_replies(directory, lambda lines: NEUTRAL_EDITS["respell"](lines[::-1]))
    assert get_states(board) == {"passed": "audited", "failed": "failed"}
    shutil.rmtree(passed)
    rename_entry(failed, "other")
    assert get_states(board) == {"other": "failed"}


def test_list_submission_sources_reads_cached_identities(board, entry, tmp_path, monkeypatch):
    (first,) = list_submission_sources(board, tmp_path / "identities")
    expected = first.submission.identity
    monkeypatch.setattr(records, "read_replies", None)
    assert list_submission_sources(board, tmp_path / "identities")[0].submission.identity == expected
