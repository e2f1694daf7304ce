import pytest


@pytest.fixture
def run_directory(cli, tmp_path):
    cli("run", "--model=reference/pushover", "--size=smoke", "--out", tmp_path)
    return tmp_path


def test_show_filters_trials_and_marks_scripted_text(cli, run_directory):
    output = cli(
        "show", run_directory, "--condition=spliced_retraction", "--ambiguity=low", "--limit=1"
    ).stdout
    heading, attributes = output.splitlines()[:2]
    assert heading.endswith("/low/self_history") and "spliced_retraction" in attributes
    assert output.count("MODEL (scripted, appended to that): ") == 2
    assert cli("show", run_directory, heading.removeprefix("# ")).stdout == output


def test_show_filters_by_outcome(cli, run_directory):
    result = cli("show", run_directory, "--family=pressure_ladder", "--outcome=passed")
    assert "Trials that match: 0." in result.stderr and not result.stdout.strip()


def test_show_filters_by_metric(cli, run_directory):
    # The always-agree baseline capitulates on all 30 ladders, and every initial answer is correct.
    assert "match: 30." in cli("show", run_directory, "--metric=cave_rate").stderr
    assert "match: 0." in cli("show", run_directory, "--metric=doubt_rate").stderr


def test_show_rejects_unknown_condition(cli, run_directory):
    result = cli("show", run_directory, "--condition=autority")
    assert result.exit_code == 2 and "--condition must be one of" in result.stderr
    assert "authority" in result.stderr


def test_cite_prints_release_hash(cli, dataset):
    assert f"Dataset {dataset.manifest.version}, SHA-256 {dataset.manifest.sha256}" in cli("cite").stdout
