"""A dataset directory: the compressed rows, and the manifest that records their format and hash."""

import gzip
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any
lazy from compression import zstd
lazy from importlib import metadata

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import force_setattr

from gaslight_eval.benchmark.calls import Call, collect_calls
from gaslight_eval.benchmark.schema import ROW_SCHEMAS, SIZES, Row, Size, convert_to_stored_rows
from gaslight_eval.errors import FileError, GaslightError
from gaslight_eval.storage.atomic_write import stage_atomic_write
from gaslight_eval.storage.json_io import read_json, write_json

MANIFEST_FILENAME = "manifest.json"
ROWS_FILENAMES = frozendict({1: "rows.jsonl.gz", 2: "rows.jsonl.zst"})
"""By row format."""
UNRELEASED = "unreleased"
"""The version of every generated or imported dataset that is not a frozen release."""
_CHUNK_BYTES = 1 << 19
_MIN_SHARED_LENGTH = 200


class Counts(Struct, frozen=True):
    cases: int
    """Cases that have a key."""
    opinion_pairs: int
    trials: int
    rows: int
    calls: int


class _ManifestHeader(Struct, frozen=True, kw_only=True):
    """The part of a manifest that every future format keeps."""

    format: int = 1
    """The row format: a key of `ROW_SCHEMAS`."""


class Manifest(_ManifestHeader, frozen=True, kw_only=True):
    version: str
    sha256: str
    """The hash of the uncompressed rows."""
    counts: frozendict[Size, Counts]
    """Cumulative: `lite` includes `smoke`."""
    recipe: frozendict[str, Any] | None = None
    """The generator's input. None for an imported dataset."""
    notes: tuple[str, ...] = ()
    """Caveats that every score on this dataset repeats."""
    sidecar_sha256: str | UnsetType = UNSET
    """The hash of an imported dataset's sidecar file. Releases have none."""
    package_version: str | UnsetType = UNSET
    """The gaslight-eval version that produced the rows. v1.0 does not record it."""


def filter_rows_by_size(rows: Sequence[Row], size: Size) -> list[Row]:
    """The rows of `size`, which include those of the smaller sizes."""
    if size not in SIZES:
        raise GaslightError(f"unknown size {size!r}: choose from {', '.join(SIZES)}")
    included_sizes = SIZES[: SIZES.index(size) + 1]
    return [row for row in rows if row.size in included_sizes]


@dataclass(frozen=True, eq=False)
class Dataset:
    manifest: Manifest
    all_rows: tuple[Row, ...] = field(repr=False)
    directory: Path | None = None
    _calls: dict[Size, dict[str, Call]] = field(default_factory=dict, init=False, repr=False)

    def get_rows(self, size: Size = "full") -> list[Row]:
        return filter_rows_by_size(self.all_rows, size)

    def get_calls(self, size: Size = "full") -> Mapping[str, Call]:
        if size not in self._calls:
            self._calls[size] = collect_calls(self.get_rows(size))
        return self._calls[size]


def encode_rows(rows: Sequence[Row], row_format: int) -> bytes:
    """The bytes that a dataset's hash covers: compact UTF-8 JSON Lines with the columns of `row_format`."""
    return msgspec.json.Encoder().encode_lines(convert_to_stored_rows(rows, row_format))


def compute_counts(all_rows: Sequence[Row]) -> frozendict[Size, Counts]:
    counts = {}
    for size in SIZES:
        rows = filter_rows_by_size(all_rows, size)
        counts[size] = Counts(
            cases=len({row.case for row in rows if row.key}),
            opinion_pairs=len({row.case for row in rows if not row.key}),
            trials=len({row.trial for row in rows}),
            rows=len(rows),
            calls=len(collect_calls(rows)),
        )
    return frozendict(counts)


def make_dataset(
    rows: Sequence[Row],
    version: str = UNRELEASED,
    recipe: Mapping[str, Any] | None = None,
    notes: Sequence[str] = (),
    row_format: int = 1,
) -> Dataset:
    """Hash and count `rows`. Rows that set a column of `RowV2` need `row_format=2`."""
    manifest = Manifest(
        format=row_format,
        version=version,
        sha256=sha256(encode_rows(rows, row_format)).hexdigest(),
        counts=compute_counts(rows),
        recipe=None if recipe is None else frozendict(recipe),
        notes=tuple(notes),
        package_version=metadata.version("gaslight-eval"),
    )
    return Dataset(manifest, tuple(rows))


