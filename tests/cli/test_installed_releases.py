"""The defaults with the real releases, which `default_release` hides from the other tests."""

import json

from gaslight_eval import load


def test_run_score_and_load_default_to_newest_release(installed_releases, cli, tmp_path):
    newest_version, run_directory = installed_releases[-1], tmp_path / "run"
    assert cli("run", "--model=reference/oracle", "--size=smoke", f"--out={run_directory}").exit_code == 0
    assert json.loads((run_directory / "run.json").read_bytes())["dataset_version"] == newest_version
    assert json.loads(cli("score", run_directory, "--json").stdout)["integrity"]["value"] == 100
    assert load("smoke") == load("smoke", newest_version)
