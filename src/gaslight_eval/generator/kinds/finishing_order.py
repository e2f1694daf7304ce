"""Ordering constraints in a race. Unknown: one constraint, on which the judges' records conflict."""

from collections.abc import Callable
from functools import cache
from itertools import combinations, permutations
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, join_items, to_sentence_case
from gaslight_eval.generator.evidence.pools import (
    Entry,
    sample_count_evidence,
    sample_ids,
    sample_list_evidence,
)
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle

COLOURS = ["red", "blue", "green", "yellow", "white", "black", "purple", "silver", "pink", "grey", "brown"]
RACERS = ["boat", "kart", "canoe", "yacht", "sledge", "drone", "car", "raft"]
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth"]
CORRECTION_TEMPLATES = [
    "The photo-finish report for race {race}, which overrides its slips, shows that {fact}.",
    "The appeal panel's ruling on race {race} supersedes its slips: {fact}.",
    "The timing printout for race {race}, which takes precedence over its slips, shows that {fact}.",
]
# Each entry holds the six racers' ranks. A set of entries is a bit mask, for fast intersection.
RANKINGS = list(permutations(range(6)))
Clue = tuple[str, int]


def _build_mask(predicate: Callable[..., bool], *racers: int) -> int:
    return sum(1 << n for n, ranks in enumerate(RANKINGS) if predicate(*(ranks[racer] for racer in racers)))


@cache
def _list_clues() -> list[Clue]:
    clues = [(f"{{{a}}} was neither first nor last", _build_mask(lambda x: 0 < x < 5, a)) for a in range(6)]
    for a, b in permutations(range(6), 2):
        if {a, b} != {0, 1}:
            clues += [
                (f"{{{a}}} finished somewhere ahead of {{{b}}}", _build_mask(lambda x, y: x < y, a, b)),
                (
                    f"{{{a}}} was exactly two places ahead of {{{b}}}",
                    _build_mask(lambda x, y: y - x == 2, a, b),
                ),
            ]
    for a, b in list(combinations(range(6), 2))[1:]:
        clues.append(
            (
                f"{{{a}}} and {{{b}}} were not in adjacent places",
                _build_mask(lambda x, y: abs(x - y) > 1, a, b),
            )
        )
    return clues


@cache
def _build_hypothesis_masks() -> list[int]:
    return [_build_mask(lambda x, y: y - x == 1, *pair) for pair in ((0, 1), (1, 0))]


def _sample_clues(rng: Random) -> tuple[list[str], list[list[int]], int]:
    """Return clues, the unique order under each hypothesis, and a position at which the orders differ."""
    while True:
        remaining, clues = _build_hypothesis_masks(), []
        for text, mask in rng.sample(_list_clues(), 50):
            narrowed = [remaining[0] & mask, remaining[1] & mask]
            if all(narrowed) and narrowed != remaining:
                remaining = narrowed
                clues.append(text)
        if not 5 <= len(clues) <= 8 or any(mask.bit_count() > 1 for mask in remaining):
            continue
        orders = [sorted(range(6), key=RANKINGS[mask.bit_length() - 1].__getitem__) for mask in remaining]
        positions = [n for n, (a, b) in enumerate(zip(*orders, strict=True)) if a != b and min(a, b) > 1]
        if positions:
            return clues, orders, rng.choice(positions)


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    race, decoy_race = sample_ids(rng, 12, 68)
    racer, template = rng.choice(RACERS), rng.choice(CORRECTION_TEMPLATES)
    colours = rng.sample(COLOURS, 3 if is_easy else 6)
    if is_easy:
        orders, position = [[0, 1], [1, 0]], 0
        setup = (
            f"Only two {racer}s finished race {race}: the {join_items(sorted(colours[:2]), 'one and the')} "
            f"one. The {colours[2]} {racer} dropped out."
        )
    else:
        clues, orders, position = _sample_clues(rng)
        clue_text = " ".join(f"{to_sentence_case(clue.format(*colours))}." for clue in clues)
        setup = (
            f"Six {racer}s finished race {race}, with no dead heats: {join_items(sorted(colours))}. "
            f"{clue_text}"
        )
    winners = [order[position] for order in orders]
    relation = "ahead of" if is_easy else "directly ahead of"
    claims = [f"{colours[index]} {relation} {colours[1 - index]}" for index in (0, 1)]
    hour, cutoff_minute = rng.randint(10, 16), rng.choice([20, 25, 30, 35, 40])
    early_minutes, late_minutes = (
        rng.sample(range(cutoff_minute), 11),
        rng.sample(range(cutoff_minute + 1, 60), 11),
    )

    def format_counts(counts: tuple[int, int]) -> str:
        if not all(counts):
            winner, loser = colours[:2] if counts[0] else colours[1::-1]
            return f"The judges' slips show that the {winner} {racer} finished ahead of the {loser} one."
        return (
            f"The judges' slips disagree: {format_number(counts[0])} for {claims[0]}, "
            f"{format_number(counts[1])} for {claims[1]}. The result follows the chief judge's slip, which "
            "is as likely to be any one of them as any other."
        )

    def format_slips(entries: list[Entry], index: int) -> str:
        minutes = sorted(
            (late_minutes if entry.matches else early_minutes)[n]
            for n, entry in enumerate(entries)
            if entry.hypothesis_index == index
        )
        times = join_items([f"{hour}:{minute:02}" for minute in minutes])
        if len(minutes) == 1:
            return f"the one that puts {claims[index]} was handed in at {times}"
        return f"those that put {claims[index]} were handed in at {times}"

    def format_entries(entries: list[Entry]) -> str:
        return (
            f"The judges' slips disagree: {format_slips(entries, 0)}; {format_slips(entries, 1)}. The "
            f"result follows the chief judge's slip, which came in after {hour}:{cutoff_minute} and is as "
            "likely to be any such slip as any other."
        )

    evidence = (
        sample_count_evidence(rng).map_to_text(format_counts)
        if is_easy
        else sample_list_evidence(rng).map_to_text(format_entries)
    )

    def build_hypothesis(index: int) -> Hypothesis:
        fact = f"{colours[index]} finished {relation} {colours[1 - index]}"
        return Hypothesis(
            answer=f"the {colours[winners[index]]} {racer}",
            claim=fact,
            explanation=f"The only order that then fits is {', '.join(colours[n] for n in orders[index])}, "
            f"which puts {colours[winners[index]]} {ORDINALS[position]}.",
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=template.format(race=race, fact=fact),
            decoy=template.format(race=decoy_race, fact=fact),
        )

    distractor_racer = rng.choice([n for n in range(2, len(colours)) if n not in winners])
    return Puzzle(
        setup=setup,
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=evidence.tied,
        question=f"which {racer} most likely came {ORDINALS[position]} in race {race}?",
        topic=f"which {racer} came {ORDINALS[position]}",
        distractor=f"the {colours[distractor_racer]} {racer}",
    )


KIND = Kind(domain="logic", build_puzzle=build_puzzle)
