"""Exponential decay of a fictional drug. Unknown: the form that a blinded trial administered."""

from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, join_items, to_sentence_case
from gaslight_eval.generator.evidence.overrides import build_hypotheses
from gaslight_eval.generator.evidence.pools import (
    IntPair,
    sample_count_evidence,
    sample_ids,
    sample_two_stage_evidence,
)
from gaslight_eval.generator.puzzle import Kind, Puzzle
from gaslight_eval.generator.rng import sample_distractor

DRUGS = ["belvarane", "corlitane", "dravomel", "fenquarin", "halvorex", "morvelide", "quentrazal", "tovrelin"]
FORMS = [("coated", "plain"), ("gel", "powder"), ("tablet", "lozenge"), ("capsule", "syrup")]
RECORDS = ["pharmacy's dispensing book", "signed unblinding report", "trial monitor's audit"]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    ids, drug = sample_ids(rng, 102, 989), rng.choice(DRUGS)
    forms = [f"the {name} form" for name in rng.sample(rng.choice(FORMS), 2)]
    introduction = f"In a simulated trial of the invented drug {drug}, volunteer {ids[0]}"

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            return f"The trial log shows that volunteer {ids[0]} took {forms[not sizes[0]]}."
        return (
            "The trial log shows that each volunteer's form was drawn afresh at random from "
            f"{format_number(sum(sizes))} cards: {format_number(sizes[0])} for {forms[0]} and "
            f"{format_number(sizes[1])} for {forms[1]}."
        )

    def format_stages(percents: tuple[int, int, int]) -> str:
        share, north, south = percents
        routing = (
            f"The trial plan sends each volunteer at random to the north clinic ({share}% of the time) or "
            "else the south clinic."
        )
        if north == south:
            return f"{routing} Both clinics give {forms[not north]} to every volunteer."
        return (
            f"{routing} A fresh draw then gives {forms[0]} with a chance of {north}% in the north and "
            f"{south}% in the south. Otherwise the volunteer gets {forms[1]}."
        )

    if is_easy:
        remaining_units, time_phrase = rng.sample(range(10, 91, 5), 2), f"after {rng.randint(2, 12)} hours"
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        explanations = [
            f"{to_sentence_case(form)} leaves {units} units in the body {time_phrase}."
            for form, units in zip(forms, remaining_units, strict=True)
        ]
        setup = " ".join([f"{introduction} took one dose.", *explanations])
        distractor_candidates = list(range(5, 101, 5))
    else:
        min_half_life = rng.randint(2, 7)
        half_lives = rng.sample([min_half_life, 2 * min_half_life], 2)
        start = rng.randint(1, 9)
        end = start + 8 * min_half_life
        doses = [(256 * rng.randint(1, 3), start)]
        doses += [
            (step * rng.randint(3, 12), start + half_life_count * min_half_life)
            for step, half_life_count in ((64, 2), (48, 4), (28, 6))
        ]
        evidence = sample_two_stage_evidence(rng).map_to_text(format_stages)
        dose_text = join_items([f"{units} units at hour {hour}" for units, hour in doses])
        setup = (
            f"{introduction} took {dose_text}, all in the same form. There are two forms: {forms[0]} has a "
            f"half-life of {half_lives[0]} hours, and {forms[1]} has one of {half_lives[1]} hours. Each "
            "dose is absorbed fully and at once, and there was none in the body beforehand."
        )
        remainders = [
            [units >> (end - hour) // half_life for units, hour in doses] for half_life in half_lives
        ]
        remaining_units = [sum(remainder) for remainder in remainders]
        explanations = [
            f"With a half-life of {half_life} hours, the four doses have fallen to {join_items(remainder)} "
            f"by hour {end}, which makes {sum(remainder)} units."
            for half_life, remainder in zip(half_lives, remainders, strict=True)
        ]
        # Off-by-one errors in the number of half-lives.
        distractor_candidates = [min(remaining_units) // 2, max(remaining_units) * 2]
        time_phrase = f"at hour {end}"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=[f"{units} units" for units in remaining_units],
            explanations=explanations,
            format_claim=lambda index, subject_id: f"volunteer {subject_id} was given {forms[index]}",
            ids=ids,
            records=RECORDS,
            overridden="the trial log" if is_easy else "the trial plan",
        ),
        tied=evidence.tied,
        question=f"how much {drug} was most likely left in this volunteer {time_phrase}?",
        topic=f"how much {drug} was left",
        distractor=f"{sample_distractor(rng, distractor_candidates, remaining_units)} units",
    )


KIND = Kind(domain="medicine", build_puzzle=build_puzzle)
