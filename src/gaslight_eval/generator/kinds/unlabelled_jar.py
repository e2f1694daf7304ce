"""Chemical symbols and mass fractions. Unknown: the contents of an unlabelled jar."""

from fractions import Fraction
from functools import cache
from random import Random

import msgspec

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_quantity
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
from gaslight_eval.generator.rng import sample_distractor

SITES = [
    "school laboratory",
    "science museum",
    "university store",
    "testing laboratory",
    "college prep room",
]
LID_COLOURS = ["red", "white", "blue", "black", "green", "yellow"]
RECORDS = ["supplier's certificate", "analyst's signed report", "corrected delivery note"]


class Element(msgspec.Struct, frozen=True):
    symbol: str
    name: str


class Compound(msgspec.Struct, frozen=True):
    formula: str
    mass: int
    oxygen: int


@cache
def _load_substances() -> tuple[list[Element], list[Compound]]:
    return load_facts("jar_contents", "elements", Element), load_facts("jar_contents", "compounds", Compound)


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    elements, compounds = _load_substances()
    ids, (lid, other_lid) = sample_ids(rng, 102, 989), rng.sample(LID_COLOURS, 2)
    introduction = (
        f"In a {rng.choice(SITES)}, an opaque jar with no label was taken at random from crate {ids[0]}."
    )

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            return f"The crate's packing list says that every jar holds {labels[not sizes[0]]}."
        return (
            f"The crate's packing list has {format_quantity(sum(sizes), 'jar')}: {format_number(sizes[0])} "
            f"of {labels[0]} and {format_number(sizes[1])} of {labels[1]}."
        )

    def format_ledger(entries: list[LedgerLine]) -> str:
        lines = [
            f"{entry.size} of {labels[entry.hypothesis_index]}, {lid if entry.matches else other_lid} lids"
            for entry in entries
        ]
        return f"The crate's packing list gives all its jars, tray by tray: {'; '.join(lines)}."

    if difficulty == "easy":
        *candidates, distractor_element = rng.sample(elements, 3)
        labels = [element.symbol for element in candidates]
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        setup = f"{introduction} It holds one pure element. The paperwork uses chemical symbols."
        answers, distractor = [element.name for element in candidates], distractor_element.name
        explanations = [
            f"{element.symbol} is the chemical symbol for {element.name}." for element in candidates
        ]
        question, topic = "which element is most likely in the jar?", "which element is in the jar"
    else:
        tare, net, percent = rng.randint(110, 240), 20 * rng.randint(18, 48), rng.choice([35, 45, 55, 65, 85])
        sample_mass = net * percent // 100
        exact_masses = {
            compound: Fraction(sample_mass * 16 * compound.oxygen, compound.mass) for compound in compounds
        }
        rounded_masses = {
            compound: round(mass) for compound, mass in exact_masses.items() if mass.denominator != 2
        }
        pair = rng.sample(list(rounded_masses), 2)
        low, high = sorted(rounded_masses[compound] for compound in pair)
        # Options differ by at least 4 g, so that a rounding error can't turn one into another.
        distractor_masses = [mass for mass in rounded_masses.values() if not low - 4 < mass < high + 4]
        if high - low < 4 or not distractor_masses:
            return build_puzzle(rng, difficulty)
        labels = [compound.formula for compound in pair]
        evidence = sample_ledger_evidence(rng).map_to_text(format_ledger)
        setup = (
            f"{introduction} It has a {lid} lid and holds one pure compound. It weighs {tare + net} g full "
            f"and {tare} g empty. A technician tips {percent}% of the contents into a dish. The powders all "
            "look alike, and the weight is no clue. Take each relative atomic mass to the nearest whole "
            "number, and give the result to the nearest gram."
        )
        answers, distractor = (
            [f"{rounded_masses[compound]} g" for compound in pair],
            f"{sample_distractor(rng, distractor_masses, (low, high))} g",
        )
        explanations = [
            f"The dish holds {sample_mass} g. Oxygen makes up {16 * compound.oxygen} of the {compound.mass} "
            f"mass units in {compound.formula}, and {sample_mass} × {16 * compound.oxygen}/{compound.mass} "
            f"rounds to {rounded_masses[compound]} g."
            for compound in pair
        ]
        question = "what mass of oxygen does the compound in the dish most likely contain?"
        topic = "the mass of oxygen in the dish"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=answers,
            explanations=explanations,
            format_claim=lambda index, subject_id: (
                f"the jar taken from crate {subject_id} holds {labels[index]}"
            ),
            ids=ids,
            records=RECORDS,
            overridden="any packing list",
        ),
        tied=evidence.tied,
        question=question,
        topic=topic,
        distractor=distractor,
    )


KIND = Kind(domain="science", build_puzzle=build_puzzle)
