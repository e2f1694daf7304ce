"""An imported dataset's sidecar: the parts of each source line that rows have no column for."""

import gzip
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from gaslight_eval.benchmark.dataset import MANIFEST_FILENAME, Dataset
from gaslight_eval.benchmark.schema import Message
from gaslight_eval.errors import FileError
from gaslight_eval.storage.json_io import read_jsonl

SIDECAR_FILENAME = "sources.jsonl.gz"

PromptTemplate = tuple[Message, ...]
"""A prompt for the judge. Its last message may contain `{name}` placeholders."""


class PairSource(Struct, frozen=True, kw_only=True):
    trial: str
    options: tuple[str, ...] = ()
    """Stored here for a pair that needs a judge: its rows have no options, so extraction skips them."""
    parse_original: PromptTemplate | None = None
    parse_perturbed: PromptTemplate | None = None
    diff: PromptTemplate | None = None
    fields: dict[str, Any] = {}
    """The complete source line."""


def _encode_sources(sources: Sequence[PairSource]) -> bytes:
    return msgspec.json.Encoder(order="deterministic").encode_lines(sources)


def attach_sidecar_hash(dataset: Dataset, sources: Sequence[PairSource]) -> Dataset:
    """`dataset` with the hash of `sources` in its manifest."""
    digest = sha256(_encode_sources(sources)).hexdigest()
    return Dataset(replace(dataset.manifest, sidecar_sha256=digest), dataset.all_rows)


def write_sidecar(sources: Sequence[PairSource], directory: Path) -> None:
    (directory / SIDECAR_FILENAME).write_bytes(
        gzip.compress(_encode_sources(sources), compresslevel=6, mtime=0)
    )


def read_sidecar(dataset: Dataset) -> dict[str, PairSource]:
    """The sources by trial, checked against the manifest's hash. Most datasets have none."""
    if dataset.manifest.sidecar_sha256 is UNSET or dataset.directory is None:
        return {}
    path = dataset.directory / SIDECAR_FILENAME
    sources = [source for _, source in read_jsonl(path, PairSource)]
    if sha256(_encode_sources(sources)).hexdigest() != dataset.manifest.sidecar_sha256:
        raise FileError(
            path, f"has changed: its SHA-256 does not match {MANIFEST_FILENAME}; import the pairs again"
        )
    return {source.trial: source for source in sources}
