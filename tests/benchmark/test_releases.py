import pytest

from gaslight_eval.benchmark.releases import list_versions, load, open_dataset, resolve_dataset
from gaslight_eval.errors import GaslightError
from tests.factories.datasets import convert_to_records, freeze_sample_release


def test_list_versions_sorts_numerically(sample_release):
    freeze_sample_release("v1.9")
    freeze_sample_release("v1.10")
    assert list_versions() == ["v1.0", "v1.9", "v1.10"]
    assert open_dataset().manifest.version == "v1.10"
    with pytest.raises(GaslightError, match=r"which has v1\.0, v1\.9, v1\.10"):
        open_dataset("v2.0")


def test_resolve_dataset_shares_directory_until_its_rows_change(sample_release):
    dataset = resolve_dataset(sample_release.directory)
    assert resolve_dataset(sample_release.directory) is dataset
    (sample_release.directory / "rows.jsonl.gz").write_bytes(b"")
    with pytest.raises(GaslightError, match="the rows have changed"):
        resolve_dataset(sample_release.directory)


def test_load_returns_exactly_the_columns_of_each_release(sample_release):
    newer_release = freeze_sample_release("v2.0", row_format=2)
    assert load() == convert_to_records(newer_release)
    assert load("smoke", "1.0") == convert_to_records(sample_release)[::3]
    assert list(load()[0]) == [*load(version="v1.0")[0], "record_count", "request", "answer_format"]
