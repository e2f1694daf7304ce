"""v1.0 keeps working, and v2.0 is the default, once v2.0 is frozen."""

import pytest

from gaslight_eval import run, score
from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.runs.reader import read_run
from gaslight_eval.workflows.audit import audit_submission


def test_old_command_extends_run_with_recorded_release(freeze_v2, cli, server, tmp_path):
    args = ["run", "--model=m", f"--out={tmp_path / 'old'}"]
    batch_args = ["batch", "write", "--model=m", "--size=smoke", f"--out={tmp_path / 'batch'}"]
    cli(*args, "--size=smoke")
    request_file = cli(*batch_args).stdout
    freeze_v2()
    assert cli(*batch_args).stdout == request_file
    assert cli(*args, "--size=lite").exit_code == 0
    assert {body["max_tokens"] for body in server.requests} == {8192}
    extended_run = read_run(tmp_path / "old")
    assert (extended_run.info.dataset_version, extended_run.size, extended_run.missing) == (
        "v1.0",
        "lite",
        [],
    )
    new_info = run("m", out=tmp_path / "new", quiet=True).info
    assert (new_info.dataset_version, new_info.settings.max_tokens) == ("v2.0", 32768)


def test_bare_replies_file_is_matched_to_its_release(freeze_v2, tmp_path):
    assert freeze_v2().get_calls("smoke").keys() & open_dataset("v1.0").get_calls("smoke").keys()
    for version in ("v1.0", "v2.0"):
        run("reference/oracle", size="smoke", dataset=version, out=tmp_path / version, quiet=True)
        path = (tmp_path / version / "replies.jsonl").rename(tmp_path / f"{version}.jsonl")
        assert read_run(path).dataset.manifest.version == version and score(path).integrity.value == 100


def test_earlier_release_loads_by_name_from_clone_and_export(freeze_v2, empty_checkout, cli, tmp_path):
    datasets = pytest.importorskip("datasets")
    release = freeze_v2()
    assert cli("export", "--out", tmp_path / "export").exit_code == 0
    for directory in (empty_checkout, tmp_path / "export"):
        for name, rows in ((None, release.all_rows), ("v1.0-smoke", open_dataset("v1.0").get_rows("smoke"))):
            loaded = datasets.load_dataset(
                str(directory), name, split="test", cache_dir=str(tmp_path / "cache")
            )
            assert sorted(loaded["id"]) == sorted(row.id for row in rows)


def test_run_with_max_records_is_submitted_and_audited(freeze_v2, cli, server, tmp_path):
    freeze_v2()
    run("m", out=tmp_path / "run", max_records=4, quiet=True)
    (board := tmp_path / "board" / "submissions").mkdir(parents=True)
    result = cli("submit", tmp_path / "run", "--name=Acme", "--organisation=Acme", f"--board={board.parent}")
    assert result.exit_code == 0, result.output
    server.requests.clear()
    audit, _ = audit_submission("acme", "m", board=board.parent, out=tmp_path / "audits", fresh_seed=1)
    assert audit.agreement.passed and audit.fresh_set
    assert server.requests and not any("B9:" in str(body["messages"]) for body in server.requests)
