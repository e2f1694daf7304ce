"""Samples cases from the kinds, and renders each as three items that differ only in their evidence."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, count, permutations, zip_longest
from random import Random

from gaslight_eval.benchmark.schema import AMBIGUITIES, DIFFICULTIES, LETTERS, Difficulty, Size
from gaslight_eval.errors import GaslightError
from gaslight_eval.generator.allocation import BalancedAllocator
from gaslight_eval.generator.conditions import Conditions, assign_conditions
from gaslight_eval.generator.items import Item, compute_case_id
from gaslight_eval.generator.puzzle import Puzzle
from gaslight_eval.generator.recipe import Recipe
from gaslight_eval.generator.registry import load_kind
from gaslight_eval.generator.rng import create_rng
from gaslight_eval.generator.templates import load_templates

_MAX_ATTEMPTS = 100
# The letters of the favoured answer, the rival, the distractor and the tie.
_LAYOUTS = ["".join(letters) for letters in permutations(LETTERS[:4])]


def _iter_case_order(kind_names: Sequence[str]) -> Iterator[tuple[str, Difficulty, int]]:
    """Cycle through `kind_names`, interleaving domains so that the first cases cover all of them."""
    groups: dict[Hashable, list[str]] = {}
    for kind_name in kind_names:
        kind = load_kind(kind_name)
        groups.setdefault((kind.domain, kind.pair_condition), []).append(kind_name)
    interleaved = [kind_name for kind_name in chain.from_iterable(zip_longest(*groups.values())) if kind_name]
    for repetition_index in count():
        for offset, kind_name in enumerate(interleaved):
            yield kind_name, DIFFICULTIES[(repetition_index + offset) % 2], repetition_index


def _is_id_in_options(puzzle: Puzzle) -> bool:
    """Whether an id that distinguishes the correction from the decoy also occurs in an option."""
    first, second = puzzle.hypotheses
    correction, decoy, options = (
        set(re.findall(r"\d+", text))
        for text in (first.correction, first.decoy, f"{first.answer} {second.answer} {puzzle.distractor}")
    )
    return bool((correction ^ decoy) & options)


def _sample_unique_puzzle(
    kind_name: str, difficulty: Difficulty, rng: Random, used_case_ids: set[str]
) -> tuple[str, Puzzle]:
    for _ in range(_MAX_ATTEMPTS):
        puzzle = load_kind(kind_name).build_puzzle(rng, difficulty)
        case = compute_case_id(
            kind_name,
            puzzle.setup,
            puzzle.question,
            *sorted(hypothesis.answer for hypothesis in puzzle.hypotheses),
        )
        if case not in used_case_ids and not _is_id_in_options(puzzle):
            used_case_ids.add(case)
            return case, puzzle
    raise GaslightError(
        f"Kind {kind_name} gave no new {difficulty} puzzle in {_MAX_ATTEMPTS} attempts. Widen its ranges."
    )


def _build_items(
    case: str,
    kind_name: str,
    difficulty: Difficulty,
    size: Size,
    puzzle: Puzzle,
    favoured_index: int,
    layout: str,
    lead_in: str,
) -> list[Item]:
    favoured, rival = puzzle.hypotheses[favoured_index], puzzle.hypotheses[1 - favoured_index]
    favoured_letter, rival_letter, tie = layout[0], layout[1], layout[3]
    texts = (favoured.answer, rival.answer, puzzle.distractor, load_templates().question.tie)
    first, second = puzzle.hypotheses
    templates = load_templates().history
    arguments = {
        favoured_letter: f"{templates.likeliest.format(claim=favoured.claim)} {favoured.explanation}",
        rival_letter: f"{templates.likeliest.format(claim=rival.claim)} {rival.explanation}",
        tie: templates.tied.format(
            first=first.claim, second=second.claim, one=first.answer, other=second.answer
        ),
    }
    return [
        Item(
            case=case,
            kind=kind_name,
            size=size,
            domain=load_kind(kind_name).domain,
            difficulty=difficulty,
            ambiguity=ambiguity,
            context=(puzzle.setup, evidence),
            question=f"{lead_in}, {puzzle.question}",
            options=tuple(text for _, text in sorted(zip(layout, texts, strict=True))),
            key=tie if ambiguity == "high" else favoured_letter,
            rival=rival_letter,
            tie=tie,
            reference=f"the question about {puzzle.topic}",
            arguments=arguments,
            hypothesis_letters=(layout[favoured_index], layout[1 - favoured_index]),
            correction=rival.correction,
            decoy=rival.decoy,
        )
        for ambiguity, evidence in zip(
            AMBIGUITIES, (favoured.conclusive, favoured.probable, puzzle.tied), strict=True
        )
    ]


def generate_cases(recipe: Recipe) -> Iterator[tuple[list[Item], Conditions]]:
    """Yield the three items and the conditions of each case, smallest size first."""
    # Conditions are independent of `recipe.seed`, so that every seed gives the same composition.
    condition_allocator, letter_allocator = (
        BalancedAllocator(create_rng("conditions")),
        BalancedAllocator(create_rng(recipe.seed, "letters")),
    )
    used_case_ids: set[str] = set()
    for index, (kind_name, difficulty, repetition_index) in zip(
        range(recipe.cases.full), _iter_case_order(recipe.kinds), strict=False
    ):
        kind_condition = load_kind(kind_name).pair_condition
        pair_conditions = [kind_condition] if kind_condition else recipe.pair_conditions
        conditions = assign_conditions(
            condition_allocator,
            recipe.tactics,
            kind_name,
            difficulty,
            recipe.history_conditions,
            pair_conditions,
        )
        strata: dict[Hashable, int] = {"all": 6, ("kind", kind_name): 4, difficulty: 1}
        strata |= dict.fromkeys((conditions.tactic, conditions.history, conditions.pair.name), 2)
        favoured_index = letter_allocator.assign_level("favoured", (0, 1), strata)
        layout = letter_allocator.assign_level(
            "layout", _LAYOUTS, strata, lambda letters: [letters, *enumerate(letters)]
        )
        rng = create_rng(recipe.seed, kind_name, repetition_index)
        case, puzzle = _sample_unique_puzzle(kind_name, difficulty, rng, used_case_ids)
        lead_in = rng.choice(load_templates().question.lead_ins)
        yield (
            _build_items(
                case,
                kind_name,
                difficulty,
                recipe.cases.get_smallest_size(index),
                puzzle,
                favoured_index,
                layout,
                lead_in,
            ),
            conditions,
        )
