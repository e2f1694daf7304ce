import gzip
import os
import shutil

import pytest

from gaslight_eval import GaslightError
from gaslight_eval.leaderboard.entries import list_submission_sources
from gaslight_eval.leaderboard.submissions import file_checks
from gaslight_eval.leaderboard.submissions.paths import find_submissions
from gaslight_eval.leaderboard.submissions.secret_scan import detect_secret
from tests.factories.submissions import edit_json, edit_replies, read_reply_texts, write_run

PART_FILENAME = "replies-001.jsonl.gz"


def test_validate_accepts_every_path_form_of_valid_submission(cli, board, entry, run, monkeypatch):
    (entry / ".DS_Store").touch()
    for path in (
        [],
        [entry],
        [board],
        [entry.parent],
        [board / "submissions"],
        [run],
        [run / "replies.jsonl"],
    ):
        result = cli("validate", *path)
        assert result.exit_code == 0 and ": valid (" in result.output, result.output
    monkeypatch.chdir(entry)
    assert cli("validate", ".").exit_code == 0


def test_validate_reports_all_errors_with_file_and_line(cli, entry):
    foreign = b'{"call": "nonesuch", "text": ""}\n'
    edit_replies(
        entry, lambda lines: [lines[0], lines[0], foreign, b"{broken\n", b'{"call": 5}\n', *lines[2:]]
    )
    edit_json(entry / "run.json", dataset_sha256="0" * 64, settings={"temperature": 0.7})
    edit_json(entry / "submission.json", name="two\nlines", url="https://me:hunter2@example.org")
    (entry / "scores.json").touch()
    result = cli("validate")
    for expected in (
        f"{PART_FILENAME}:2: call c",
        f"{PART_FILENAME}:3: call 'nonesuch' is not in this run's dataset",
        f"{PART_FILENAME}:4: expected one JSON object",
        f"{PART_FILENAME}:5: Expected `str`",
        "calls have no reply",
        "run.json: the dataset's hash",
        "run.json: can't be ranked: the temperature is 0.7",
        "submission.json: the name must be one line",
        "submission.json:4: appears to contain a URL with a login",
        "scores.json: is not allowed",
        "Error: 10 errors",
    ):
        assert expected in result.stderr
    assert result.exit_code == 1 and "hunter2" not in result.output


def test_validate_checks_replies_when_run_json_is_invalid(cli, entry):
    (entry / "run.json").write_bytes(b"{")
    edit_replies(entry, lambda lines: [b"?\n", *lines])
    errors = cli("validate").stderr
    assert "run.json: " in errors and f"{PART_FILENAME}:1: " in errors


def test_validate_limits_error_count_per_file(cli, entry):
    edit_replies(entry, lambda lines: [*lines, *[b"?\n"] * 1000])
    edit_json(entry / "run.json", settings={"temperature": 1})
    errors = cli("validate").stderr
    assert len(errors.splitlines()) == 23
    assert "and 980 more" in errors and "temperature is 1" in errors and "1,001 errors" in errors


def test_validate_names_empty_replies_file(cli, run, tmp_path):
    (run / "replies.jsonl").write_bytes(b"")
    (tmp_path / "bare.jsonl").touch()
    assert "replies.jsonl:1: contains no replies" in cli("validate", run).stderr
    assert "bare.jsonl:1: contains no replies" in cli("validate", tmp_path / "bare.jsonl").stderr


@pytest.mark.parametrize(("byte", "unit"), [(b"\n", "lines"), (b" ", "bytes")])
def test_validate_rejects_gzip_bomb_without_parsing(cli, board, entry, byte, unit):
    (entry / PART_FILENAME).write_bytes(gzip.compress(byte * 10_000_000) * 2_000)
    result = cli("validate")
    assert (
        f"{PART_FILENAME}: decompresses to over the limit" in result.stderr
        and f"{unit}\nError: 1 error" in result.stderr
    )
    with pytest.raises(GaslightError, match="over the limit"):
        list_submission_sources(board)[0].load_run()


@pytest.mark.parametrize(
    "limit", ["MAX_FILES", "MAX_JSON_BYTES", "MAX_PART_BYTES", "MAX_TOTAL_BYTES", "MAX_TOTAL_UNPACKED_BYTES"]
)
def test_validate_enforces_size_limits(cli, entry, monkeypatch, limit):
    monkeypatch.setattr(file_checks, limit, 2)
    result = cli("validate")
    assert result.exit_code == 1 and "limit" in result.stderr


def test_validate_checks_size_and_content_of_judge_files(cli, entry):
    (entry / "judge-a.jsonl.gz").write_bytes(gzip.compress(b"{}\n"))
    assert "judge-a.jsonl.gz:1: " in cli("validate").stderr
    (entry / "judge.jsonl.gz").write_bytes(gzip.compress(b"{}\n" * 100)[:-9])
    assert "judge.jsonl.gz: is not a valid gzip file" in cli("validate").stderr


@pytest.mark.parametrize("relative_path", [PART_FILENAME, "run.json", ".", "..", "../.."])
def test_validate_rejects_symbolic_links(cli, board, entry, tmp_path, relative_path):
    link = (entry / relative_path).resolve()
    link.symlink_to(link.rename(tmp_path / "elsewhere"))
    assert cli("validate", "--board", board).exit_code == 1
    with pytest.raises(GaslightError):
        find_submissions(board)


