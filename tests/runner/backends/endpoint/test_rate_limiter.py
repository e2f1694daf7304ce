import asyncio
from time import monotonic

import pytest

from gaslight_eval.runner.backends.endpoint import retry


def test_http_429_retries_do_not_count_toward_max_attempts(run_cli, server, read_saved_run):
    rate_limit_count = 3 * retry.MAX_ATTEMPTS
    headers = {"Retry-After": "0.01"}
    server.create_response = lambda body: (
        server.build_error(429, "Slow down", headers) if len(server.requests) <= rate_limit_count else None
    )
    assert run_cli("--concurrency=1").exit_code == 0
    assert (
        len(server.requests) == rate_limit_count + len(read_saved_run().replies)
        and not read_saved_run().missing
    )


@pytest.mark.parametrize("seconds", [20, 300])
def test_no_request_is_sent_before_retry_after_elapses(run_cli, server, monkeypatch, seconds):
    skipped, sleep = [0.0], asyncio.sleep

    def read_clock():
        return monotonic() + skipped[0]

    async def skip_delay(rate_limiter, delay):
        skipped[0] += delay
        await sleep(0)

    monkeypatch.setattr("gaslight_eval.runner.backends.endpoint.rate_limiter.monotonic", read_clock)
    monkeypatch.setattr(
        "gaslight_eval.runner.backends.endpoint.rate_limiter.RateLimiter.sleep_unless_closed", skip_delay
    )
    rejection_times = []

    def create_response(body):
        if rejection_times and read_clock() >= rejection_times[0] + seconds:
            return None
        rejection_times.append(read_clock())
        return server.build_error(429, "Slow down", {"Retry-After": str(seconds)})

    server.create_response = create_response
    assert run_cli("--concurrency=1").exit_code == 0 and len(rejection_times) == 1


def test_run_aborts_when_retry_after_exceeds_rate_limit_timeout(run_cli, server):
    server.create_response = lambda body: server.build_error(429, "Daily limit", {"Retry-After": "80000"})
    assert "resumes later" in run_cli().output


def test_concurrency_halves_on_rate_limit_and_recovers(run_cli, server, dataset):
    first, halved, recovered = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def wait_for_active_count(gate, until_active):
        if server.active == until_active:
            gate.set()
        await asyncio.wait_for(gate.wait(), 20)

    async def create_response(body):
        if (number := len(server.requests)) <= 16:
            await wait_for_active_count(first, 16)
            return server.build_error(429, "Busy")
        # The limit falls to 8, and each reply adds 0.1: it stays under 10 for 19, and is back after 80.
        await (wait_for_active_count(halved, 8) if number <= 120 else wait_for_active_count(recovered, 16))
        if number <= 36:
            await asyncio.sleep(0.05)  # Only a client that had not backed off would use this to send more.
        return None

    server.create_response = create_response
    assert run_cli(f"--dataset={dataset.directory}", "--concurrency=16").exit_code == 0
    assert 8 <= max(server.active_counts[16:36]) <= 9
    assert max(server.active_counts[36:]) == 16


def test_connection_pool_does_not_limit_concurrency(run_cli, server, dataset):
    roots = sum(not call.parent for call in dataset.get_calls("smoke").values())
    full = asyncio.Event()

    async def create_response(body):
        if server.active == roots:
            full.set()
        await asyncio.wait_for(full.wait(), 20)

    server.create_response = create_response
    assert run_cli(f"--dataset={dataset.directory}", "--concurrency=256").exit_code == 0
    assert max(server.active_counts) >= roots > 100
