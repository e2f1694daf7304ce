import json

import pytest

from gaslight_eval.leaderboard.audit.status import get_audit_status
from gaslight_eval.leaderboard.submissions.paths import find_submissions
from gaslight_eval.runner.backends import reference
from gaslight_eval.runner.backends.factory import open_model
from gaslight_eval.workflows.audit import audit_submission
from tests.factories.submissions import (
    create_hashing_model,
    edit_json,
    edit_replies,
    read_reply_texts,
    write_run,
)


def read_audit_status(board):
    return get_audit_status(board, find_submissions(board)[0])


@pytest.fixture
def hosted_entry(cli, board, server, dataset, tmp_path):
    """A submission whose replies match the fake server's model."""
    server.create_response = lambda body: server.build_completion(
        body, create_hashing_model(body["messages"])
    )
    cli(
        "submit",
        write_run(
            tmp_path / "run", dataset, read_reply_texts(dataset), provenance={"host": "elsewhere.invalid"}
        ),
    )
    return find_submissions(board)[0].directory


def test_audit_sends_submitted_histories_so_deterministic_model_agrees(cli, board, server, hosted_entry):
    assert read_audit_status(board).state == "self-reported"
    assert cli("audit", "acme-7b", "--model", "served", "--sample", 150).exit_code == 0
    result = read_audit_status(board)
    assert (result.state, result.record.asked, result.record.agreement.differing) == ("audited", "served", 0)
    assert result.record.method == "calls_and_trials"
    assert 140 < result.record.agreement.score_test.calls == len(server.requests) - 150 <= 150
    assert any(len(body["messages"]) > 3 for body in server.requests)
    assert {(b["model"], b["temperature"], b["max_tokens"]) for b in server.requests} == {("served", 0, 100)}
    assert cli("validate").exit_code == 0


def test_audit_uses_submitted_dtype(cli, entry, monkeypatch):
    dtypes = []
    for module in ("workflows.audit", "runner.api"):
        monkeypatch.setattr(
            f"gaslight_eval.{module}.open_model", lambda *args: dtypes.append(args[-1]) or open_model(*args)
        )
    edit_json(entry / "run.json", provenance={"dtype": "float16"})
    cli("audit", entry, "--model", "reference/pushover", "--fresh-seed", 1)
    assert len(dtypes) > 1 and set(dtypes) == {"float16"}


def test_audit_fails_fabricated_replies(cli, board, entry):
    result = cli("audit", entry, "--model", "reference/pushover", "--seed", 1)
    assert (result.exit_code, read_audit_status(board).state) == (1, "failed")
    entry.rename(entry.with_name("moved"))
    assert "these replies failed the audit" in cli("validate").stderr


def test_renaming_submission_keeps_failed_status(cli, board, entry):
    cli("audit", entry, "--model", "reference/pushover", "--seed", 1)
    edit_json(entry / "submission.json", name="Acme 7B.")
    assert read_audit_status(board).state == "failed"


def test_audit_accepts_wrong_token_counts_with_no_history_check(cli, board, server, hosted_entry):
    usage = {"prompt_tokens": 2}
    server.create_response = lambda body: server.build_completion(
        body, create_hashing_model(body["messages"]), usage=usage
    )
    args = ("audit", hosted_entry, "--model=served", "--sample=100", "--timeout=30")
    assert "--no-history-check" in cli(*args).stderr
    assert cli(*args, "--no-history-check").exit_code == 0


def test_audit_requires_explicit_model_and_request_fields(cli, board, server, hosted_entry):
    assert "name the model" in cli("audit", hosted_entry).stderr
    edit_json(hosted_entry / "run.json", settings={"temperature": 0, "extra": {"top_p": 0.5}})
    assert "--extra" in cli("audit", hosted_entry, "--model", "served").stderr
    assert not server.requests and not (board / "audits").exists()
    assert cli("audit", hosted_entry, "--model", "served", "--extra", "{}", "--sample", 100).exit_code == 0
    assert "top_p" not in json.dumps(server.requests)


def test_interrupted_audit_writes_no_verdict_and_resumes(cli, board, server, hosted_entry):
    default_handler = server.create_response
    server.create_response = lambda body: (
        default_handler(body) if len(server.requests) <= 60 else server.build_error(401, "no")
    )
    args = ("audit", hosted_entry, "--model", "served", "--sample", 100, "--concurrency", 1)
    assert cli(*args).exit_code == 1 and read_audit_status(board).state == "self-reported"
    server.create_response = default_handler
    assert cli(*args).exit_code == 0
    request_count = 101 + read_audit_status(board).record.agreement.score_test.calls
    assert len(server.requests) == request_count
    first = read_audit_status(board).record.seed
    cli(*args)
    assert len(server.requests) > request_count + 190 and read_audit_status(board).record.seed != first


