"""`max_records`, context overflows and lowered token limits, on a format 2 dataset."""

import pytest

from gaslight_eval import GaslightError, run, score
from gaslight_eval.leaderboard.submissions.metadata import build_run_command
from gaslight_eval.runner.context_limits import TokenLimitSelector
from gaslight_eval.runs.reader import read_run


@pytest.fixture
def run_records(record_dataset, run_directory, server):
    options = {"size": "smoke", "out": run_directory, "dataset": record_dataset.directory, "quiet": True}
    return lambda **keywords: run("m", **options, **keywords)


def count_overflows(completed_run):
    return sum(reply.finish_reason == "context_overflow" for reply in completed_run.replies.values())


def test_token_limit_selector_lowers_limit_only_for_longer_prompts():
    selector = TokenLimitSelector(1024)
    assert selector.record_rejection(100, 1024) and selector.record_rejection(200, 512)
    assert [selector.select_limit(length) for length in (99, 100, 199, 200)] == [1024, 512, 512, 256]
    assert not selector.record_rejection(200, 256)


def test_raising_max_records_extends_run(run_records, record_dataset, run_directory, server):
    calls = record_dataset.get_calls("smoke")
    limited_run = run_records(max_records=1, check_history=False)
    assert {calls[call_id].row.record_count for call_id in limited_run.replies} == {1, None}
    assert score(limited_run).lower_bound and "--max-records 1 " in build_run_command(limited_run.info)
    assert not score(run_records(check_history=False)).lower_bound
    assert score(run_records(max_records=1)).integrity == score(limited_run).integrity
    assert len(server.requests) == len(calls)
    assert read_run(run_directory, record_dataset.directory).max_records is None


def test_larger_size_takes_its_own_max_records(record_dataset, run_directory):
    keywords = {"dataset": record_dataset.directory, "out": run_directory}
    run("reference/oracle", size="smoke", **keywords)
    run("reference/oracle", size="lite", max_records=1, **keywords)
    scorecard = score(run_directory, dataset=record_dataset.directory, analyses=False)
    assert scorecard.complete and scorecard.lower_bound
    run("reference/oracle", size="lite", **keywords)
    assert score(run_directory, dataset=record_dataset.directory, analyses=False).integrity.value == 100


def test_max_records_requires_record_counts(small_dataset, run_directory):
    with pytest.raises(GaslightError, match="requires a dataset with record counts"):
        run("reference/oracle", dataset=small_dataset.directory, out=run_directory, max_records=4)


def test_dry_run_applies_max_records_and_token_density(cli, record_dataset):
    calls = [call for call in record_dataset.get_calls("smoke").values() if call.row.record_count != 16]
    messages = [message for call in calls for message in call.script[: call.index]]
    tokens = sum(len(message.content) / 2.5 + (150 if message.call else 0) for message in messages)
    options = [f"--dataset={record_dataset.directory}", "--size=smoke", "--max-records=4"]
    output = cli("run", "--model=m", "--dry-run", *options).output
    assert f"{len(calls)} calls" in output and f"{round(tokens):,} in" in output


def test_resume_executes_overflowed_calls_again(run_records, record_dataset, run_directory, server):
    def reject_long_prompt(body):
        # This message doesn't say whether the prompt or max_tokens is too large.
        return server.build_error(400, "Request too large") if "A8" in str(body["messages"]) else None

    server.create_response = reject_long_prompt
    calls = record_dataset.get_calls("smoke").values()
    expected_count = sum(call.row.record_count == 16 for call in calls)
    assert count_overflows(run_records()) == expected_count > 0
    server.create_response = lambda body: server.build_error(401, "No.")
    with pytest.raises(GaslightError, match="API key"):
        run_records()
    assert count_overflows(read_run(run_directory, record_dataset.directory)) == expected_count
    server.create_response, server.requests = lambda body: None, []
    assert count_overflows(run_records(check_history=False)) == 0
    assert len(server.requests) == expected_count


def test_account_token_limit_is_not_an_overflow(run_records, server):
    server.create_response = lambda body: server.build_error(429, "Request too large on tokens per min")
    with pytest.raises(GaslightError, match="have no reply"):
        run_records()
