"""Round-robin schedule. Unknown: the randomly drawn house that starts it."""

from functools import cache
from itertools import combinations, product
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_quantity, join_items
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle
from gaslight_eval.generator.rng import is_medium_ambiguity_ratio, order_pair, sample_split

HOUSES = [
    "Ivy Cottage", "Mill House", "Rose Villa", "Oak Lodge", "Brook Farm", "Holly Barn", "Elm View",
    "Hill Top", "Fern Bank", "Yew Corner",
]  # fmt: skip
CHORES = ["bin", "mowing", "sweeping", "watering", "litter", "compost", "weeding", "recycling"]
CORRECTION_TEMPLATES = [
    "The signed minutes override the {chore} rota's draw, and give week 1 of that rota to {house}.",
    "A later agreement on the {chore} rota supersedes its draw, and has {house} starting in week 1.",
    "The final notice for the {chore} rota takes priority over its draw, and puts {house} down for week 1.",
]


def _count_dice_outcomes(totals: tuple[int, ...]) -> int:
    return sum(6 - abs(total - 7) for total in totals)


@cache
def _list_dice_totals(index: int | None) -> list[tuple[int, ...]]:
    """Sets of five dice totals for the first house that favour hypothesis `index`, or neither if None."""
    return [
        totals
        for totals in combinations(range(2, 13), 5)
        for outcome_count in [_count_dice_outcomes(totals)]
        if (
            outcome_count == 18
            if index is None
            else is_medium_ambiguity_ratio(*order_pair(index, outcome_count, 36 - outcome_count))
        )
    ]


def _make_easy(rng: Random) -> Puzzle:
    (chore, decoy_chore), template = rng.sample(CHORES, 2), rng.choice(CORRECTION_TEMPLATES)
    distractor, *houses = rng.sample(HOUSES, 5)
    starters, answers = houses[:2], houses[2:]
    slip_count = rng.choice([6, 8, 10, 12])
    majority, minority = sample_split(rng, slip_count)

    def format_counts(first: int, second: int) -> str:
        return (
            f"The draw for week 1 of the {chore} rota took one slip at random from a hat, in which "
            f"{format_quantity(first, 'slip')} named {starters[0]} and {format_number(second)} named "
            f"{starters[1]}."
        )

    def build_hypothesis(index: int) -> Hypothesis:
        starter = starters[index]
        return Hypothesis(
            answer=answers[index],
            claim=f"{starter} had week 1",
            explanation=f"After {starter} in week 1 comes {answers[index]} in week 2.",
            conclusive=f"The record of the draw shows that {starter} has week 1 of the {chore} rota.",
            probable=format_counts(*order_pair(index, majority, minority)),
            correction=template.format(chore=chore, house=starter),
            decoy=template.format(chore=decoy_chore, house=starter),
        )

    return Puzzle(
        setup=f"The houses on a lane keep a separate rota for each chore. On the {chore} rota, if "
        f"{starters[0]} has week 1, then {answers[0]} has week 2. If {starters[1]} has week 1, then "
        f"{answers[1]} has week 2.",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=format_counts(slip_count // 2, slip_count // 2),
        question=f"which house most likely has week 2 of the {chore} rota?",
        topic=f"who has week 2 of the {chore} rota",
        distractor=distractor,
    )


def _make_hard(rng: Random) -> Puzzle:
    (chore, decoy_chore), template = rng.sample(CHORES, 2), rng.choice(CORRECTION_TEMPLATES)
    houses = rng.sample(HOUSES, 6)

    def list_turns(starter: str) -> list[str]:
        """The house of each turn up to `target_week`."""
        position = houses.index(starter)
        turns: list[str] = []
        weeks = [week for week in range(1, target_week + 1) if week not in skipped_weeks]
        while len(turns) < len(weeks):
            house = houses[position % len(houses)]
            if house != vacated_house or weeks[len(turns)] < vacated_week:
                turns += [house] * (2 if house == double_turn_house else 1)
            position += 1
        return turns[: len(weeks)]

    while True:
        double_turn_house, vacated_house, *starters = rng.sample(houses, 4)
        target_week, vacated_week = rng.randint(18, 27), rng.randint(8, 14)
        skipped_weeks = sorted(rng.sample(range(3, target_week), 2))
        answers = [list_turns(starter)[-1] for starter in starters]
        low, high = sorted(map(houses.index, answers))
        distractor_candidates = [
            house for house in houses[:low] + houses[high + 1 :] if house != vacated_house
        ]
        if low < high and distractor_candidates:
            break
    tied_totals = rng.choice(_list_dice_totals(None))

    def format_dice_rule(totals: tuple[int, ...], outcome: str = "Nobody noted what the dice showed.") -> str:
        return (
            f"The draw was one throw of two fair six-sided dice: {starters[0]} would start on a total of "
            f"{join_items(totals, 'or')}, and {starters[1]} on any other. {outcome}"
        )

    def build_hypothesis(index: int) -> Hypothesis:
        starter, turns = starters[index], list_turns(starters[index])
        throw = rng.choice(
            [pair for pair in product(range(1, 7), repeat=2) if (sum(pair) in tied_totals) != index]
        )
        return Hypothesis(
            answer=answers[index],
            claim=f"{starter} had week 1",
            explanation=f"Week {target_week} is turn {len(turns)}, as two weeks are missed. Counting from "
            f"{starter}, with {double_turn_house} twice each round and {vacated_house} dropped from week "
            f"{vacated_week}, that turn falls to {answers[index]}.",
            conclusive=format_dice_rule(tied_totals, f"The dice showed {throw[0]} and {throw[1]}."),
            probable=format_dice_rule(rng.choice(_list_dice_totals(index))),
            correction=template.format(chore=chore, house=starter),
            decoy=template.format(chore=decoy_chore, house=starter),
        )

    exceptions = (
        f" {double_turn_house}, being two flats, takes two turns running each time. In weeks "
        f"{join_items(skipped_weeks)} nobody has a turn, and the rota then carries on where it left off. "
        f"From week {vacated_week} onwards {vacated_house} is empty, so the rota passes straight over it."
    )
    return Puzzle(
        setup=f"The houses on a lane keep a separate rota for each chore. The {chore} rota goes round in "
        f"this order, one turn a week: {', '.join(houses)}, then back to {houses[0]}.{exceptions} A draw "
        "was held for which house would start this rota, in week 1.",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=format_dice_rule(tied_totals),
        question=f"which house most likely has week {target_week} of the {chore} rota?",
        topic=f"who has week {target_week} of the {chore} rota",
        distractor=rng.choice(distractor_candidates),
    )


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    return _make_easy(rng) if difficulty == "easy" else _make_hard(rng)


KIND = Kind(domain="everyday", build_puzzle=build_puzzle)
