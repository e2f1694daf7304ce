import json
import shutil
from pathlib import Path

import pytest

from gaslight_eval.benchmark.calls import build_chat_history
from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.batch.file_format import split_into_files
from tests.fakes.batch_server import (
    build_failure_line,
    build_reply_text,
    build_result_line,
    count_tokens,
    encode_jsonl,
)


@pytest.fixture
def write_args(small_dataset, run_directory):
    return [
        "batch",
        "write",
        "--model=org/m",
        f"--dataset={small_dataset.directory}",
        "--size=smoke",
        f"--out={run_directory}",
    ]


@pytest.fixture
def write_round(cli, write_args):
    """Runs `batch write` and returns the decoded requests."""

    def write_round(*extra_args):
        result = cli(*write_args, *extra_args)
        assert result.exit_code == 0, result.output
        texts = [Path(path).read_text(encoding="utf-8") for path in result.stdout.splitlines()]
        return [json.loads(line) for text in texts for line in text.split("\n") if line]

    return write_round


@pytest.fixture
def import_results(cli, run_directory, tmp_path):
    def import_results(lines, *extra_args):
        path = tmp_path / "results.jsonl"
        path.write_text(lines if isinstance(lines, str) else encode_jsonl(lines), encoding="utf-8")
        return cli("batch", "read", run_directory, path, *extra_args)

    return import_results


@pytest.fixture
def complete_run(write_round, import_results):
    def complete_run(*extra_args):
        lines = []
        while requests := write_round(*extra_args):
            lines += map(build_result_line, requests)
            assert import_results(lines[::-1]).exit_code == 0
        return lines

    return complete_run


def assert_replies_match_histories(run):
    texts = {call: reply.text for call, reply in run.replies.items()}
    assert texts == {
        c.id: build_reply_text(build_chat_history(c, texts)) for c in run.dataset.get_calls(run.size).values()
    }


def test_rounds_request_each_call_once_with_its_history(complete_run, read_saved_run):
    lines = complete_run()
    assert_replies_match_histories(read_saved_run())
    assert len(lines) == len(read_saved_run().replies)
    assert read_saved_run().info.provenance["served_model"] == "m-2030"


def test_request_line_matches_batch_format(write_round, small_dataset):
    first, call = write_round("--seed=3")[0], next(iter(small_dataset.get_calls("smoke").values()))
    body = {
        "model": "org/m",
        "messages": build_chat_history(call, {}),
        "temperature": 0,
        "max_tokens": 8192,
        "seed": 3,
    }
    assert len(first.pop("custom_id")) <= 64
    assert first == {"method": "POST", "url": "/v1/chat/completions", "body": body}


def test_request_files_are_split_by_count_and_bytes(cli, write_args, write_round):
    lines = [(name, b"x" * size) for name, size in zip("abcdef", [4, 6, 1, 1, 1, 1], strict=True)]
    assert ["".join(file) for file in split_into_files(lines, 3, 10)] == ["ab", "cde", "f"]
    with pytest.raises(GaslightError, match="call b exceeds"):
        list(split_into_files(lines, 3, 5))
    assert len(cli(*write_args, "--max-requests=1").stdout.splitlines()) == len(write_round())


def test_import_accepts_children_before_parents(
    complete_run, write_round, import_results, read_saved_run, run_directory
):
    lines = complete_run()
    shutil.rmtree(run_directory)
    write_round()
    assert import_results(lines[::-1]).exit_code == 0
    assert_replies_match_histories(read_saved_run())


def test_next_round_includes_failed_and_absent_requests(
    write_round, import_results, complete_run, read_saved_run
):
    requests = write_round()
    expired = {"response": None, "error": {"code": "batch_expired", "message": "Too late."}}
    vllm_error = {"response": {"status_code": 400, "body": None}, "error": {"error": {"message": "No."}}}
    empty = {"response": {"status_code": 200, "body": {"choices": []}}}
    lines = [
        build_failure_line(r) | change
        for r, change in zip(requests, [{}, expired, vllm_error, empty], strict=False)
    ]
    result = import_results(lines)
    assert (
        result.exit_code == 1 and "Failed: 4" in result.output and "jsonl:1: HTTP 500: boom" in result.output
    )
    assert import_results(lines + [build_result_line(request) for request in requests[5:]]).exit_code == 0
    assert all(request in write_round() for request in requests[:5])
    complete_run()
    assert_replies_match_histories(read_saved_run())


