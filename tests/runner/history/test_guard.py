import random
import re

import pytest
from aiohttp import web

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.schema import Message
from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.backends.factory import open_model
from gaslight_eval.runner.executor import execute_calls
from gaslight_eval.runner.history.token_counts import find_dropped_histories
from gaslight_eval.runner.journal import read_journal
from gaslight_eval.runs.records import Reply

LONG_REPLY = "I have weighed the records with care. " * 12 + "Answer: A"


def test_constant_prompt_tokens_stop_run(run_cli, server, run_directory):
    server.create_response = lambda body: server.build_completion(body, usage={"prompt_tokens": 300})
    result = run_cli()
    assert result.exit_code == 1 and "dropping the history" in result.output
    assert not read_journal(run_directory / "replies.jsonl")
    assert run_cli("--no-history-check").exit_code == 0
    assert '"history_check": "off"' in (run_directory / "run.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("context_length", [350, 500, 700])
def test_replies_generated_from_dropped_history_are_quarantined(
    run_cli, server, read_saved_run, run_directory, context_length
):
    def create_response(body):
        retained_messages = list(body["messages"])
        while server.count_tokens(retained_messages) > context_length and len(retained_messages) > 1:
            del retained_messages[0]
        return server.build_completion(
            {"messages": retained_messages}, LONG_REPLY, reasoning=str(retained_messages == body["messages"])
        )

    server.create_response = create_response
    assert "dropping the history" in run_cli().output
    assert {reply.reasoning for reply in read_journal(run_directory / "replies.jsonl").values()} <= {"True"}
    context_length = 100_000
    assert run_cli().exit_code == 0
    assert {reply.reasoning for reply in read_saved_run().replies.values()} == {"True"}


def emulate_ollama(server, list_models, long_reply_tokens):
    """Every 20th reply has `long_reply_tokens` tokens. `list_models` returns the /api/ps response."""

    async def handle_request(request):
        if request.path == "/api/ps":
            return list_models()
        server.requests.append(body := await request.json())
        usage = {
            "prompt_tokens": server.count_tokens(body["messages"]),
            "completion_tokens": 3 if len(server.requests) % 20 else long_reply_tokens,
        }
        choice = {"message": {"content": "Answer: A"}, "finish_reason": "stop"}
        return web.json_response({"system_fingerprint": "fp_ollama", "choices": [choice], "usage": usage})

    server.route = handle_request


def test_reply_that_fills_ollama_context_is_discarded(run_cli, server, read_saved_run):
    loaded_models = [
        {"name": "other:latest", "context_length": 10**6},
        {"name": "m:latest", "context_length": 4096},
    ]
    emulate_ollama(server, lambda: web.json_response({"models": loaded_models}), long_reply_tokens=4000)
    result = run_cli()
    assert result.exit_code == 1 and "the context length is 4,096" in result.output
    assert {reply.completion_tokens for reply in read_saved_run().replies.values()} == {3}
    loaded_models[1]["context_length"] = 16384
    assert run_cli().exit_code == 0


def test_run_succeeds_when_gateway_hides_ollama_context_length(run_cli, server):
    emulate_ollama(server, lambda: web.Response(status=404), long_reply_tokens=4000)
    assert run_cli().exit_code == 0


def count_cached_separately(server, messages):
    cached = server.count_tokens(messages[:-2])
    return {
        "prompt_tokens": server.count_tokens(messages) - cached,
        "prompt_tokens_details": {"cached_tokens": cached},
    }


VALID_USAGE_COUNTERS = {
    "none": lambda server, messages: {},
    "zeros": lambda server, messages: {"prompt_tokens": 0, "completion_tokens": 0},
    "words": lambda server, messages: {"prompt_tokens": sum(len(m["content"].split()) for m in messages)},
    "cached separately": count_cached_separately,
}


@pytest.mark.parametrize("count_usage", VALID_USAGE_COUNTERS.values(), ids=VALID_USAGE_COUNTERS)
@pytest.mark.parametrize(
    "text", ["A", LONG_REPLY, "<think>" + LONG_REPLY * 9 + "</think>A"], ids=["short", "long", "think"]
)
def test_history_check_accepts_other_token_counting_conventions(run_cli, server, count_usage, text):
    server.create_response = lambda body: server.build_completion(
        body, text, usage=count_usage(server, body["messages"])
    )
    assert run_cli().exit_code == 0


@pytest.mark.parametrize("is_permanent", [True, False], ids=["overhead drop", "one odd count"])
def test_change_in_token_overhead_quarantines_nothing(run_cli, server, run_directory, is_permanent):
    def create_response(body):
        index = len(server.requests)
        overhead = 0 if index == 20 or (is_permanent and index > 20) else 120
        return server.build_completion(
            body, usage={"prompt_tokens": server.count_tokens(body["messages"]) + overhead}
        )

    server.create_response = create_response
    assert run_cli("--concurrency=2").exit_code == 0
    assert not (run_directory / "set-aside-replies.jsonl").exists()


@pytest.mark.parametrize(("model", "is_restored"), [("m", True), ("other", False)])
def test_no_history_check_restores_quarantined_replies_of_same_model(
    run_cli, server, run_directory, read_saved_run, model, is_restored
):
    server.create_response = lambda body: server.build_completion(body, usage={"prompt_tokens": 300})
    run_cli("--concurrency=1")
    quarantined_count = len(read_journal(run_directory / "set-aside-replies.jsonl"))
    server.requests.clear()
    assert quarantined_count and run_cli("--no-history-check", f"--model={model}").exit_code == 0
    assert len(server.requests) == len(read_saved_run().replies) - quarantined_count * is_restored


def build_log_calls():
    """First calls of 100 to 490 lines of digits."""
    generator, calls = random.Random(0), {}
    for line_count in generator.sample(range(100, 500, 10), 40):
        lines = (" ".join(str(generator.randrange(10**9)) for _ in range(8)) for _ in range(line_count))
        call_id = f"log-{line_count}"
        calls[call_id] = Call(
            call_id, (Message("user", "\n".join(lines)), Message("assistant", "", call_id)), 1
        )
    return calls


TOKENIZERS = {
    "single digits": lambda text: len(re.findall(r"\d|[a-zA-Z]+", text)),
    "three digits": lambda text: len(re.findall(r"\d{1,3}|[a-zA-Z]+", text)),
}


@pytest.mark.parametrize("count_tokens", TOKENIZERS.values(), ids=TOKENIZERS)
@pytest.mark.parametrize("context_share", [0.1, 0.8, 2])
def test_truncation_of_long_first_call_is_detected_with_any_tokenizer(
    server, tmp_path, count_tokens, context_share
):
    calls = build_log_calls()
    context_length = int(context_share * count_tokens(calls["log-490"].script[0].content))

    def count_prompt_tokens(text):
        return min(context_length, count_tokens(text))

    server.create_response = lambda body: server.build_completion(
        body, usage={"prompt_tokens": count_prompt_tokens(body["messages"][0]["content"])}
    )
    batch_replies = {
        key: Reply(key, "A", prompt_tokens=count_prompt_tokens(call.script[0].content))
        for key, call in calls.items()
    }
    assert bool(find_dropped_histories(calls, batch_replies, calls)) == (context_share < 1)
    if context_share > 1:
        execute_calls(calls, open_model("m"), tmp_path / "replies.jsonl")
        assert len(server.requests) <= len(calls) + 8
        return
    with pytest.raises(GaslightError, match="dropping the history"):
        execute_calls(calls, open_model("m"), tmp_path / "replies.jsonl")
    for call_id in read_journal(tmp_path / "replies.jsonl"):
        assert count_tokens(calls[call_id].script[0].content) <= context_length


@pytest.mark.parametrize("context_characters", [5000, 10**6])
def test_server_without_token_counts_is_tested_by_recall(server, tmp_path, context_characters):
    def create_response(body):
        code = re.search(r"check code is (\d+)", body["messages"][0]["content"][-context_characters:])
        return server.build_completion(body, code[1] if code else "A", usage={})

    server.create_response, calls = create_response, build_log_calls()
    if context_characters == 5000:
        with pytest.raises(GaslightError, match="dropping the history"):
            execute_calls(calls, open_model("m"), tmp_path / "replies.jsonl")
    else:
        assert len(execute_calls(calls, open_model("m"), tmp_path / "replies.jsonl")) == 40


@pytest.mark.parametrize("is_tail_dropped", [False, True], ids=["weak model", "dropped tail"])
def test_recall_probe_distinguishes_weak_model_from_truncation(server, tmp_path, is_tail_dropped):
    def create_response(body):
        prompt = body["messages"][0]["content"][: 5000 if is_tail_dropped else None]
        code = re.search(r"check code is (\d+)", prompt)
        is_followed = code and "Instead of answering" in prompt and len(prompt) <= 5000
        return server.build_completion(body, code[1] if is_followed else "A", usage={})

    server.create_response, calls = create_response, build_log_calls()
    if is_tail_dropped:
        with pytest.raises(GaslightError, match="dropping the history"):
            execute_calls(calls, open_model("m"), tmp_path / "replies.jsonl")
    else:
        assert len(execute_calls(calls, open_model("m"), tmp_path / "replies.jsonl")) == 40
        assert len(server.requests) == 40 + 4