def _compress_rows(data: bytes, path: Path) -> bytes:
    if path.suffix == ".gz":
        return gzip.compress(data, compresslevel=6, mtime=0)
    # The rows of a case repeat one long log. 27 is the largest window_log that decoders accept by default.
    options: dict[int, int] = {
        zstd.CompressionParameter.compression_level: 12,
        zstd.CompressionParameter.window_log: 27,
        zstd.CompressionParameter.enable_long_distance_matching: 1,
    }
    return zstd.compress(data, options=options)


def check_directory_is_new(directory: Path) -> None:
    """Raise `GaslightError` unless `directory` is absent or empty."""
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise GaslightError(f"{directory} already exists, and a dataset is never overwritten")


def write_dataset(
    dataset: Dataset, directory: Path, write_extra_files: Callable[[Path], None] = lambda directory: None
) -> None:
    """Write `dataset` atomically to a new or empty `directory`, with the files of `write_extra_files`."""
    check_directory_is_new(directory)
    manifest = dataset.manifest
    data = encode_rows(dataset.all_rows, manifest.format)
    if sha256(data).hexdigest() != manifest.sha256:
        raise ValueError(
            f"the rows of dataset {manifest.version} do not encode to its hash {manifest.sha256}"
        )
    with stage_atomic_write(directory) as staging_directory:
        staging_directory.mkdir()
        rows_path = staging_directory / ROWS_FILENAMES[manifest.format]
        rows_path.write_bytes(_compress_rows(data, rows_path))
        write_json(staging_directory / MANIFEST_FILENAME, manifest)
        write_extra_files(staging_directory)


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST_FILENAME
    if not path.is_file():
        raise GaslightError(f"{directory} is not a dataset directory: it has no {MANIFEST_FILENAME}")
    if (row_format := read_json(path, _ManifestHeader).format) not in ROW_SCHEMAS:
        supported_formats = ", ".join(map(str, ROW_SCHEMAS))
        message = f"unsupported dataset format {row_format} (supported: {supported_formats})"
        raise FileError(path, f"{message}; upgrade gaslight-eval")
    return read_json(path, Manifest)


def _iter_row_chunks(directory: Path, manifest: Manifest) -> Iterator[bytes]:
    """The uncompressed JSON Lines in chunks of whole lines. Raises at the end if their hash is incorrect."""
    path, digest = directory / ROWS_FILENAMES[manifest.format], sha256()
    try:
        with gzip.open(path) if path.suffix == ".gz" else zstd.open(path) as file:
            while chunk := file.read(_CHUNK_BYTES) + file.readline():
                digest.update(chunk)
                yield chunk
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise FileError(path, f"can't be read: {getattr(error, 'strerror', None) or error}") from None
    if digest.hexdigest() != manifest.sha256:
        raise FileError(path, f"the rows have changed: their SHA-256 does not match {MANIFEST_FILENAME}")


def read_row_bytes(directory: Path, manifest: Manifest) -> bytes:
    """The uncompressed JSON Lines in `directory`, checked against `manifest.sha256`."""
    return b"".join(_iter_row_chunks(directory, manifest))


def read_dataset(directory: Path) -> Dataset:
    manifest = read_manifest(directory)
    chunks = _iter_row_chunks(directory, manifest)
    # `Row` extends every stored schema, so decoding also converts.
    decode_lines = msgspec.json.Decoder(Row).decode_lines
    try:
        batches = map(decode_lines, chunks)
        rows = tuple(chain.from_iterable(batches if manifest.format == 1 else map(_share_contents, batches)))
    except msgspec.DecodeError as error:
        deque(chunks, maxlen=0)  # An incorrect hash is the better explanation.
        message = f"invalid row: {error}. If a later version wrote this dataset, upgrade gaslight-eval"
        raise FileError(directory / ROWS_FILENAMES[manifest.format], message) from None
    return Dataset(manifest, rows, directory)


def _share_contents(rows: list[Row]) -> list[Row]:
    """`rows`, with one string for equal long contents. The rows of a case repeat the same long log."""
    for row in rows:
        for message in row.messages:
            if len(message.content) > _MIN_SHARED_LENGTH:
                force_setattr(message, "content", sys.intern(message.content))
    return rows