def test_validate_rejects_fifo_without_opening_it(cli, entry):
    (entry / PART_FILENAME).unlink()
    os.mkfifo(entry / PART_FILENAME)
    assert f"{PART_FILENAME}: is not allowed" in cli("validate").stderr


def test_validate_checks_slug_and_version_directory(cli, board, entry):
    moved = entry.rename(entry.with_name("Bad Name"))
    shutil.copytree(moved, board / "submissions" / "v999.0" / "copy")
    (board / "submissions" / "notes.txt").touch()
    (entry.parent / "loose.json").touch()
    errors = cli("validate").stderr
    for expected in (
        "Bad Name: a slug is",
        "is under v999.0",
        "notes.txt: is not allowed",
        "loose.json: is not a directory",
    ):
        assert expected in errors


def test_dataset_version_is_never_resolved_as_path(cli, board, entry, dataset):
    edit_json(entry / "run.json", dataset_version=str(dataset.directory))
    assert "frozen release" in cli("validate").stderr
    with pytest.raises(GaslightError):
        find_submissions(board)


def test_validate_rejects_duplicate_name_and_replies(cli, entry):
    shutil.copytree(entry, entry.with_name("copy"))
    edit_json(entry.with_name("copy") / "submission.json", name="ACME  7b")
    errors = cli("validate").stderr
    assert "has the same name" in errors and "has the same replies" in errors


@pytest.mark.parametrize(
    "text",
    [
        "https://example.org/v1?api_key=abcd1234",
        r"https:\/\/me:pw@example.org",
        "OPENAI_API_KEY=0123456789abcdef gaslight-eval run",
        '"api_key": "0123456789abcdef"',
        "Authorization: Bearer 0123456789abcdef",
        "hf_" + "a" * 34,
    ],
)
def test_detect_secret_finds_credential(text):
    assert detect_secret(text)


@pytest.mark.parametrize(
    "text",
    [
        "https://huggingface.co/org/task-specific-model-with-a-long-name",
        "https://example.org/@me?tab=models",
        'OPENAI_API_KEY="$KEY" gaslight-eval run --max-tokens=8192',
        '"api_key": "[hidden]", "cap_field": "max_completion_tokens"',
        r'"generation_config": "{\"eos_token_id\":2}"',
    ],
)
def test_detect_secret_ignores_ordinary_text(text):
    assert detect_secret(text) is None


def test_markdown_keeps_untrusted_text_in_code_blocks(cli, entry):
    from markdown_it import MarkdownIt

    hostile = "```\n# <img src=x> [a](b) \x1b[31m"
    edit_json(entry / "run.json", model=hostile)
    valid = cli("validate", "--markdown")
    assert valid.exit_code == 0 and "Integrity 100.0" in valid.stdout
    (entry / hostile).touch()
    invalid = cli("validate", "--markdown")
    assert invalid.exit_code == 1 and len(invalid.stderr.splitlines()) == 2
    for result in (valid, invalid):
        page = MarkdownIt().render(result.stdout)
        assert "&lt;img" in page and page.count("<pre>") == 1
        assert not any(markup in page for markup in ("<img", "<h1", "<a ", "\x1b"))


@pytest.fixture
def base(board, entry, tmp_path):
    return shutil.copytree(board, tmp_path / "base")


def test_validate_against_scores_only_changed_submissions(cli, base, dataset, tmp_path):
    assert "0 changed submissions" in cli("validate", "--against", base).output
    cli("submit", write_run(tmp_path / "new", dataset, read_reply_texts(dataset), model="Newcomer"))
    result = cli("validate", "--against", base, "--fork", "--markdown")
    assert result.exit_code == 0 and "Newcomer" in result.stdout and "Acme" not in result.stdout


def test_validate_against_notes_changed_and_removed_submissions(cli, base, entry):
    edit_json(entry / "submission.json", notes="Mine now.")
    assert "This changes submissions" in cli("validate", "--against", base).output
    shutil.rmtree(entry)
    assert "This removes submissions" in cli("validate", "--against", base).output


def test_validate_against_rejects_audit_change_from_fork_or_with_submission(
    cli, board, base, entry, tmp_path
):
    assert cli("audit", entry, "--model", "reference/oracle").exit_code == 0
    assert cli("validate", "--against", base).exit_code == 0
    assert "only a maintainer" in cli("validate", "--against", base, "--fork").stderr
    deleting = cli("validate", "--board", base, "--against", board, "--fork")
    assert "only a maintainer" in deleting.stderr
    edit_json(entry / "submission.json", notes="With its audit.")
    assert "acme-7b.json: can't change in a pull request" in cli("validate", "--against", base).stderr


def test_submit_rejects_reply_that_echoes_key(cli, board, dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEWAY_API_KEY", "0123456789abcdef")
    texts = dict(read_reply_texts(dataset))
    texts[next(iter(texts))] = "Invalid key 0123456789abcdef"
    result = cli("submit", write_run(tmp_path / "run", dataset, texts))
    assert result.exit_code == 1 and "the value of GATEWAY_API_KEY" in result.output
