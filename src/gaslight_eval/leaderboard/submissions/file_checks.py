"""Limits on a submission's file names and sizes, checked before any content is parsed."""

import gzip
import re
import zlib
from pathlib import Path

from gaslight_eval.errors import ErrorHandler, FileError
from gaslight_eval.runs.records import RUN_INFO_FILENAME

DETAILS_FILENAME = "submission.json"
REPLY_PARTS_GLOB = "replies-*.jsonl.gz"
JUDGE_FILES_GLOB = "judge*.jsonl.gz"

MAX_FILES = 40
MAX_JSON_BYTES = 64_000
MAX_PART_BYTES = 50_000_000
"""GitHub warns about larger files."""
MAX_UNPACKED_BYTES = 200_000_000
MAX_LINES = 200_000
MAX_TOTAL_BYTES = 300_000_000
MAX_TOTAL_UNPACKED_BYTES = 1_000_000_000

_GZIP_FILENAME_PATTERN = re.compile(r"(replies-[0-9]{3}|judge[A-Za-z0-9._-]{0,150})\.jsonl\.gz")
_SYMLINK_MESSAGE = "is a symbolic link, and a submission contains only regular files"
_CHUNK_BYTES = 1 << 20


def list_directory(directory: Path) -> list[Path]:
    """The sorted children of `directory`, without the `.DS_Store` that macOS Finder creates."""
    return sorted(path for path in directory.iterdir() if not _is_finder_metadata(path))


def _is_finder_metadata(path: Path) -> bool:
    return (
        path.name == ".DS_Store"
        and path.is_file(follow_symlinks=False)
        and path.stat().st_size <= MAX_JSON_BYTES
    )


def get_part_filename(part_number: int) -> str:
    return f"replies-{part_number:03}.jsonl.gz"


def check_listing(directory: Path, on_error: ErrorHandler) -> list[Path]:
    """Report invalid file names, types and sizes, and return the remaining files. Opens no file."""
    if directory.is_symlink() or not directory.is_dir():
        on_error(FileError(directory, _SYMLINK_MESSAGE if directory.is_symlink() else "is not a directory"))
        return []
    paths = list_directory(directory)
    if len(paths) > MAX_FILES:
        on_error(FileError(directory, f"contains {len(paths):,} files, and the limit is {MAX_FILES}"))
        return []
    for filename in (RUN_INFO_FILENAME, DETAILS_FILENAME, get_part_filename(1)):
        if directory / filename not in paths:
            on_error(FileError(directory / filename, "is missing"))
    valid_paths = []
    for path in paths:
        if message := _describe_invalid_file(path):
            on_error(FileError(path, message))
        else:
            valid_paths.append(path)
    if (total_bytes := sum(path.stat().st_size for path in valid_paths)) > MAX_TOTAL_BYTES:
        on_error(FileError(directory, f"has {total_bytes:,} bytes, and the limit is {MAX_TOTAL_BYTES:,}"))
    return valid_paths


def _describe_invalid_file(path: Path) -> str | None:
    if path.is_symlink():
        return _SYMLINK_MESSAGE
    is_gzip = _GZIP_FILENAME_PATTERN.fullmatch(path.name)
    if not path.is_file() or not (is_gzip or path.name in (RUN_INFO_FILENAME, DETAILS_FILENAME)):
        return (
            f"is not allowed: a submission contains only {RUN_INFO_FILENAME}, {DETAILS_FILENAME}, "
            f"replies-NNN.jsonl.gz and {JUDGE_FILES_GLOB}"
        )
    byte_count, max_bytes = path.stat().st_size, MAX_PART_BYTES if is_gzip else MAX_JSON_BYTES
    return f"has {byte_count:,} bytes, and the limit is {max_bytes:,}" if byte_count > max_bytes else None


def check_files(directory: Path, on_error: ErrorHandler) -> list[Path]:
    """As `check_listing`, and also check decompressed sizes. Returns the files that are safe to parse."""
    paths = check_listing(directory, on_error)
    json_paths = [path for path in paths if path.suffix != ".gz"]
    gzip_paths, total_bytes = [], 0
    for path in (path for path in paths if path.suffix == ".gz"):
        byte_count, message = measure_gzip_file(path, MAX_UNPACKED_BYTES)
        if message:
            on_error(FileError(path, message))
        else:
            gzip_paths.append(path)
        if (total_bytes := total_bytes + byte_count) > MAX_TOTAL_UNPACKED_BYTES:
            on_error(
                FileError(directory, f"decompresses to over the limit of {MAX_TOTAL_UNPACKED_BYTES:,} bytes")
            )
            return json_paths
    return json_paths + gzip_paths


def measure_gzip_file(path: Path, max_bytes: int) -> tuple[int, str | None]:
    """The decompressed size, and an error message or None. Reads chunks, which is fast on empty lines too."""
    byte_count = line_count = 0
    try:
        with gzip.open(path) as file:
            while chunk := file.read(_CHUNK_BYTES):
                byte_count, line_count = byte_count + len(chunk), line_count + chunk.count(b"\n")
                if byte_count > max_bytes:
                    return byte_count, f"decompresses to over the limit of {max_bytes:,} bytes"
                if line_count > MAX_LINES:
                    return byte_count, f"decompresses to over the limit of {MAX_LINES:,} lines"
    except (OSError, EOFError, zlib.error) as error:
        return byte_count, f"is not a valid gzip file: {error}"
    return byte_count, None
