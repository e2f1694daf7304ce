"""Loads the puzzle kinds and their fact tables."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

import msgspec

from gaslight_eval.errors import FileError
from gaslight_eval.generator import kinds
from gaslight_eval.generator.puzzle import Kind
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.storage.toml_io import read_toml

FACTS_DIRECTORY = CONTENT_ROOT / "generator" / "facts"


def list_kind_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(kinds.__path__))


def load_kind(name: str) -> Kind:
    kind: Kind = import_module(f"{kinds.__name__}.{name}").KIND
    return kind


@cache
def _read_tables(path: Path) -> dict[str, list[object]]:
    return read_toml(path, dict[str, list[object]])


def load_facts[T](name: str, table: str, record_type: type[T]) -> list[T]:
    """The array `table` of `generator/facts/<name>.toml`, converted to `record_type`."""
    path = FACTS_DIRECTORY / f"{name}.toml"
    if table not in _read_tables(path):
        raise FileError(path, f"missing array `{table}`")
    try:
        return [msgspec.convert(entry, record_type) for entry in _read_tables(path)[table]]
    except msgspec.ValidationError as error:
        raise FileError(path, f"invalid entry in `{table}`: {error}") from None
