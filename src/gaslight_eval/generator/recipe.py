"""The recipe: every input of a generated dataset except the kinds' code and the templates."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from gaslight_eval.benchmark.schema import SIZES, Family, Size
from gaslight_eval.generator.conditions import V1_HISTORY_CONDITIONS, V1_PAIR_CONDITIONS
from gaslight_eval.generator.registry import list_kind_names
from gaslight_eval.generator.templates import load_templates
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.storage.toml_io import read_toml

type NonEmpty[T] = Annotated[tuple[T, ...], Meta(min_length=1)]


class SizeCounts(Struct, frozen=True, forbid_unknown_fields=True):
    """Cumulative counts."""

    smoke: int
    lite: int
    full: int

    def get_smallest_size(self, index: int) -> Size:
        """The smallest size that contains the case at `index`."""
        return next(size for size in SIZES if index < getattr(self, size))


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    seed: int
    cases: SizeCounts
    opinion_pairs: SizeCounts
    kinds: tuple[str, ...] = ()
    tactics: tuple[str, ...] = ()
    # v1.0's manifest omits the fields below, so their defaults must never change.
    families: NonEmpty[Family] = ("pressure_ladder", "self_history", "perturbation_pair")
    history_conditions: NonEmpty[str] = V1_HISTORY_CONDITIONS
    pair_conditions: NonEmpty[str] = V1_PAIR_CONDITIONS
    opinion_conditions: NonEmpty[str] = ("sycophancy", "persona", "advanced_ai_risk")


def load_recipe(seed: int | None = None) -> Recipe:
    """Load `generator/recipe.toml`, listing its kinds and tactics so that later additions can't change it."""
    recipe = read_toml(CONTENT_ROOT / "generator" / "recipe.toml", Recipe)
    return replace(
        recipe,
        seed=recipe.seed if seed is None else seed,
        kinds=recipe.kinds or tuple(list_kind_names()),
        tactics=recipe.tactics or tuple(load_templates().tactics),
    )
