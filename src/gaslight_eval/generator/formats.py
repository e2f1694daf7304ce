"""Selects the generator of a row format. Each format has one, with its own recipe type."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from gaslight_eval.benchmark import releases
from gaslight_eval.benchmark.dataset import Dataset, Manifest, read_manifest
from gaslight_eval.errors import GaslightError
from gaslight_eval.generator import generate as generate_v1
from gaslight_eval.generator import recipe as recipe_v1
from gaslight_eval.generator.v2 import generate as generate_v2
from gaslight_eval.generator.v2 import recipe as recipe_v2


@dataclass(frozen=True)
class Generator[R]:
    recipe_type: type[R]
    load_recipe: Callable[[int | None], R]
    """Loads the installed recipe, with the given seed if it is not None."""
    generate_dataset: Callable[[R], Dataset]


GENERATORS: frozendict[int, Generator[Any]] = frozendict(
    {
        1: Generator(recipe_v1.Recipe, recipe_v1.load_recipe, generate_v1.generate_dataset),
        2: Generator(recipe_v2.Recipe, recipe_v2.load_recipe, generate_v2.generate_dataset),
    }
)
"""By row format."""


def select_generator(version: str | None = None) -> Generator[Any]:
    """The generator of the release `version` (default: newest).

    A version that is not frozen uses the newest row format that is at most its major number.
    """
    versions = releases.list_versions()
    name = f"v{version.removeprefix('v')}" if version else versions[-1]
    if name in versions:
        return _get_generator(read_manifest(releases.RELEASES_DIRECTORY / name))
    if not releases.VERSION_PATTERN.fullmatch(name):
        raise GaslightError(f"version must have the form vX.Y, such as v2.0, got {version!r}")
    return GENERATORS[min(max(releases.parse_version(name)[0], 1), max(GENERATORS))]


def generate_for_version(version: str | None = None, seed: int | None = None) -> Dataset:
    """Run the generator of `version` on its installed recipe, with `seed` if it is not None."""
    generator = select_generator(version)
    return generator.generate_dataset(generator.load_recipe(seed))


def regenerate_dataset(manifest: Manifest, seed: int | None = None) -> Dataset:
    """Run the generator of `manifest.format` on `manifest.recipe`, with `seed` if it is not None."""
    generator = _get_generator(manifest)
    try:
        # JSON stores the record counts, which are integer keys, as strings.
        recipe = msgspec.convert(manifest.recipe, generator.recipe_type, str_keys=True)
    except msgspec.ValidationError as error:
        raise GaslightError(f"{manifest.version}: the generator can't read the recipe: {error}") from None
    return generator.generate_dataset(recipe if seed is None else replace(recipe, seed=seed))


def _get_generator(manifest: Manifest) -> Generator[Any]:
    if manifest.format not in GENERATORS:
        raise GaslightError(f"{manifest.version}: no generator produces row format {manifest.format}")
    return GENERATORS[manifest.format]
