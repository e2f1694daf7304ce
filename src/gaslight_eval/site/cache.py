"""Caches each run's scores and pages, and each release's trials, keyed by a hash of all their inputs."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from hashlib import sha256
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import msgspec
from rich.console import Console
from rich.progress import track

from gaslight_eval.benchmark.dataset import Dataset
from gaslight_eval.benchmark.publishing.project_config import load_project_config
from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.garbage_collection import raise_collection_threshold
from gaslight_eval.leaderboard.entries import EntrySource
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.site.model_pages import write_model_pages
from gaslight_eval.site.output_directory import clear_directory
from gaslight_eval.site.transcript_data import write_trial_chunks
from gaslight_eval.storage.atomic_write import stage_atomic_write

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_CONTENT_DIRECTORIES = (
    CONTENT_ROOT / "evaluate",
    CONTENT_ROOT / "site" / "templates",
    CONTENT_ROOT / "site" / "theme",
)
_MAX_WORKERS = 4
_MIN_RUNS_PER_WORKER = 3


def update_cache(sources: Sequence[EntrySource], cache_directory: Path) -> list[Path]:
    """Return each source's cache entry, written by `write_model_pages` on a miss, and evict all others.

    The caller must have exclusive use of `cache_directory`.
    """
    code_hash = hash_code()
    directories = [cache_directory / _compute_cache_key(source, code_hash) for source in sources]
    misses = {path: source for path, source in zip(directories, sources, strict=True) if not path.is_dir()}
    console = Console(stderr=True)
    hide_progress = not misses or not console.is_terminal
    for _ in track(_write_entries(misses), "Scoring", len(misses), console=console, disable=hide_progress):
        pass
    _evict_entries(cache_directory, directories)
    return directories


def update_trial_cache(datasets: Iterable[Dataset], cache_directory: Path) -> dict[str, Path]:
    """By version, a directory with the output of `write_trial_chunks`. Evicts all others."""
    code_hash, directories = hash_code(), {}
    # Hidden, so that `update_cache` does not delete it.
    root = cache_directory / ".trials"
    root.mkdir(exist_ok=True)
    for dataset in datasets:
        key = _hash_inputs(code_hash, dataset.manifest.sha256, load_project_config())
        directory = directories[dataset.manifest.version] = root / key
        if not directory.is_dir():
            with stage_atomic_write(directory) as staging_directory:
                write_trial_chunks(dataset, staging_directory)
    _evict_entries(root, directories.values())
    return directories


def _evict_entries(cache_directory: Path, kept_directories: Iterable[Path]) -> None:
    clear_directory(cache_directory, keep_names={directory.name for directory in kept_directories})
    # A killed build leaves the hidden staging directories of `stage_atomic_write`.
    for staging_directory in cache_directory.glob(".writing-*"):
        shutil.rmtree(staging_directory)


def hash_code() -> str:
    """Hash the entire package and its content, because a list of the relevant modules could become stale."""
    packaged_content = _PACKAGE_DIRECTORY / "_content"
    paths = sorted(
        path for path in _PACKAGE_DIRECTORY.rglob("*.py") if not path.is_relative_to(packaged_content)
    )
    for directory in _CONTENT_DIRECTORIES:
        paths += sorted(path for path in directory.rglob("*") if path.is_file())
    paths.append(CONTENT_ROOT / "benchmark" / "markers.toml")
    file_hashes = [(path.name, sha256(path.read_bytes()).hexdigest()) for path in paths]
    return sha256(msgspec.json.encode([file_hashes, version("numpy"), version("scipy")])).hexdigest()


def _compute_cache_key(source: EntrySource, code_hash: str) -> str:
    manifest = open_dataset(source.version).manifest
    return _hash_inputs(
        code_hash,
        manifest.sha256,
        manifest.notes,
        source.path,
        source.submission.fingerprint if source.submission else None,
        source.audit,
        source.subset_limits,
        load_project_config(),
    )


def _hash_inputs(*inputs: object) -> str:
    return sha256(msgspec.json.encode(inputs)).hexdigest()[:32]


def _write_entries(sources_by_directory: Mapping[Path, EntrySource]) -> Iterator[None]:
    """Write the cache entries, in worker processes if there are enough, and yield once after each."""
    worker_count = min(_MAX_WORKERS, os.cpu_count() or 1, len(sources_by_directory) // _MIN_RUNS_PER_WORKER)
    if worker_count < 2:
        for directory, source in sources_by_directory.items():
            _write_entry(directory, source)
            yield
        return
    pool = ProcessPoolExecutor(worker_count, get_context("spawn"), raise_collection_threshold)
    try:
        futures = [pool.submit(_write_entry, *item) for item in sources_by_directory.items()]
        for future in as_completed(futures):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _write_entry(directory: Path, source: EntrySource) -> None:
    # Loaded outside the block, which would report a read error as a write error.
    run = source.load_run()
    with stage_atomic_write(directory) as staging_directory:
        write_model_pages(source, run, staging_directory)
