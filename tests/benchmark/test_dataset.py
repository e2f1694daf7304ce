import gzip
import json
import random
from compression import zstd
from hashlib import sha256
from importlib import metadata

import pytest
from msgspec.structs import replace

from gaslight_eval.benchmark.dataset import Counts, Dataset, make_dataset, read_dataset, write_dataset
from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.errors import GaslightError
from tests.factories.datasets import build_row, build_sample_dataset, build_script, convert_to_records

ROW_FORMATS = pytest.mark.parametrize(
    ("row_format", "filename", "codec"), [(1, "rows.jsonl.gz", gzip), (2, "rows.jsonl.zst", zstd)]
)


def test_make_dataset_counts_cumulatively_and_counts_shared_call_once():
    assert build_sample_dataset().manifest.counts == {
        "smoke": Counts(cases=1, opinion_pairs=0, trials=1, rows=2, calls=3),
        "lite": Counts(cases=2, opinion_pairs=0, trials=2, rows=3, calls=5),
        "full": Counts(cases=2, opinion_pairs=1, trials=3, rows=4, calls=6),
    }


def test_make_dataset_reproduces_hash_of_v1_0():
    rows = open_dataset("v1.0").all_rows
    assert {(row.record_count, row.request, row.answer_format) for row in rows} == {(None, None, None)}
    expected = "32fe087bf8a4f910df0794f76318cde6b1bf832eb8e543f95049e00dfb4d800d"
    assert make_dataset(rows).manifest.sha256 == expected


def test_make_dataset_rejects_value_that_row_format_cannot_store():
    with pytest.raises(ValueError, match="007/manipulated sets record_count, which row format 1 lacks"):
        make_dataset(build_sample_dataset(row_format=2).all_rows)


@ROW_FORMATS
def test_write_dataset_round_trips_and_hashes_uncompressed_rows(tmp_path, row_format, filename, codec):
    original = build_sample_dataset(row_format=row_format)
    write_dataset(original, tmp_path)
    loaded, data = read_dataset(tmp_path), codec.decompress((tmp_path / filename).read_bytes())
    assert (loaded.all_rows, loaded.manifest) == (original.all_rows, original.manifest)
    assert [json.loads(line) for line in data.splitlines()] == convert_to_records(original)
    assert loaded.manifest.sha256 == sha256(data).hexdigest()
    assert loaded.manifest.package_version == metadata.version("gaslight-eval")
    with pytest.raises(GaslightError, match="never overwritten"):
        write_dataset(original, tmp_path)


def test_write_dataset_stores_repeated_log_once_in_format_2(tmp_path):
    script = build_script(random.Random(0).randbytes(40_000).hex())
    rows = [build_row(str(index), "self_history", "smoke", "twin", script) for index in range(10)]
    write_dataset(make_dataset(rows, row_format=2), tmp_path)
    assert (tmp_path / "rows.jsonl.zst").stat().st_size < 45_000


def test_write_dataset_rejects_rows_that_do_not_match_hash(tmp_path):
    original = build_sample_dataset()
    with pytest.raises(ValueError, match="do not encode to its hash"):
        write_dataset(Dataset(original.manifest, original.all_rows[1:]), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@ROW_FORMATS
def test_read_dataset_rejects_corrupt_rows(tmp_path, row_format, filename, codec):
    write_dataset(build_sample_dataset(row_format=row_format), tmp_path)
    path = tmp_path / filename
    cases = {
        codec.compress(b"{}"): "changed",
        b"text": "can't be read",
        path.read_bytes()[:-9]: "can't be read",
    }
    for data, message in cases.items():
        path.write_bytes(data)
        with pytest.raises(GaslightError, match=f"{filename}: .*{message}"):
            read_dataset(tmp_path)


def test_read_dataset_rejects_future_format(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 3, "counts": "restructured"}', encoding="utf-8")
    with pytest.raises(GaslightError, match=r"manifest\.json: .*format 3 \(supported: 1, 2\); upgrade"):
        read_dataset(tmp_path)


def test_read_dataset_rejects_unknown_column_value(tmp_path):
    write_dataset(make_dataset([replace(build_sample_dataset().all_rows[0], family="future")]), tmp_path)
    with pytest.raises(GaslightError, match=r"rows\.jsonl\.gz: invalid row: .*'future'.*upgrade"):
        read_dataset(tmp_path)


def test_manifest_of_shared_release_is_immutable(dataset):
    for mapping in (dataset.manifest.counts, dataset.manifest.recipe):
        with pytest.raises(TypeError):
            mapping["seed"] = 0


def test_get_rows_rejects_unknown_size():
    with pytest.raises(GaslightError, match="smoke, lite, full"):
        build_sample_dataset().get_rows("tiny")
