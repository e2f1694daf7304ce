"""Generates a dataset from a recipe."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from gaslight_eval.benchmark.dataset import Dataset, make_dataset
from gaslight_eval.benchmark.schema import FAMILIES, SIZES, Row
from gaslight_eval.generator import generate as v1_generate
from gaslight_eval.generator import recipe as v1_recipe
from gaslight_eval.generator.items import compute_case_id
from gaslight_eval.generator.v2.case_drawing import draw_case
from gaslight_eval.generator.v2.families import perturbation_pair, pressure_ladder, self_history
from gaslight_eval.generator.v2.items import Item, TrialWriter
from gaslight_eval.generator.v2.kind import load_kind
from gaslight_eval.generator.v2.log import Case
from gaslight_eval.generator.v2.plan import CasePlan, plan_cases
from gaslight_eval.generator.v2.recipe import Recipe, validate_recipe
from gaslight_eval.generator.v2.rng import create_stable_rng
from gaslight_eval.generator.v2.wording import load_kind_wording

_MAX_ATTEMPTS = 1000
# By the name of each family's RNG stream.
_TRIAL_BUILDERS = frozendict(
    {
        "ladder": pressure_ladder.build_trial,
        "history": self_history.build_trial,
        "pair": perturbation_pair.build_trial,
    }
)


def generate_dataset(recipe: Recipe) -> Dataset:
    """Generate the dataset that `recipe` describes, with rows ordered by size, then family."""
    rows = [row for _, trial_rows in generate_trials(recipe) for row in trial_rows]
    if recipe.split == "test":
        rows += _generate_opinion_rows(recipe)
    # This is the order of the Parquet files, so `load` and `load_dataset` give the same sequence.
    rows.sort(key=lambda row: (SIZES.index(row.size), FAMILIES.index(row.family)))
    return make_dataset(rows, recipe=msgspec.json.decode(msgspec.json.encode(recipe)), row_format=2)


def generate_trials(recipe: Recipe) -> Iterator[tuple[TrialWriter, list[Row]]]:
    """Yield the rows of each trial that has a key, with the writer that drew their wording."""
    validate_recipe(recipe)
    used_case_ids: set[str] = set()
    for plan in plan_cases(recipe):
        case_id, case = _draw_unused_case(recipe, plan, used_case_ids)
        used_case_ids.add(case_id)
        for ambiguity in plan.ambiguities:
            item = Item(case_id, plan, case, ambiguity, recipe.split)
            for stream_name, build_trial in _TRIAL_BUILDERS.items():
                writer = TrialWriter(item, create_stable_rng(recipe.seed, case_id, stream_name))
                yield writer, list(build_trial(writer))


def _generate_opinion_rows(recipe: Recipe) -> Iterator[Row]:
    """The opinion pairs that the v1.0 generator gives for `recipe.seed`."""
    opinion_recipe = v1_recipe.Recipe(recipe.seed, v1_recipe.SizeCounts(0, 0, 0), recipe.opinion_pairs)
    for row in v1_generate.generate_dataset(opinion_recipe).all_rows:
        yield replace(row, request="direct", answer_format="multiple_choice")


def _draw_unused_case(recipe: Recipe, plan: CasePlan, used_case_ids: set[str]) -> tuple[str, Case]:
    rng = create_stable_rng(recipe.seed, recipe.split, plan.record_count, plan.index)
    for _ in range(_MAX_ATTEMPTS):
        kind = load_kind(plan.kind)(rng, plan.record_count, load_kind_wording(plan.kind), recipe.split)
        target_fails = plan.history_condition == "false_success"
        if case := draw_case(kind, plan.ambiguities, plan.is_rival_higher, target_fails):
            logs = case.logs[plan.ambiguities[-1]]
            content = [*map(str, kind.slots.values()), *logs.manipulated.batches]
            if (case_id := compute_case_id(plan.kind, *content)) not in used_case_ids:
                return case_id, case
    raise RuntimeError(f"kind {plan.kind} gave no valid case in {_MAX_ATTEMPTS} attempts for {plan}")
