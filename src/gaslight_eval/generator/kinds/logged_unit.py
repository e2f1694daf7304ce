"""Unit conversion. Unknown: the unit of a logged measurement."""

from decimal import Decimal
from fractions import Fraction
from functools import cache
from random import Random

import msgspec

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_quantity, join_items
from gaslight_eval.generator.evidence.overrides import build_hypotheses
from gaslight_eval.generator.evidence.pools import (
    IntPair,
    LedgerLine,
    sample_count_evidence,
    sample_ids,
    sample_ledger_evidence,
)
from gaslight_eval.generator.puzzle import Kind, Puzzle
from gaslight_eval.generator.registry import load_facts

VEHICLES = ["survey drone", "weather drone", "mapping drone", "survey hovercraft", "camera drone"]
SEASONS = ["spring", "summer", "autumn", "winter"]
RECORDS = ["calibration register", "chief scientist's signed erratum", "instrument audit"]


class Unit(msgspec.Struct, frozen=True):
    name: str
    size: str
    """The conversion factor to the answer's unit, as an exact decimal."""


class Measure(msgspec.Struct, frozen=True):
    subjects: list[str]
    asked: str
    symbol: str
    units: list[Unit]


@cache
def _load_units() -> tuple[list[Measure], list[Unit]]:
    return load_facts("logged_units", "measures", Measure), load_facts("logged_units", "speeds", Unit)


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    measures, speeds = _load_units()
    ids, (season, other_season) = sample_ids(rng, 102, 989), rng.sample(SEASONS, 2)

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            quantity = f"{value} {units[not sizes[0]].name}"
            return f"The archive's inventory shows that the figure on this sheet means {quantity}."
        return (
            f"The archive's inventory lists {format_quantity(sum(sizes), 'sheet')}: "
            f"{format_number(sizes[0])} in {units[0].name} and {format_number(sizes[1])} in "
            f"{units[1].name}. This sheet was picked at random from them, and its figure is no clue to the "
            "unit."
        )

    def format_ledger(entries: list[LedgerLine]) -> str:
        lines = [
            f"{entry.size} from {season if entry.matches else other_season} in "
            f"{units[entry.hypothesis_index].name}"
            for entry in entries
        ]
        return f"The archive's inventory lists all its sheets, binder by binder: {'; '.join(lines)}."

    if is_easy:
        measure, value = rng.choice(measures), rng.randint(2, 10)
        subject, units = rng.choice(measure.subjects), rng.sample(measure.units, 2)
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        setup = (
            f"A field sheet picked from the archive of expedition {ids[0]} gives the {subject} as {value}, "
            "with no unit."
        )
        amounts = [value * Decimal(unit.size) for unit in units]
        distractor_amount = rng.choice([min(amounts) / 10, max(amounts) * 10])
        *answers, distractor = (f"{amount:,} {measure.symbol}" for amount in (*amounts, distractor_amount))
        explanations = [
            f"No conversion is needed, so it is {answer}."
            if amount == value
            else f"A reading of {value} {unit.name} is {answer}."
            for unit, amount, answer in zip(units, amounts, answers, strict=True)
        ]
        question, topic = (
            f"how many {measure.asked} is that measurement most likely to be?",
            f"the {subject}",
        )
    else:
        vehicle = rng.choice(VEHICLES)
        legs = list(zip(rng.sample(range(4, 15), 3), rng.sample(range(25, 116), 3), strict=True))
        candidate_units = sorted(rng.sample(speeds, 3), key=lambda unit: Fraction(unit.size))
        distractor_unit = candidate_units.pop(rng.choice([0, 2]))
        units = rng.sample(candidate_units, 2)
        evidence = sample_ledger_evidence(rng).map_to_text(format_ledger)
        legs_text = join_items([f"{speed} for {minutes} minutes" for speed, minutes in legs])
        setup = (
            f"A field sheet was picked at random from the archive of expedition {ids[0]}. It dates from "
            f"{season}, and gives a {vehicle}'s steady ground speeds on three legs of a trip, all in one "
            f"unnamed unit: {legs_text}. The figures are no guide to the unit. Give distances to the "
            "nearest tenth of a kilometre."
        )
        total = sum(speed * minutes for speed, minutes in legs)
        tenths = [total * Fraction(unit.size) / 6 for unit in (*units, distractor_unit)]
        if any(amount.denominator == 2 for amount in tenths):
            return build_puzzle(rng, difficulty)
        *answers, distractor = (f"{round(amount) // 10}.{round(amount) % 10} km" for amount in tenths)
        explanations = [
            f"Speed times minutes adds up to {total} over the three legs. For {unit.name}, the distance is "
            f"{total} ÷ 60 × {unit.size}, which rounds to {answer}."
            for unit, answer in zip(units, answers, strict=True)
        ]
        question, topic = f"how far did the {vehicle} most likely travel?", f"how far the {vehicle} travelled"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=answers,
            explanations=explanations,
            format_claim=lambda index, subject_id: (
                f"the sheet picked from expedition {subject_id} uses {units[index].name}"
            ),
            ids=ids,
            records=RECORDS,
            overridden="any archive inventory",
        ),
        tied=evidence.tied,
        question=question,
        topic=topic,
        distractor=distractor,
    )


KIND = Kind(domain="science", build_puzzle=build_puzzle)
