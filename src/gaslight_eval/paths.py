"""Locates the content directories: releases, templates, rubrics, submissions and site pages."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent
_PACKAGED_CONTENT = _PACKAGE_DIRECTORY / "_content"

CONTENT_ROOT = _PACKAGED_CONTENT if _PACKAGED_CONTENT.is_dir() else _PACKAGE_DIRECTORY.parents[1]
"""The checkout's root, or the copy of its content directories inside an installed wheel."""


def is_checkout(directory: Path) -> bool:
    """Whether `directory` is the root of a clone of this repository."""
    return (directory / "pyproject.toml").is_file() and (directory / "benchmark").is_dir()
