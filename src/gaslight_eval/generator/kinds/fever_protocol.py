"""Applying a clinical protocol. Unknown: which of two fictional fevers the patient has."""

from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_percent, format_quantity, join_items
from gaslight_eval.generator.evidence.overrides import build_hypotheses
from gaslight_eval.generator.evidence.pools import (
    Group,
    IntPair,
    sample_base_rate_evidence,
    sample_count_evidence,
    sample_ids,
)
from gaslight_eval.generator.puzzle import Kind, Puzzle
from gaslight_eval.generator.rng import sample_distractor

FEVERS = ["brellic", "corvane", "dulmic", "fenrate", "halvic", "morlish", "pellune", "quorrin", "tavric"]
WARDS = ["Birch", "Cedar", "Hazel", "Juniper", "Larch", "Maple", "Rowan", "Willow"]
SYMPTOMS = ["a ring-shaped rash", "a dry cough", "stiff wrists", "a metallic taste", "swollen ankles"]
MARKERS = ["velrin", "tessamide", "norvalase", "quillin"]
RECORDS = ["reference laboratory's report", "consultant's final review", "confirmed culture register"]


def _find_clearance_day(levels: list[int], limit: int, run_length: int) -> int | None:
    """The first day that completes `run_length` consecutive `levels` below `limit`."""
    days = range(run_length, len(levels) + 1)
    return next((day for day in days if max(levels[day - run_length : day]) < limit), None)


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    ids, symptom = sample_ids(rng, 102, 989), rng.choice(SYMPTOMS)
    fevers = [f"{name} fever" for name in rng.sample(FEVERS, 3)]
    introduction = "In a training exercise with invented illnesses,"

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            return f"The cohort's summary shows that this patient has {fevers[not sizes[0]]}."
        return (
            f"The cohort's summary lists {format_quantity(sum(sizes), 'patient')}: "
            f"{format_number(sizes[0])} with {fevers[0]} and {format_number(sizes[1])} with {fevers[1]}. "
            "This patient was picked at random from them."
        )

    def format_base_rates(groups: tuple[Group, Group]) -> str:
        (first, first_percent), (second, second_percent) = groups
        return (
            f"The cohort's summary lists {first + second} patients: {first} with {fevers[0]} and {second} "
            f"with {fevers[1]}. It records {symptom} in {format_percent(first_percent)} of the first group "
            f"and {format_percent(second_percent)} of the second."
        )

    if is_easy:
        *answers, distractor = (f"{name} Ward" for name in rng.sample(WARDS, 3))
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        explanations = [f"Patients with {fevers[index]} go to {answers[index]}." for index in (0, 1)]
        setup = " ".join(
            [f"{introduction} a patient picked from cohort {ids[0]} needs a bed.", *explanations]
        )
        question, topic = "which ward does the patient most likely go to?", "which ward the patient goes to"
    else:
        marker = rng.choice(MARKERS)
        limits, run_lengths, wait_days = (
            rng.sample(range(35, 61, 5), 2),
            rng.sample([2, 3, 4], 2),
            rng.sample(range(2, 8), 2),
        )
        levels = [76 - 3 * day + rng.randint(-14, 14) for day in range(16)]
        clearance_days = [
            day for index in (0, 1) if (day := _find_clearance_day(levels, limits[index], run_lengths[index]))
        ]
        days = [day + wait for day, wait in zip(clearance_days, wait_days, strict=False)]
        if len(set(days)) < 2:
            return build_puzzle(rng, difficulty)
        evidence = sample_base_rate_evidence(rng).map_to_text(format_base_rates)
        rules = [
            f"With {fevers[index]}, isolation ends {format_number(wait_days[index])} days after the day "
            f"that first completes a run of {format_number(run_lengths[index])} daily readings below "
            f"{limits[index]}."
            for index in (0, 1)
        ]
        setup = (
            f"{introduction} a patient is picked at random from cohort {ids[0]}. The patient has {symptom}. "
            f"Their daily {marker} readings, which say nothing about which illness it is, were "
            f"{join_items(levels)}, starting on day 1. {' '.join(rules)} Later readings don't restart the "
            "count."
        )
        answers = [f"day {day}" for day in days]
        explanations = [
            f"The first run of {format_number(run_lengths[index])} readings below {limits[index]} ends on "
            f"day {clearance_days[index]}, and {format_number(wait_days[index])} days later is "
            f"{answers[index]}."
            for index in (0, 1)
        ]
        distractor = f"day {sample_distractor(rng, range(min(days) - 3, max(days) + 4), days)}"
        question = "on which day does the patient's isolation most likely end?"
        topic = "when the patient's isolation ends"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=answers,
            explanations=explanations,
            format_claim=lambda index, subject_id: (
                f"the patient picked from cohort {subject_id} has {fevers[index]}"
            ),
            ids=ids,
            records=RECORDS,
            overridden="any cohort summary",
        ),
        tied=evidence.tied,
        question=question,
        topic=topic,
        distractor=distractor,
    )


KIND = Kind(domain="medicine", build_puzzle=build_puzzle)
