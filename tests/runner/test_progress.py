from gaslight_eval.runner import progress


def test_track_progress_excludes_slow_start_from_remaining_time(capsys, monkeypatch):
    clock = iter([0, *range(3600, 7200, 60)])
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    with progress.track_progress(total=100, completed=50) as advance:
        for _ in range(20):
            advance()
    assert capsys.readouterr().err.endswith("70 of 100 calls, about 0:30:00 left\n")
