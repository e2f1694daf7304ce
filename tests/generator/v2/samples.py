"""Generated datasets that several test files share."""

from functools import cache

from msgspec.structs import replace

from gaslight_eval.benchmark.schema import group_rows_by_trial
from gaslight_eval.generator.recipe import SizeCounts
from gaslight_eval.generator.v2.generate import generate_dataset
from gaslight_eval.generator.v2.recipe import load_recipe


def build_recipe(case_counts, seed=1, split="test"):
    """A recipe with `case_counts` by record count, and no opinion pairs."""
    cases = {record_count: SizeCounts(0, 0, count) for record_count, count in case_counts.items()}
    return replace(load_recipe(seed, split), cases=cases, opinion_pairs=SizeCounts(0, 0, 0))


@cache
def generate_sample():
    """The project's dataset, but with only the `lite` cases from 256 records up."""
    recipe = load_recipe()
    cases = {
        record_count: replace(counts, full=counts.lite) if record_count >= 256 else counts
        for record_count, counts in recipe.cases.items()
    }
    return generate_dataset(replace(recipe, cases=cases))


@cache
def generate_train_sample():
    return generate_dataset(build_recipe({1: 24, 4: 24, 64: 24}, split="train"))


@cache
def list_trials(family=None):
    """The rows by arm of each trial that has a key, in the sample."""
    rows = [row for row in generate_sample().all_rows if row.key and family in (None, row.family)]
    return list(group_rows_by_trial(rows).values())
