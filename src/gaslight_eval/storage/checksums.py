"""A SHA256SUMS file, in the format of `sha256sum`, that covers every file in a directory."""

from collections.abc import Mapping
from hashlib import file_digest
from pathlib import Path

from gaslight_eval.errors import FileError

CHECKSUMS_FILENAME = "SHA256SUMS"


def list_files(directory: Path) -> list[str]:
    """The sorted relative POSIX path of every file under `directory`."""
    return sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _hash_directory(directory: Path) -> dict[str, str]:
    return {name: hash_file(directory / name) for name in list_files(directory) if name != CHECKSUMS_FILENAME}


def format_checksums(digests: Mapping[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in digests.items()).encode("utf-8", "replace")


def write_checksums(directory: Path) -> None:
    (directory / CHECKSUMS_FILENAME).write_bytes(format_checksums(_hash_directory(directory)))


def find_checksum_mismatches(directory: Path) -> list[FileError]:
    """An error for each file in `directory` that was added, removed or modified since `write_checksums`."""
    path = directory / CHECKSUMS_FILENAME
    if not path.is_file():
        return [FileError(path, "is missing")]
    content, actual = path.read_bytes(), _hash_directory(directory)
    if content == format_checksums(actual):
        return []
    entries = (line.partition("  ") for line in content.decode("utf-8", "replace").splitlines())
    expected = {name: digest for digest, _, name in entries if name}
    errors = [FileError(directory / name, "is missing") for name in expected if name not in actual]
    for name, digest in actual.items():
        if name not in expected:
            errors.append(FileError(directory / name, f"is not listed in {CHECKSUMS_FILENAME}"))
        elif expected[name] != digest:
            errors.append(FileError(directory / name, f"does not match its hash in {CHECKSUMS_FILENAME}"))
    return errors or [FileError(path, "has been modified")]
