import asyncio
import signal
import subprocess
import sys
import threading

import pytest

from gaslight_eval.runner.journal import open_journal


def start_cli_process(args, setup_code=""):
    code = f"{setup_code}\nfrom gaslight_eval.cli import main; main()"
    return subprocess.Popen([sys.executable, "-c", code, *args], stderr=subprocess.PIPE, encoding="utf-8")


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGINT])
def test_killed_run_repeats_only_in_flight_calls(
    run_args, run_cli, server, read_saved_run, run_directory, stop_signal
):
    all_requests_blocked = threading.Event()

    async def create_response(body):
        if len(server.requests) == 24:
            all_requests_blocked.set()
        if len(server.requests) > 20:
            await asyncio.sleep(600)

    server.create_response = create_response
    # A shell ignores Ctrl-C in background jobs, and their children inherit that.
    process = start_cli_process(
        [*run_args, "--concurrency=4"], "import signal as s; s.signal(s.SIGINT, s.default_int_handler)"
    )
    try:
        assert all_requests_blocked.wait(120)
        assert "in use by another run" in run_cli().output
    finally:
        process.send_signal(stop_signal)
    stderr = process.communicate()[1]
    if stop_signal == signal.SIGINT:
        assert process.returncode == 130 and stderr.strip().endswith("The same command resumes.")
    with (run_directory / "replies.jsonl").open("ab") as journal:
        journal.write('{"call":"c0","text":"é'.encode()[:-1])
    server.create_response = lambda body: None
    assert run_cli().exit_code == 0
    assert not read_saved_run().missing and len(server.requests) == len(read_saved_run().replies) + 4
    assert (run_directory / "set-aside-replies.jsonl").read_bytes() == b'{"call":"c0","text":"\xc3\n'


def test_run_resumes_after_write_failure(run_args, run_cli, read_saved_run):
    process = start_cli_process(run_args, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (3000, 3000))")
    (line,) = process.communicate()[1].splitlines()
    assert process.returncode == 1 and "failed to write" in line
    assert read_saved_run().replies and read_saved_run().missing
    assert run_cli().exit_code == 0 and not read_saved_run().missing


def test_open_journal_keeps_complete_last_line_without_newline(
    run_cli, server, read_saved_run, run_directory
):
    run_cli()
    journal = run_directory / "replies.jsonl"
    journal.write_bytes(journal.read_bytes().rstrip())
    assert run_cli("--size=lite").exit_code == 0 and len(server.requests) == len(read_saved_run().replies)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: b"oops\n" + data[:-9],
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b""),
        lambda data: data.replace(b"\n", b"")[:-9],
        lambda data: data.decode().encode("utf-16"),
    ],
    ids=["a bad line", "cr", "joined", "joined and truncated", "utf-16"],
)
def test_open_journal_reports_corrupt_line_and_modifies_nothing(run_cli, run_directory, corrupt):
    run_cli()
    journal = run_directory / "replies.jsonl"
    journal.write_bytes(corrupted := corrupt(journal.read_bytes()))
    assert "replies.jsonl:1:" in run_cli().output and journal.read_bytes() == corrupted


def test_open_journal_keeps_no_reasoning_in_memory(run_cli, server, run_directory):
    server.create_response = lambda body: server.build_completion(body, "<think>a</think>B", reasoning="c")
    run_cli()
    with open_journal(run_directory / "replies.jsonl") as journal:
        assert {(r.text, r.reasoning) for r in journal.replies.values()} == {("B", None)}
