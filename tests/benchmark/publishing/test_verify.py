import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gaslight_eval.benchmark.publishing.freeze import refresh_root_files
from gaslight_eval.benchmark.publishing.verify import verify_releases
from gaslight_eval.storage.checksums import list_files, write_checksums
from tests.factories.datasets import build_sample_dataset, freeze_sample_release, regenerate_sample_dataset


def collect_errors(regenerate_dataset=regenerate_sample_dataset):
    return "\n".join(map(str, verify_releases(regenerate_dataset).errors))


def regenerate_with_changed_prompt(manifest):
    return build_sample_dataset("Fine?", manifest.format)


def test_verify_releases_detects_one_changed_byte_in_any_file_of_old_release(sample_release):
    freeze_sample_release("v1.1", "Fine?")
    assert not collect_errors()
    names = list_files(sample_release.directory)
    assert len(names) == 9
    for path in (sample_release.directory / name for name in names):
        data = path.read_bytes()
        # Byte 4 is the gzip header's timestamp, which decompression ignores.
        for index in (4, len(data) // 2, len(data) - 1):
            path.write_bytes(data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :])
            assert "v1.0" in collect_errors(), (path, index)
        path.write_bytes(data)


def test_verify_command_reports_added_and_missing_files(sample_release, cli):
    (sample_release.directory / "notes.txt").touch()
    (sample_release.directory / "data" / "lite.parquet").unlink()
    result = cli("verify")
    assert result.exit_code == 1
    assert "notes.txt: is not listed" in result.output
    assert "lite.parquet: is missing" in result.output


def test_verify_releases_detects_deleted_release(sample_release):
    freeze_sample_release("v1.1")
    shutil.rmtree(sample_release.directory)
    assert "v1.0 has no directory" in collect_errors()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"calls": 6', b'"calls": 7', "counts do not match"),
        (b"v1.0", b"v1.1", "version is 'v1.1', expected 'v1.0'"),
        (b'256": "', b'256": "0', "SHA-256 does not match"),
    ],
)
def test_verify_releases_detects_wrong_manifest_with_valid_checksums(sample_release, old, new, message):
    path = sample_release.directory / "manifest.json"
    path.write_bytes(path.read_bytes().replace(old, new))
    write_checksums(sample_release.directory)
    assert message in collect_errors()


@pytest.mark.parametrize(
    "corrupt_file",
    [
        lambda path: pq.write_table(pq.read_table(path).slice(1), path),
        lambda path: pq.write_table(pq.read_table(path).append_column("request", pa.nulls(3)), path),
        lambda path: pq.write_table(pq.read_table(path).drop_columns("tie"), path),
        lambda path: path.write_bytes(b"not parquet"),
        lambda path: path.unlink(),
    ],
    ids=["missing row", "extra column", "missing column", "invalid", "deleted"],
)
def test_verify_releases_detects_wrong_parquet_with_valid_checksums(sample_release, corrupt_file):
    corrupt_file(sample_release.directory / "data" / "lite.parquet")
    write_checksums(sample_release.directory)
    assert "lite.parquet: does not match the release's rows" in collect_errors()


def test_verify_releases_regenerates_every_release(sample_release):
    newer_releases = [freeze_sample_release("v1.1", "Fine?"), freeze_sample_release("v2.0", row_format=2)]
    result = verify_releases(regenerate_sample_dataset)
    assert result.reproduced == tuple(release.manifest for release in (sample_release, *newer_releases))
    assert (result.errors, result.superseded) == ((), ())


def test_verify_releases_requires_newest_release_of_each_format_to_be_reproducible(sample_release):
    expected = "v1.0: the recipe now generates different rows, from row 1 (007/manipulated)"
    assert expected in collect_errors(regenerate_with_changed_prompt)
    freeze_sample_release("v2.0", "Fine?", row_format=2)
    assert expected in collect_errors(regenerate_with_changed_prompt)


def test_verify_releases_accepts_superseded_release(sample_release):
    freeze_sample_release("v1.1", "Fine?")
    result = verify_releases(regenerate_with_changed_prompt)
    assert (result.errors, result.superseded) == ((), (sample_release.manifest,))


@pytest.mark.parametrize("name", [".huggingface.yaml", "CITATION.cff"])
def test_verify_releases_rejects_stale_root_file_until_refreshed(sample_release, empty_checkout, name):
    (empty_checkout / name).write_bytes(b"version: v0.1\n")
    assert f"{name}: is out of date" in collect_errors()
    refresh_root_files(sample_release)
    assert not collect_errors()
