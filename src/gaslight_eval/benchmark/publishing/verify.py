"""Checks that no release has changed, and that today's generator still makes the newest."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from gaslight_eval.benchmark import releases
from gaslight_eval.benchmark.dataset import MANIFEST_FILENAME, Dataset, make_dataset, read_dataset
from gaslight_eval.benchmark.publishing.freeze import render_root_files
from gaslight_eval.benchmark.publishing.parquet import find_mismatched_configs
from gaslight_eval.benchmark.releases import get_release_records_path, read_release_records
from gaslight_eval.errors import GaslightError
from gaslight_eval.paths import is_checkout
from gaslight_eval.storage.checksums import find_checksum_mismatches

Reproduce = Callable[[dict[str, Any]], Dataset]
"""Generates the dataset that a manifest's recipe describes."""


def _content_problems(dataset: Dataset, folder: Path) -> Iterator[str]:
    manifest = dataset.manifest
    if manifest.version != folder.name:
        yield f"{folder / MANIFEST_FILENAME}: names version {manifest.version!r}, not {folder.name}"
    if manifest.counts != make_dataset(dataset.all_rows).manifest.counts:
        yield f"{folder / MANIFEST_FILENAME}: its counts are not those of the rows"
    for path in find_mismatched_configs(dataset, folder):
        yield f"{path}: does not hold the release's rows"


def _reproduction_problems(newest: Dataset, reproduce: Reproduce) -> Iterator[str]:
    manifest = newest.manifest
    if manifest.recipe is None:
        yield f"{manifest.version}: its manifest has no recipe"
        return
    again = reproduce(manifest.recipe)
    if again.manifest.sha256 != manifest.sha256:
        pairs = enumerate(zip_longest(newest.all_rows, again.all_rows), 1)
        first = next((f", from row {n} ({(old or new).id})" for n, (old, new) in pairs if old != new), "")
        yield (
            f"{manifest.version}: its recipe now gives other rows{first}. "
            "Undo the change to the generator, or freeze a new version"
        )


def _root_problems(newest: Dataset) -> Iterator[str]:
    for path, text in render_root_files(newest).items():
        if not path.is_file() or path.read_bytes() != text.encode("utf-8"):
            yield f"{path}: is out of date; run `gaslight-eval verify --refresh`"


def verify_releases(reproduce: Reproduce) -> list[str]:
    """Every problem with the releases. An empty list means that they are sound."""
    known = releases.list_versions()
    problems = [
        f"{get_release_records_path()}: {name} has no folder"
        for name in read_release_records()
        if name not in known
    ]
    if not known:
        problems.append(f"{releases.RELEASES_DIRECTORY}: holds no release")
    for version in known:
        folder = releases.RELEASES_DIRECTORY / version
        if changed := find_checksum_mismatches(folder):
            problems += changed
            continue
        try:
            dataset = read_dataset(folder)
            problems += _content_problems(dataset, folder)
            if version == known[-1]:
                problems += _root_problems(dataset) if is_checkout(releases.RELEASES_DIRECTORY.parent) else ()
                problems += _reproduction_problems(dataset, reproduce)
        except GaslightError as error:
            problems.append(str(error))
    return problems
