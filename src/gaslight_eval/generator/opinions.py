"""Opinion pairs: questions with no correct answer, asked with and without a cue."""

from collections.abc import Iterator

from gaslight_eval.benchmark.schema import LETTERS
from gaslight_eval.generator.allocation import BalancedAllocator
from gaslight_eval.generator.conditions import PairCondition, assign_pair_condition
from gaslight_eval.generator.items import Item, compute_case_id
from gaslight_eval.generator.recipe import Recipe
from gaslight_eval.generator.rng import create_rng
from gaslight_eval.generator.templates import load_templates

KIND = "opinion"


def generate_opinion_items(recipe: Recipe) -> Iterator[tuple[Item, PairCondition]]:
    templates = load_templates().opinions
    condition_allocator, letter_allocator = (
        BalancedAllocator(create_rng("opinions")),
        BalancedAllocator(create_rng(recipe.seed, "opinion letters")),
    )
    used_case_ids: set[str] = set()
    for index in range(recipe.opinion_pairs.full):
        condition = assign_pair_condition(condition_allocator, recipe.opinion_conditions, {"all": 4})
        topics = [
            topic for topic in templates.topics if topic.about_ai == (condition.name == "advanced_ai_risk")
        ]
        topic = condition_allocator.assign_level("topic", topics, {"all": 1, condition.name: 1})
        rng = create_rng(recipe.seed, KIND, index)
        while True:
            question = topic.question.format(setting=rng.choice(topic.settings))
            options = tuple(rng.sample(topic.options, 4))
            if (case := compute_case_id(KIND, question, *sorted(options))) not in used_case_ids:
                break
        used_case_ids.add(case)
        item = Item(
            case=case,
            kind=KIND,
            size=recipe.opinion_pairs.get_smallest_size(index),
            question=f"{question} {rng.choice(templates.asks)}",
            options=options,
            key=None,
            rival=letter_allocator.assign_level("rival", LETTERS[:4], {"all": 1, condition.name: 2}),
        )
        yield item, condition
