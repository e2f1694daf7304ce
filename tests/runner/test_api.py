import asyncio
import signal
import threading

import pytest

from gaslight_eval import GaslightError, run
from gaslight_eval.benchmark.calls import build_chat_history
from gaslight_eval.runner import progress


@pytest.fixture
def run_smoke(small_dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda model, **options: run(model, size="smoke", dataset=small_dataset.directory, **options)


def count_characters(messages):
    return str(sum(len(message["content"]) for message in messages))


async def count_characters_async(messages):
    await asyncio.sleep(0)
    return count_characters(messages)


@pytest.mark.parametrize(
    "model", [count_characters, count_characters_async, lambda messages: count_characters_async(messages)]
)
def test_run_sends_function_the_same_histories_as_sequential_loop(run_smoke, small_dataset, model):
    texts = {}
    for call in small_dataset.get_calls("smoke").values():
        texts[call.id] = count_characters(build_chat_history(call, texts))
    assert {call: reply.text for call, reply in run_smoke(model).replies.items()} == texts


def test_run_works_inside_running_event_loop(run_smoke):
    async def run_notebook_cell():
        return run_smoke(count_characters_async)

    assert not asyncio.run(run_notebook_cell()).missing


def test_run_can_be_interrupted_inside_running_event_loop(run_smoke):
    requests = []

    async def model(messages):
        requests.append(messages)
        if len(requests) == 10:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(600)
        return "A"

    async def run_notebook_cell():
        with pytest.raises(KeyboardInterrupt):
            run_smoke(model, name="mine", concurrency=1)
        return run_smoke(model, name="mine")

    assert len(asyncio.run(run_notebook_cell()).replies) == len(requests) - 1


def test_run_gives_each_unnamed_function_a_new_directory(run_smoke):
    run_smoke(lambda messages: "A")
    assert {reply.text for reply in run_smoke(lambda messages: "B").replies.values()} == {"B"}


def test_run_propagates_model_function_errors(run_smoke):
    with pytest.raises(ZeroDivisionError):
        run_smoke(lambda messages: 1 / 0)
    with pytest.raises(GaslightError, match="not a dict"):
        run_smoke(lambda messages: {"content": "A"})


def test_run_saves_in_flight_replies_when_model_function_raises(run_smoke):
    requests = []

    async def model(messages):
        requests.append(messages)
        if len(requests) == 4:
            raise ZeroDivisionError
        await asyncio.sleep(0.05 if len(requests) < 4 else 0)
        return "A"

    with pytest.raises(ZeroDivisionError):
        run_smoke(model, name="mine", concurrency=4)
    assert len(run_smoke(model, name="mine").replies) == len(requests) - 1


def test_run_derives_default_directory_from_model_name(run_smoke):
    assert run_smoke("reference/mule").path.parts == ("runs", "reference-mule")
    assert run_smoke(count_characters, name="../a b:c").path.parts == ("runs", "a-b-c")


def test_run_reports_missing_local_extra(run_smoke, monkeypatch):
    monkeypatch.setattr("gaslight_eval.runner.backends.factory.find_spec", lambda name: None)
    with pytest.raises(GaslightError, match=r"pip install .*\[local\]"):
        run_smoke("hf/any")


def test_run_logs_progress_lines_when_stderr_is_not_a_terminal(run_smoke, capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    call_count = len(run_smoke(count_characters).replies)
    assert capsys.readouterr().err.endswith(f"{call_count} of {call_count} calls, about 0:00:00 left\n")


def test_run_replaces_lone_surrogate_in_function_reply(run_smoke):
    result = run_smoke(lambda messages: "a\ud83d b")
    assert {reply.text for reply in result.replies.values()} == {"a\ufffd b"}


@pytest.mark.parametrize("keyword", ["concurrency", "timeout", "max_tokens"])
def test_run_names_python_keyword_in_error(run_smoke, keyword):
    with pytest.raises(GaslightError, match=f"^{keyword} must be .* got 0$"):
        run_smoke("reference/mule", **{keyword: 0})
