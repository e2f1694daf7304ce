from tests.leaderboard.conftest import board, entry, run

__all__ = ["board", "entry", "run"]