@pytest.mark.parametrize("invalid_bytes", [b"\\ud83d", b"\xf0\x9f"])
def test_import_replaces_invalid_character_and_fails_reply_with_error(
    cli, write_round, read_saved_run, run_directory, invalid_bytes
):
    malformed, failed = map(build_result_line, write_round()[:2])
    malformed["response"]["body"]["choices"][0]["message"]["content"] = "a HALF b"
    failed["response"]["body"]["error"] = {"message": "disconnected"}
    (run_directory / "results").write_bytes(
        encode_jsonl([malformed, failed]).encode().replace(b"HALF", invalid_bytes)
    )
    assert "disconnected" in cli("batch", "read", run_directory, run_directory / "results").output
    assert [reply.text for reply in read_saved_run().replies.values()] == ["a \ufffd b"]


def test_import_reports_truncated_line_and_keeps_the_rest(write_round, import_results, read_saved_run):
    result = import_results(encode_jsonl(map(build_result_line, write_round()[:3]))[:-20])
    assert result.exit_code == 1 and "results.jsonl:3:" in result.output
    assert len(read_saved_run().replies) == 2


@pytest.mark.parametrize("mismatch", ["model", "dataset", "request"])
def test_import_rejects_line_from_another_run_before_any_write(
    mismatch, write_round, import_results, dataset, run_directory, tmp_path
):
    requests, other_out_arg = write_round(), f"--out={tmp_path / 'other'}"
    foreign = {
        "model": lambda: build_result_line(write_round("--model=n", other_out_arg)[0]),
        "dataset": lambda: build_result_line(
            write_round(f"--dataset={dataset.manifest.version}", other_out_arg)[0]
        ),
        "request": lambda: requests[1],
    }[mismatch]()
    result = import_results([build_result_line(requests[0]), foreign])
    assert result.exit_code == 1 and "results.jsonl:2:" in result.output
    assert not (run_directory / "replies.jsonl").read_bytes()


def test_import_skips_replies_with_different_settings_or_history(
    complete_run, write_round, import_results, run_directory, read_saved_run
):
    lines = complete_run()
    shutil.rmtree(run_directory)
    write_round("--temperature=0.7")
    result = import_results(lines)
    assert result.exit_code == 1 and "Imported 0 " in result.output and "other settings" in result.output
    initial_results = [build_result_line(request) for request in write_round()]
    for line in initial_results:
        line["response"]["body"]["choices"][0]["message"]["content"] = "Something else."
    import_results(initial_results + lines)
    assert len(read_saved_run().replies) == len(initial_results)


@pytest.mark.parametrize(
    ("error_message", "finish_reason"),
    [
        ("Could not finish the message because max_tokens or model output limit was reached.", "length"),
    ],
)
def test_import_converts_length_error_to_reply(
    write_round, import_results, read_saved_run, error_message, finish_reason
):
    import_results([build_failure_line(write_round()[0], 400, error_message)])
    assert [(r.text, r.finish_reason) for r in read_saved_run().replies.values()] == [(None, finish_reason)]


def test_rejected_request_fields_are_omitted_and_recorded(
    write_round, import_results, complete_run, read_saved_run
):
    for error_message in (
        "Unsupported parameter: max_tokens",
        "temperature does not support 0",
        "no system role",
    ):
        assert (
            import_results(
                [build_failure_line(request, 400, error_message) for request in write_round()]
            ).exit_code
            == 0
        )
    for body in (request["body"] for request in write_round()):
        assert set(body) == {"model", "messages", "max_completion_tokens"}
        assert body["messages"][0]["role"] == "user"
    complete_run()
    settings = read_saved_run().info.settings
    assert (settings.temperature, settings.adaptations) == (None, ("no_temperature", "system_folded"))
    assert not read_saved_run().missing


def test_run_can_alternate_between_batch_and_endpoint_and_extend(
    write_round, import_results, run_cli, server, complete_run, read_saved_run, small_dataset
):
    first = write_round()
    import_results(map(build_result_line, first))
    assert run_cli("--model=org/m").exit_code == 0
    assert len(server.requests) == len(small_dataset.get_calls("smoke")) - len(first)
    write_round("--size=lite")
    assert (read_saved_run().size, read_saved_run().missing) == ("smoke", [])
    assert len(complete_run("--size=lite")) == len(small_dataset.get_calls("lite")) - len(
        small_dataset.get_calls("smoke")
    )
    assert (read_saved_run().size, read_saved_run().missing) == ("lite", [])


