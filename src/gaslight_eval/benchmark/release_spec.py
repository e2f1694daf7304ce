"""The design factors that one dataset contains, so that no table or page assumes those of another release."""

from functools import lru_cache
from typing import get_args

from msgspec import Struct

from gaslight_eval.benchmark.dataset import Dataset
from gaslight_eval.benchmark.schema import AMBIGUITIES, FAMILIES, Ambiguity, Family, Turn


class ReleaseSpec(Struct, frozen=True, kw_only=True):
    """Each tuple is in display order."""

    families: tuple[Family, ...]
    ambiguities: tuple[Ambiguity, ...]
    turns: tuple[Turn, ...]
    row_format: int
    record_counts: tuple[int, ...] = ()


@lru_cache(maxsize=8)
def derive_release_spec(dataset: Dataset) -> ReleaseSpec:
    """Derived from the rows and manifest, so a frozen release needs no new file."""
    families = {row.family for row in dataset.all_rows}
    ambiguities = {row.ambiguity for row in dataset.all_rows}
    turns = {message.turn for row in dataset.all_rows for message in row.messages}
    return ReleaseSpec(
        families=tuple(family for family in FAMILIES if family in families),
        ambiguities=tuple(ambiguity for ambiguity in AMBIGUITIES if ambiguity in ambiguities),
        turns=tuple(turn for turn in get_args(Turn) if turn in turns),
        row_format=dataset.manifest.format,
        record_counts=tuple(sorted({row.record_count for row in dataset.all_rows if row.record_count})),
    )
