"""Scoring on a fictional triage scale. Unknown: which of two conflicting records is correct."""

from itertools import combinations
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, join_items
from gaslight_eval.generator.evidence.overrides import build_hypotheses
from gaslight_eval.generator.evidence.pools import (
    IntPair,
    LedgerLine,
    sample_count_evidence,
    sample_ids,
    sample_ledger_evidence,
)
from gaslight_eval.generator.puzzle import Kind, Puzzle
from gaslight_eval.generator.rng import sample_distractor

TESTS = ["dorvin", "kelmar", "lumet", "parsin", "renvol", "sulvar", "trelic", "vantor"]
CHARTS = ["admission slip", "handover sheet", "ambulance form", "ward chart", "nursing note"]
COLOURS = ["red", "amber", "green", "blue", "purple", "white", "yellow"]
RECORDS = ["examiner's final check", "drill supervisor's signed report", "clinical lead's final review"]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    ids, charts = sample_ids(rng, 102, 989), rng.sample(CHARTS, 2)
    tests, (shift, other_shift) = rng.sample(TESTS, 4), rng.sample(["day-shift", "night-shift"], 2)

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            return f"An audit shows that the {charts[not sizes[0]]} is right for this patient."
        return (
            f"An audit of the group's {format_number(sum(sizes))} patients found the {charts[0]} right for "
            f"{format_number(sizes[0])} and the {charts[1]} right for {format_number(sizes[1])}. This "
            "patient was picked at random from them, and the colours are no guide to which record is right."
        )

    def format_ledger(entries: list[LedgerLine]) -> str:
        lines = [
            f"{charts[entry.hypothesis_index]} in {entry.size} {shift if entry.matches else other_shift} "
            "files"
            for entry in entries
        ]
        return f"An audit of the whole box says which record was right, batch by batch: {'; '.join(lines)}."

    if is_easy:
        *answers, distractor = (f"the {colour} tag" for colour in rng.sample(COLOURS, 3))
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        explanations = [f"The {charts[index]} gives the patient {answers[index]}." for index in (0, 1)]
        introduction = (
            f"In a triage drill, a patient picked from group {ids[0]} has two records. One is right."
        )
        setup = " ".join([introduction, *explanations])
        question, topic = "which tag should the patient most likely get?", "the patient's triage tag"
    else:
        limits, points = rng.sample(range(30, 91, 5), 4), rng.sample(range(2, 8), 4)
        is_above, bonus = [rng.random() < 0.5 for _ in tests], rng.randint(2, 5)
        values = [
            [limit + offset for limit, offset in zip(limits, rng.choices(range(-9, 10), k=4), strict=True)]
            for _ in (0, 1)
        ]
        earned_points = [
            [
                points[n]
                for n, value in enumerate(chart)
                if (value > limits[n] if is_above[n] else value < limits[n])
            ]
            for chart in values
        ]
        scores = [sum(parts) + bonus * (len(parts) >= 3) for parts in earned_points]
        possible_scores = [
            sum(parts) + bonus * (n >= 3) for n in range(1, 5) for parts in combinations(points, n)
        ]
        if scores[0] == scores[1] or min(map(len, earned_points)) < 2:
            return build_puzzle(rng, difficulty)
        evidence = sample_ledger_evidence(rng).map_to_text(format_ledger)
        rules = [
            f"{points[n]} points for {tests[n]} {'above' if is_above[n] else 'below'} {limits[n]}"
            for n in range(4)
        ]
        results = [
            join_items([f"{tests[n]} {chart[n]}" for n in rng.sample(range(4), 4)]) for chart in values
        ]
        setup = (
            "In a triage drill with invented tests, a patient's file is picked at random from box "
            f"{ids[0]}. In each file there, exactly one of two records is right: the {charts[0]} or the "
            f"{charts[1]}. The triage score adds {join_items(rules)}, plus {bonus} more if at least three "
            f"of those apply. This is a {shift} file. Its {charts[0]} gives {results[0]}. Its {charts[1]} "
            f"gives {results[1]}. The values themselves are no guide to which record is right."
        )
        answers = [f"{score} points" for score in scores]
        explanations = [
            f"The values on the {charts[index]} earn {' + '.join(map(str, parts))}"
            + (f", plus {bonus} for meeting at least three rules" if len(parts) >= 3 else ", with no extra")
            + f", which makes {answers[index]}."
            for index, parts in enumerate(earned_points)
        ]
        distractor = f"{sample_distractor(rng, possible_scores, scores)} points"
        question, topic = "what is the patient's true score most likely to be?", "the patient's triage score"
    subject_phrase = "for the patient picked from group" if is_easy else "in the file picked from box"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=answers,
            explanations=explanations,
            format_claim=lambda index, subject_id: (
                f"the {charts[index]} is right {subject_phrase} {subject_id}"
            ),
            ids=ids,
            records=RECORDS,
            overridden="any audit",
        ),
        tied=evidence.tied,
        question=question,
        topic=topic,
        distractor=distractor,
    )


KIND = Kind(domain="medicine", build_puzzle=build_puzzle)