def test_resuming_fresh_run_keeps_sample_and_verdict(cli, board, server, hosted_entry, dataset, monkeypatch):
    monkeypatch.setattr("gaslight_eval.workflows.audit.generate_fresh_dataset", lambda *_: dataset)
    default_handler = server.create_response
    server.create_response = lambda body: (
        server.build_error(401, "no") if (board / "audits").exists() else default_handler(body)
    )
    seeds = []
    for _ in range(2):
        result = cli(
            "audit", hosted_entry, "--model=served", "--sample=100", "--concurrency=1", "--fresh-seed=1"
        )
        assert "The audit passed" in result.output and "rejected the API key" in result.output
        seeds.append(read_audit_status(board).record.seed)
    trial_call_count = read_audit_status(board).record.agreement.score_test.calls
    assert seeds[0] == seeds[1] and len(server.requests) == 102 + trial_call_count


@pytest.mark.parametrize(
    ("changed_part", "modify"),
    [
        (
            "replies",
            lambda directory: edit_replies(
                directory, lambda lines: [lines[0].replace(b"Answer", b"So"), *lines[1:]]
            ),
        ),
        ("model", lambda directory: edit_json(directory / "run.json", model="Bigger")),
        ("name", lambda directory: edit_json(directory / "submission.json", name="Bigger")),
        ("settings", lambda directory: edit_json(directory / "run.json", settings={"temperature": 0})),
    ],
)
def test_changing_submission_invalidates_audit(cli, board, entry, changed_part, modify):
    cli("audit", entry, "--model", "reference/oracle")
    edit_json(entry / "submission.json", notes="Notes may change.")
    assert read_audit_status(board).state == "audited"
    modify(entry)
    result = read_audit_status(board)
    assert (result.state, result.record) == (
        "self-reported",
        None,
    ) and f"the {changed_part} changed" in result.void
    assert "self-reported again" in cli("validate").output


def test_audit_flags_model_that_memorized_public_dataset(cli, board, entry, dataset, monkeypatch):
    public_calls = dataset.get_calls("lite")
    oracle = reference.POLICIES["oracle"]
    monkeypatch.setitem(
        reference.POLICIES, "memorizer", lambda c, row: oracle(c, row) if c.id in public_calls else "A"
    )
    public_seed = dataset.manifest.recipe["seed"]
    assert (
        "own seed"
        in cli("audit", entry, "--model", "reference/memorizer", "--fresh-seed", public_seed).stderr
    )
    result = cli("audit", entry, "--model", "reference/memorizer", "--fresh-seed", 987654321)
    audit_status = read_audit_status(board)
    assert "FLAGGED" in result.output and audit_status.state == "audited"
    assert audit_status.record.fresh_set.public == 100 and audit_status.record.fresh_set.low > 50
    assert "987654321" not in next(board.glob("audits/*/*")).read_text(encoding="utf-8")
    cli("audit", entry, "--model", "reference/memorizer")
    assert read_audit_status(board).record.fresh_set == audit_status.record.fresh_set


def test_audit_submission_writes_and_returns_record(board, entry):
    agreements = []
    audit, audit_path = audit_submission(
        "acme-7b", "reference/oracle", sample_size=100, on_agreement=agreements.append
    )
    assert audit == read_audit_status(board).record and audit_path.is_file()
    assert agreements == [audit.agreement] and (audit.agreement.calls, audit.agreement.passed) == (100, True)


def test_audit_resumes_after_served_model_change_only_if_allowed(cli, server, hosted_entry):
    def create_response(body):
        server.served_model = "m-old" if len(server.requests) < 20 else "m-new"
        return server.build_completion(body, create_hashing_model(body["messages"]))

    server.create_response = create_response
    arguments = ["audit", "acme-7b", "--model=served", "--sample=100"]
    result = cli(*arguments)
    assert result.exit_code == 1 and "--allow-model-change" in result.output
    assert cli(*arguments, "--allow-model-change").exit_code == 0


def test_audit_sends_named_key_and_records_no_private_value(cli, board, server, hosted_entry, monkeypatch):
    monkeypatch.setenv("GATEWAY_LOGIN", "private-key")
    arguments = ["--model=/home/me/private-project/ckpt", '--extra={"x-gateway-auth": "private-value"}']
    assert cli("audit", "acme-7b", "--sample=100", "--api-key-env=GATEWAY_LOGIN", *arguments).exit_code == 0
    assert {request.headers["Authorization"] for request in server.raw_requests} == {"Bearer private-key"}
    [record_path] = board.glob("audits/*/*.json")
    assert "private" not in record_path.read_text()
    assert read_audit_status(board).record.asked == "ckpt"
