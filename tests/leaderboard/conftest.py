import pytest

from tests.factories.submissions import write_run


@pytest.fixture
def board(tmp_path, monkeypatch):
    """An empty leaderboard at the default location."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "leaderboard" / "submissions").mkdir(parents=True)
    return tmp_path / "leaderboard"


@pytest.fixture
def run(tmp_path, dataset):
    return write_run(tmp_path / "run", dataset)


@pytest.fixture
def entry(cli, board, run, dataset):
    """The directory of a valid submission in which every answer is correct."""
    result = cli("submit", run)
    assert result.exit_code == 0, result.output
    return board / "submissions" / dataset.manifest.version / "acme-7b"
