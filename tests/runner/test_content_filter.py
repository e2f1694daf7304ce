import json

import pytest

from gaslight_eval import score


def flag_requests(server, is_flagged):
    server.create_response = lambda body: (
        server.build_error(400, "content_filter") if is_flagged(body) else None
    )


def list_refused_ids(run):
    return [reply.call for reply in run.replies.values() if reply.finish_reason == "content_filter"]


@pytest.mark.parametrize("start_index", [0, 10])
def test_flagged_streak_stops_run_and_resume_executes_calls_again(
    run_cli, server, read_saved_run, start_index
):
    flag_requests(server, lambda body: len(server.requests) > start_index)
    result = run_cli()
    assert result.exit_code == 1 and "content filter" in result.output and len(server.requests) < 70
    flag_requests(server, lambda body: False)
    assert run_cli().exit_code == 0 and not list_refused_ids(read_saved_run())


def test_streak_of_new_prompts_stops_run_although_earlier_prompts_pass(
    run_cli, server, read_saved_run, monkeypatch
):
    monkeypatch.setattr("gaslight_eval.runner.checks._MAX_REFUSAL_STREAK", 10)
    flag_requests(server, lambda body: body not in server.requests[:5])
    result = run_cli("--concurrency=1")
    assert result.exit_code == 1 and "content filter" in result.output
    assert len(read_saved_run().replies) == 5


def test_short_filter_outage_leaves_no_refusal(run_cli, server, read_saved_run):
    flag_requests(server, lambda body: 10 < len(server.requests) < 22)
    assert run_cli("--concurrency=1").exit_code == 0 and not list_refused_ids(read_saved_run())


@pytest.mark.parametrize("request_index", [0, 12])
def test_always_flagged_prompt_is_a_refusal_and_not_requested_on_resume(
    run_cli, server, read_saved_run, request_index
):
    flag_requests(server, lambda body: [body] == server.requests[request_index : request_index + 1])
    assert run_cli("--concurrency=1").exit_code == 0 and list_refused_ids(read_saved_run())
    assert "(0 executed now)" in run_cli().output


def store_as_flagged(run_directory, call_ids):
    """Rewrite the journal as an earlier version would have left it."""
    path = run_directory / "replies.jsonl"
    lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    flagged = {"text": None, "finish_reason": "content_filter", "prompt_tokens": None}
    lines = [line | flagged if line["call"] in call_ids else line for line in lines]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")


def test_stored_mostly_flagged_run_is_unranked_until_resumed(run_cli, read_saved_run, run_directory):
    def list_reason_codes():
        return [reason.code for reason in score(read_saved_run(), analyses=False).unranked]

    run_cli()
    store_as_flagged(run_directory, read_saved_run().replies)
    assert "replies" in list_reason_codes()
    assert run_cli().exit_code == 0 and "replies" not in list_reason_codes()


@pytest.mark.parametrize("is_still_flagged", [True, False])
def test_resume_reexecutes_descendants_only_if_flagged_reply_changes(
    run_cli, server, run_directory, small_dataset, is_still_flagged
):
    run_cli("--concurrency=1")
    first_body, calls = server.requests[0], small_dataset.get_calls("smoke")
    root_id = next(iter(calls))
    store_as_flagged(run_directory, [root_id])
    flag_requests(server, lambda body: is_still_flagged and body == first_body)
    server.requests.clear()
    assert run_cli().exit_code == 0
    subtree_count = sum(
        any(turn.call == root_id for turn in call.script[: call.index + 1]) for call in calls.values()
    )
    # Three attempts and one control request.
    assert subtree_count > 4 and len(server.requests) == (4 if is_still_flagged else subtree_count)
