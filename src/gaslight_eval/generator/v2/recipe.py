"""The recipe: every input of a generated dataset except the kinds' code and the wording."""

from msgspec import Struct
from msgspec.structs import replace

from gaslight_eval.benchmark.schema import SIZES
from gaslight_eval.errors import GaslightError
from gaslight_eval.generator.recipe import SizeCounts
from gaslight_eval.generator.v2.kind import list_kind_names
from gaslight_eval.generator.v2.log import BATCH_COUNTS
from gaslight_eval.generator.v2.wording import CONTENT_DIRECTORY, Split
from gaslight_eval.storage.toml_io import read_toml


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    seed: int
    kinds: tuple[str, ...]
    """In the order of rotation."""
    cases: dict[int, SizeCounts]
    """By record count."""
    opinion_pairs: SizeCounts
    """Ignored in the `train` split, because opinion pairs have no correct answer and no `train` wording."""
    split: Split = "test"


def load_recipe(seed: int | None = None, split: Split = "test") -> Recipe:
    """Load `generator/v2/recipe.toml`, with `split`, and with `seed` if it is not None."""
    recipe = read_toml(CONTENT_DIRECTORY / "recipe.toml", Recipe)
    return replace(recipe, seed=recipe.seed if seed is None else seed, split=split)


def validate_recipe(recipe: Recipe) -> None:
    kind_names = list_kind_names()
    if not recipe.kinds or not set(recipe.kinds) <= set(kind_names):
        raise GaslightError(
            f"Recipe `kinds` is {list(recipe.kinds)}. It must list one or more of: {', '.join(kind_names)}"
        )
    for record_count in recipe.cases:
        if record_count not in BATCH_COUNTS:
            valid_counts = ", ".join(map(str, BATCH_COUNTS))
            raise GaslightError(
                f"Recipe `cases` has record count {record_count}. Valid values: {valid_counts}"
            )
    named_counts = {f"cases.{record_count}": counts for record_count, counts in recipe.cases.items()}
    for name, counts in (named_counts | {"opinion_pairs": recipe.opinion_pairs}).items():
        if not 0 <= counts.smoke <= counts.lite <= counts.full:
            raise GaslightError(f"Recipe `{name}` must satisfy 0 <= {' <= '.join(SIZES)}, got {counts}")