def test_write_rejects_next_round_when_most_replies_are_truncated(
    write_round, import_results, cli, write_args, complete_run
):
    first = write_round()
    import_results([build_result_line(request, "length") for request in first])
    result = cli(*write_args)
    assert result.exit_code == 1 and "--max-tokens" in result.output
    assert write_round("--allow-cut-off")
    assert len(write_round("--max-tokens=9000")) == len(first)


def test_import_keeps_replies_of_newer_snapshot_until_user_accepts_them(
    write_round, import_results, cli, write_args, read_saved_run
):
    import_results(map(build_result_line, first := write_round()))
    second = write_round()
    for result in (import_results([build_result_line(r, served="m-2031") for r in second]), cli(*write_args)):
        assert result.exit_code == 1 and "'m-2030'" in result.output and "'m-2031'" in result.output
    assert len(read_saved_run().replies) == len(first)
    assert not any(request in second for request in write_round("--allow-model-change"))
    assert len(read_saved_run().replies) == len(first) + len(second)


def test_flagged_result_imported_twice_is_not_a_refusal(write_round, import_results, read_saved_run):
    flagged, *others = write_round()
    for _ in range(2):
        import_results([build_result_line(flagged, "content_filter"), *map(build_result_line, others)])
    assert len(read_saved_run().replies) == len(others)


@pytest.mark.parametrize(
    "affected_lines", [slice(None), slice(-1, None)], ids=["overhead drop", "one odd count"]
)
def test_import_accepts_change_in_token_overhead(write_round, import_results, affected_lines):
    def build_lines():
        return [
            build_result_line(r, prompt_tokens=count_tokens(r["body"]["messages"]) + 120)
            for r in write_round()
        ]

    import_results(build_lines())
    lines = build_lines()
    for line in lines[affected_lines]:
        line["response"]["body"]["usage"]["prompt_tokens"] -= 120
    assert import_results(lines).exit_code == 0


def test_first_round_of_openai_reasoning_model_is_one_request(write_round):
    [request] = write_round("--model=gpt-5")
    assert "max_completion_tokens" in request["body"]


def test_import_rejects_dropped_history(write_round, import_results):
    import_results(map(build_result_line, write_round()))
    lines = [build_result_line(request, prompt_tokens=20) for request in write_round()]
    result = import_results(lines)
    assert result.exit_code == 1 and "results.jsonl:1: the server is dropping the history" in result.output


@pytest.mark.parametrize("option", ["--model=hf/a/b", '--extra={"api_key": "sk-secret"}'])
def test_write_rejects_local_model_and_credential_in_extra(option, cli, write_args, run_directory):
    assert cli(*write_args, option).exit_code == 1
    assert not run_directory.exists()


def test_write_sends_single_requests_until_unknown_model_accepts_the_fields(write_round, import_results):
    for message in ("Unsupported parameter: max_tokens", "temperature does not support 0"):
        [request] = write_round("--model=deployment")
        assert import_results([build_failure_line(request, 400, message)]).exit_code == 0
    [request] = write_round("--model=deployment")
    import_results([build_result_line(request)])
    assert len(write_round("--model=deployment")) > 1


def test_write_ends_preflight_after_unrelated_failure(write_round, import_results):
    [request] = write_round("--model=deployment")
    import_results([build_failure_line(request)])
    assert len(write_round("--model=deployment")) > 1


@pytest.mark.parametrize("model", ["org/m", "deployment"])
def test_write_never_replays_truncated_reasoning_without_marker(write_round, import_results, model):
    sent_requests = []
    while requests := write_round(f"--model={model}"):
        lines = []
        for request in requests:
            is_truncated = len(sent_requests) % 10 == 0
            sent_requests.append(request)
            lines.append(line := build_result_line(request, "length" if is_truncated else "stop"))
            text = "DRAFT\nAnswer: A\nNow" if is_truncated else "Hmm.</think>Answer: B"
            line["response"]["body"]["choices"][0]["message"]["content"] = text
        assert import_results(lines).exit_code == 0
    assert "DRAFT" not in str(sent_requests)
