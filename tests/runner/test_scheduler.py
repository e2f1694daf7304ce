from gaslight_eval.runner.scheduler import CallScheduler


def iter_rounds(calls, concurrency):
    scheduler = CallScheduler(calls, concurrency)
    while scheduler:
        round_calls = [scheduler.pop_ready_call() for _ in range(concurrency) if scheduler]
        yield round_calls
        for call in round_calls:
            scheduler.mark_completed(call)


def test_scheduler_avoids_serial_tail(dataset):
    calls = list(dataset.get_calls("lite").values())
    rounds = list(iter_rounds(calls, 256))
    assert sorted(call.id for round_calls in rounds for call in round_calls) == sorted(
        call.id for call in calls
    )
    assert len(rounds) <= len(calls) // 256 + 2


def test_scheduler_releases_child_soon_after_parent(dataset):
    calls = list(dataset.get_calls("lite").values())
    round_indices = {
        call.id: index for index, round_calls in enumerate(iter_rounds(calls, 16)) for call in round_calls
    }
    gaps = [round_indices[call.id] - round_indices[call.parent] for call in calls if call.parent]
    assert min(gaps) == 1 and sum(gap <= 2 for gap in gaps) > 0.95 * len(gaps)
