import gzip
import json

import pytest

from gaslight_eval import score
from gaslight_eval.evaluate.judge.verdict_store import get_journal_path, list_verdict_files, read_verdicts
from gaslight_eval.leaderboard.submissions.paths import find_submissions
from tests.factories.submissions import edit_json, edit_replies, write_run

PATH = "/home/me/private-project/ckpt-4200"
CALL_ID_PREFIX = f"difference:{'0' * 12}:c{'0' * 15}:"


def encode_verdict(judge):
    return json.dumps({"call": CALL_ID_PREFIX + judge, "text": "yes", "served_model": judge}).encode() + b"\n"


def test_submit_publishes_no_local_path_or_private_value(cli, board, dataset, tmp_path):
    run = write_run(
        tmp_path / "run",
        dataset,
        model=PATH,
        provenance={"backend": "endpoint", "served_model": PATH, "earlier_served_model": f"a, {PATH}-old"},
        extra={"top_p": 0.9, "authentication": {"key": "private-1"}, "x-gateway-auth": "private-2"},
    )
    replies_path = run / "replies.jsonl"
    replies_path.write_text(replies_path.read_text().replace('"text"', f'"served_model": "{PATH}", "text"'))
    for judge in ("/private/a/judge", "/private/b/judge"):
        get_journal_path(run, judge).write_bytes(encode_verdict(judge))
    assert "private" not in str(score(run, judge="/private/a/judge", analyses=False).signature)

    result = cli("submit", run, "--notes", f"Trained in {PATH}")

    assert result.exit_code == 0, result.output
    (submission,) = find_submissions(board)
    for path in submission.directory.iterdir():
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert b"private" not in content + path.name.encode()
    assert submission.slug == submission.info.model == "ckpt-4200"
    assert '"top_p":0.9' in submission.details.command
    assert set(read_verdicts(list_verdict_files(submission.directory))) == {"judge", "judge-2"}


@pytest.mark.parametrize(
    ("filename", "fields"),
    [
        ("run.json", {"model": PATH}),
        ("run.json", {"provenance": {"earlier_model_id": PATH}}),
        ("run.json", {"settings": {"temperature": 0, "extra": {"x-gateway-auth": "private-2"}}}),
        ("submission.json", {"name": PATH}),
        ("submission.json", {"command": "gaslight-eval run --model hf/models/private-project/x"}),
        ("submission.json", {"command": """run --extra '{"authentication": {"key": "private-1"}}'"""}),
    ],
)
def test_validate_rejects_private_metadata_that_still_opens(cli, board, entry, filename, fields):
    edit_json(entry / filename, **fields)
    result = cli("validate", entry)
    assert result.exit_code == 1 and f"{filename}: {next(iter(fields))}" in result.stderr
    assert "private-" not in result.output
    assert len(find_submissions(board)) == 1


def test_validate_rejects_local_path_in_replies_and_verdicts(cli, entry):
    edit_replies(entry, lambda lines: [lines[0].replace(b"{", b'{"served_model":"/a/b",', 1), *lines[1:]])
    (entry / "judge-home-me-x-abcdef.jsonl.gz").write_bytes(gzip.compress(encode_verdict(PATH)))
    errors = cli("validate", entry).stderr
    assert all(cause in errors for cause in ("served_model of call c", "judge's name", "named after a judge"))
