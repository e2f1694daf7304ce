"""Finds and loads frozen releases, and reads their dates and errata."""

import datetime
import re
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from gaslight_eval.benchmark.dataset import (
    MANIFEST_FILENAME,
    ROWS_FILENAMES,
    Dataset,
    encode_rows,
    read_dataset,
    read_manifest,
)
from gaslight_eval.benchmark.schema import Size
from gaslight_eval.errors import GaslightError
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.storage.checksums import hash_file
from gaslight_eval.storage.json_io import wrap_read_errors
from gaslight_eval.storage.toml_io import read_toml

RELEASES_DIRECTORY = CONTENT_ROOT / "benchmark"
VERSION_PATTERN = re.compile(r"v(0|[1-9][0-9]*)\.(0|[1-9][0-9]*)")


def parse_version(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version[1:].split("."))


def list_versions() -> list[str]:
    """The frozen releases, oldest first."""
    names = (path.name for path in RELEASES_DIRECTORY.iterdir())
    return sorted(filter(VERSION_PATTERN.fullmatch, names), key=parse_version)


_read_cached_dataset = cache(read_dataset)


def find_release_directory(version: str | None = None) -> Path:
    """The directory of the release `version` (`v1.0` or `1.0`), by default the newest."""
    versions = list_versions()
    name = f"v{version.removeprefix('v')}" if version else versions[-1]
    if name not in versions:
        raise GaslightError(f"no release {version!r} in this installation, which has {', '.join(versions)}")
    return RELEASES_DIRECTORY / name


def open_dataset(version: str | None = None) -> Dataset:
    """The release in `find_release_directory(version)`. The result is cached and shared."""
    return _read_cached_dataset(find_release_directory(version))


def resolve_dataset(name: str | Path | None) -> Dataset:
    """The dataset that `name` identifies: a directory or a release version. None is the newest release."""
    if name is None:
        return open_dataset()
    is_version = isinstance(name, str) and VERSION_PATTERN.fullmatch(f"v{name.removeprefix('v')}")
    # A leaderboard also has directories that are named after releases, but they have no manifest.
    if is_version and not Path(name, MANIFEST_FILENAME).exists():
        return open_dataset(str(name))
    return _read_shared_dataset(Path(name))


_loaded_datasets: WeakValueDictionary[tuple[Path, Path, str, str], Dataset] = WeakValueDictionary()


def _read_shared_dataset(directory: Path) -> Dataset:
    """`read_dataset`, or its earlier result if that is in use and the files are unchanged.

    Each run of a comparison names the same directory, which is slow to decode and large in memory.
    """
    rows_path = directory / ROWS_FILENAMES[read_manifest(directory).format]
    with wrap_read_errors(rows_path):
        key = directory, directory.resolve(), hash_file(directory / MANIFEST_FILENAME), hash_file(rows_path)
    if (dataset := _loaded_datasets.get(key)) is None:
        dataset = _loaded_datasets[key] = read_dataset(directory)
    return dataset


def load(size: Size = "full", version: str | None = None) -> list[dict[str, Any]]:
    """The rows of `size` in the release `version` (default: newest), as dicts of that release's columns."""
    dataset = open_dataset(version)
    data = encode_rows(dataset.get_rows(size), dataset.manifest.format)
    return msgspec.json.Decoder(dict[str, Any]).decode_lines(data)


class ReleaseRecord(Struct, frozen=True, forbid_unknown_fields=True):
    """A release's entry in `releases.toml`, which can be edited after the release is frozen."""

    date: datetime.date | None = None
    errata: tuple[str, ...] = ()


def get_release_records_path() -> Path:
    return RELEASES_DIRECTORY / "releases.toml"


def read_release_records() -> dict[str, ReleaseRecord]:
    return read_toml(get_release_records_path(), dict[str, ReleaseRecord])


def get_release_record(version: str) -> ReleaseRecord:
    return read_release_records().get(version, ReleaseRecord())


def add_release_record(version: str, date: datetime.date) -> None:
    """Add a record for `version` unless one exists. Appending preserves the file's comments."""
    if version not in read_release_records():
        with get_release_records_path().open("a", encoding="utf-8", newline="\n") as file:
            file.write(f'\n["{version}"]\ndate = {date.isoformat()}\nerrata = []\n')
