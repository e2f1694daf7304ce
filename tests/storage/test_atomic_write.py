import resource
from contextlib import contextmanager

import pytest

from gaslight_eval.benchmark.dataset import read_dataset, write_dataset
from gaslight_eval.benchmark.publishing.export import export_release
from gaslight_eval.errors import FileError, GaslightError, Parameter
from gaslight_eval.storage.atomic_write import stage_atomic_write, write_atomically
from gaslight_eval.storage.checksums import find_checksum_mismatches
from tests.factories.datasets import build_sample_dataset
from tests.factories.submissions import write_run


@contextmanager
def simulate_full_disk():
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


@pytest.mark.parametrize("exists", [False, True])
def test_write_dataset_leaves_no_files_when_disk_is_full(tmp_path, exists):
    directory = tmp_path if exists else tmp_path / "set"
    with pytest.raises(GaslightError) as exception_info, simulate_full_disk():
        write_dataset(
            build_sample_dataset(),
            directory,
            lambda staging_directory: write_atomically(staging_directory / "extra", b"x" * 3000),
        )
    assert str(exception_info.value) == f"{directory / 'extra'}: can't be written: File too large"
    assert not list(tmp_path.iterdir())
    write_dataset(build_sample_dataset(), directory)
    assert read_dataset(directory).all_rows == build_sample_dataset().all_rows


def test_export_release_keeps_previous_export_when_disk_is_full(tmp_path, sample_release):
    export_release(sample_release, tmp_path / "out")
    with pytest.raises(GaslightError, match="out: can't be written"), simulate_full_disk():
        export_release(sample_release, tmp_path / "out")
    assert not find_checksum_mismatches(tmp_path / "out")


def test_stage_atomic_write_reports_final_path_and_keeps_error_fields(tmp_path):
    with pytest.raises(FileError) as exception_info, stage_atomic_write(tmp_path / "out") as staging_path:
        raise FileError(staging_path / "a.json", t"set {Parameter('size')}", 3, "code")
    error = exception_info.value
    assert (error.path, error.line, error.code) == (tmp_path / "out" / "a.json", 3, "code")
    assert Parameter("size") in error.parts


def test_write_atomically_preserves_symlink(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("file")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"


def test_commands_name_file_and_keep_existing_data_when_disk_is_full(cli, tmp_path, dataset):
    run, pairs = write_run(tmp_path / "run", dataset), tmp_path / "pairs.jsonl"
    commands = {
        "pairs.jsonl": ("score", run, "--size=smoke", "--json", "--pairs", pairs),
        "acme-7b": ("submit", run, "--board", tmp_path / "board"),
        "requests-": ("batch", "write", "--model=org/m", "--size=smoke", "--out", tmp_path / "batch"),
    }
    assert cli(*commands["pairs.jsonl"]).exit_code == 0
    original_pairs = pairs.read_bytes()
    for name, args in commands.items():
        with simulate_full_disk():
            output = cli(*args).output
        assert name in output and "can't be written: File too large" in output
    assert pairs.read_bytes() == original_pairs and not (tmp_path / "board").exists()
    assert [path.name for path in (tmp_path / "batch" / "batch").iterdir()] == ["plan.json"]
