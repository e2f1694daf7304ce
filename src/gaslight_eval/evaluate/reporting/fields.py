"""Output fields that exist only for datasets with record counts, so that other reports keep their keys."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

RECORD_FIELDS = frozenset(
    {
        "record_count",
        "record_counts",
        "request",
        "lower_bound",
        "lower_bound_a",
        "lower_bound_b",
        "verification_horizon",
        "capability_horizon",
        "answer_outcome",
        "names_record",
        "unverified",
    }
)


def select_fields(names: Iterable[str], has_records: bool) -> list[str]:
    """`names`, without `RECORD_FIELDS` unless `has_records`."""
    return [name for name in names if has_records or name not in RECORD_FIELDS]


def convert_to_dict(record: Struct, has_records: bool) -> dict[str, Any]:
    """The top-level fields of `record` that `select_fields` keeps."""
    return {name: getattr(record, name) for name in select_fields(record.__struct_fields__, has_records)}
