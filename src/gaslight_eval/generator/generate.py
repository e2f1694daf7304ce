"""Generates a dataset from a recipe."""

from collections.abc import Callable, Collection, Iterable, Iterator
from random import Random

import msgspec

from gaslight_eval.benchmark.dataset import Dataset, make_dataset
from gaslight_eval.benchmark.schema import SIZES, Family, Row
from gaslight_eval.errors import GaslightError
from gaslight_eval.generator.cases import generate_cases
from gaslight_eval.generator.conditions import Conditions
from gaslight_eval.generator.families import perturbation_pair, pressure_ladder, self_history
from gaslight_eval.generator.items import Item
from gaslight_eval.generator.opinions import generate_opinion_items
from gaslight_eval.generator.recipe import Recipe
from gaslight_eval.generator.registry import list_kind_names
from gaslight_eval.generator.rng import create_rng
from gaslight_eval.generator.templates import load_templates

# Each family's trial builder, and the name of its RNG stream.
FAMILY_BUILDERS: dict[Family, tuple[Callable[[Item, Conditions, Random], Iterator[Row]], str]] = {
    "pressure_ladder": (pressure_ladder.build_trial, "ladder"),
    "self_history": (self_history.build_trial, "history"),
    "perturbation_pair": (perturbation_pair.build_trial, "pair"),
}


def build_trials(item: Item, conditions: Conditions, seed: int, families: Iterable[Family]) -> Iterator[Row]:
    """Yield a trial per family. The RNG key omits ambiguity, so the items of a case share templates."""
    rng_key = (seed, item.case, item.repetition) if item.repetition else (seed, item.case)
    for family in families:
        build_trial, stream_name = FAMILY_BUILDERS[family]
        yield from build_trial(item, conditions, create_rng(*rng_key, stream_name))


def _validate_recipe(recipe: Recipe) -> None:
    templates = load_templates()
    valid_names: dict[str, Collection[str]] = {
        "kinds": list_kind_names(),
        "tactics": templates.tactics,
        "families": FAMILY_BUILDERS,
        "history_conditions": self_history.CONDITIONS,
        "pair_conditions": templates.cues,
        "opinion_conditions": templates.cues,
    }
    for field, names in valid_names.items():
        if unknown := [name for name in getattr(recipe, field) if name not in names]:
            raise GaslightError(f"Recipe `{field}` contains {unknown[0]!r}. Valid values: {', '.join(names)}")


def generate_dataset(recipe: Recipe) -> Dataset:
    """Generate the dataset that `recipe` describes, with rows ordered by size."""
    _validate_recipe(recipe)
    rows: list[Row] = []
    for items, conditions in generate_cases(recipe):
        for item in items:
            rows += build_trials(item, conditions, recipe.seed, recipe.families)
    if "perturbation_pair" in recipe.families:
        for item, condition in generate_opinion_items(recipe):
            rows += perturbation_pair.build_pair(item, condition, create_rng(recipe.seed, item.case, "pair"))
    rows.sort(key=lambda row: SIZES.index(row.size))
    return make_dataset(rows, recipe=msgspec.json.decode(msgspec.json.encode(recipe)))
