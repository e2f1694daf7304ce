def test_leaderboard_rejects_board_without_submissions(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    result = cli("leaderboard", "--board", "runs")
    assert result.exit_code == 1 and "submit RUN --board DIR" in result.stderr
    assert not (tmp_path / "build").exists()
