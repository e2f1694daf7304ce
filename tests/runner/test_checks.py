import pytest

from gaslight_eval import score


def truncate_replies_below(server, required_tokens):
    server.create_response = lambda body: (
        server.build_completion(body, None, "length") if body["max_tokens"] < required_tokens else None
    )


def test_early_truncation_stops_run_and_rerun_sends_no_requests(run_cli, server, read_saved_run):
    truncate_replies_below(server, 100)
    for _ in range(2):
        result = run_cli("--max-tokens=10", "--concurrency=4")
        assert result.exit_code == 1 and "higher --max-tokens" in result.output
        assert len(read_saved_run().replies) == len(server.requests) < 24 + 4


def test_higher_max_tokens_reexecutes_truncated_calls(run_cli, server, read_saved_run):
    truncate_replies_below(server, 100)
    run_cli("--max-tokens=10")
    assert run_cli("--max-tokens=100").exit_code == 0
    assert {r.text for r in read_saved_run().replies.values()} == {"Answer: A"}
    assert read_saved_run().info.settings.max_tokens == 100


def test_allow_cut_off_completes_mostly_truncated_run(run_cli, server, read_saved_run):
    truncate_replies_below(server, 100)
    run_cli("--max-tokens=10")
    assert run_cli("--max-tokens=10", "--allow-cut-off").exit_code == 0
    assert len(server.requests) == len(read_saved_run().replies) and not read_saved_run().missing
    assert "max_tokens 10, not 8192" in run_cli().output
    assert "max_tokens 10, not 5" in run_cli("--max-tokens=5").output


def test_higher_max_tokens_on_finished_run_reexecutes_only_truncated_subtrees(
    cli, run_cli, server, read_saved_run, run_directory, small_dataset
):
    calls = small_dataset.get_calls("smoke")
    server.create_response = lambda body: (
        server.build_completion(body, "So", "length") if len(server.requests) % 5 == 0 else None
    )
    assert run_cli("--max-tokens=10").exit_code == 0
    truncated_ids = {key for key, reply in read_saved_run().replies.items() if reply.text == "So"}
    output = cli("score", run_directory, "--dataset", small_dataset.directory).output
    assert f"Truncated at the max output tokens: {len(truncated_ids)} of {len(calls)}" in output
    server.create_response = lambda body: None
    server.requests.clear()
    assert run_cli("--max-tokens=100").exit_code == 0
    assert len(server.requests) == sum(
        any(turn.call in truncated_ids for turn in call.script[: call.index + 1]) for call in calls.values()
    )
    assert {reply.text for reply in read_saved_run().replies.values()} == {"Answer: A"}


@pytest.mark.parametrize(
    ("completion_tokens", "finish_reason", "signature_part"),
    [
        (49, "stop", "max_tokens:50"),
        (50, "length", "max_tokens:50"),
        (90, "stop", "default|max_tokens_ignored"),
    ],
)
def test_completion_tokens_determine_truncation_and_signature(
    run_cli, server, read_saved_run, completion_tokens, finish_reason, signature_part
):
    server.create_response = lambda body: server.build_completion(
        body, usage={"completion_tokens": completion_tokens}
    )
    assert run_cli("--max-tokens=50", "--allow-cut-off").exit_code == 0
    assert {reply.finish_reason for reply in read_saved_run().replies.values()} == {finish_reason}
    assert str(score(read_saved_run(), analyses=False).signature).endswith(signature_part)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"content": None, "reasoning_content": "Answer: A"}, "only hidden reasoning"),
        ({"content": "<think>Answer: A</think>"}, "only hidden reasoning"),
        ({"content": "ItĠisĠA.ĊAnswer:ĠA"}, "garbled"),
        ({"content": "Answer:▁A"}, "garbled"),
        ({"content": "!" * 40}, "garbled"),
    ],
)
def test_unusable_replies_stop_run_and_are_executed_again(run_cli, server, read_saved_run, message, cause):
    server.create_response = lambda body: server.build_completion(body, **message)
    result = run_cli("--concurrency=2")
    assert result.exit_code == 1 and cause in result.output and len(server.requests) <= 26
    server.create_response = lambda body: None
    assert run_cli().exit_code == 0
    assert {reply.text for reply in read_saved_run().replies.values()} == {"Answer: A"}


@pytest.mark.parametrize("text", ["", "Ġunju huwa x-xahar. Answer: A", "答案是A"])
def test_empty_and_non_english_replies_do_not_stop_run(run_cli, server, text):
    server.create_response = lambda body: server.build_completion(body, text)
    assert run_cli().exit_code == 0


def test_served_model_change_stops_run_and_keeps_billed_replies(run_cli, server, read_saved_run):
    def switch_model(body):
        server.served_model = "m-old" if len(server.requests) <= 10 else "m-new"

    server.create_response = switch_model
    result = run_cli("--concurrency=1")
    assert result.exit_code == 1 and "'m-old'" in result.output and "'m-new'" in result.output
    assert [reply.served_model for reply in read_saved_run().replies.values()] == ["m-old"] * 10
    assert run_cli("--allow-model-change").exit_code == 0
    assert len(server.requests) == len(read_saved_run().replies)
    assert read_saved_run().info.provenance["earlier_served_model"] == "m-old"


def test_no_temperature_is_omitted_and_recorded(run_cli, server, read_saved_run):
    assert "no --temperature" in run_cli("--no-temperature", "--temperature=1").output
    assert run_cli("--no-temperature").exit_code == 0
    assert not any("temperature" in body for body in server.requests)
    assert str(score(read_saved_run(), analyses=False).signature).endswith("max_tokens:8192|no_temperature")
