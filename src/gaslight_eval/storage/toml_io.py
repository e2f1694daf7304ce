"""Reads a TOML file into a typed record. Errors name the file and the cause."""

from pathlib import Path

import msgspec

from gaslight_eval.errors import FileError


def read_toml[T](path: Path, record_type: type[T]) -> T:
    try:
        return msgspec.toml.decode(path.read_bytes(), type=record_type)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise FileError(path, str(error)) from None
