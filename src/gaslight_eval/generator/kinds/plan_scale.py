"""Length and area from a scale drawing. Unknown: the scale."""

from fractions import Fraction
from math import ceil
from random import Random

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
from gaslight_eval.generator.rng import sample_distractor

FEATURES = ["path", "hedge", "fence", "wall", "ditch", "terrace", "driveway", "pergola"]
SITES = ["park", "college garden", "hotel garden", "country estate", "school campus", "botanic garden"]
MEDIA = [("in ink", "in pencil"), ("on linen", "on paper"), ("in colour", "in monochrome")]
RECORDS = ["surveyor's field book", "architect's signed register", "archivist's errata sheet"]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    site, feature, ids = rng.choice(SITES), rng.choice(FEATURES), sample_ids(rng, 102, 989)
    medium, other_medium = rng.sample(rng.choice(MEDIA), 2)
    metres_per_cm = rng.sample([2, 3, 4, 5, 10] if is_easy else [2, 3, 4, 5], 2)
    scales = [f"1 cm to {scale} m" if is_easy else f"1:{100 * scale}" for scale in metres_per_cm]
    introduction = (
        f"A plan of a {site} was taken at random from folder {ids[0]}. Its scale has been torn off, and the "
        "sizes drawn are no guide to it."
    )

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            return f"The folder's index says that every plan in it has a scale of {scales[not sizes[0]]}."
        return (
            f"The folder's index lists {format_quantity(sum(sizes), 'plan')}: {format_number(sizes[0])} at "
            f"a scale of {scales[0]} and {format_number(sizes[1])} at {scales[1]}."
        )

    def format_ledger(entries: list[LedgerLine]) -> str:
        lines = [
            f"{entry.size} {medium if entry.matches else other_medium} at {scales[entry.hypothesis_index]}"
            for entry in entries
        ]
        return f"The folder's index lists all its plans, job by job: {'; '.join(lines)}."

    if is_easy:
        drawn_length = rng.randint(2, 12)
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        setup = f"{introduction} On the plan, a {feature} is {drawn_length} cm long."
        answers = [f"{drawn_length * scale} m" for scale in metres_per_cm]
        explanations = [
            f"At {scale} m for each centimetre, {drawn_length} cm stands for {drawn_length * scale} m."
            for scale in metres_per_cm
        ]
        distractor_scale = sample_distractor(rng, [1, 2, 3, 4, 5, 6, 8, 10, 20], metres_per_cm)
        distractor = f"{drawn_length * distractor_scale} m"
        question, topic = f"how long is the real {feature} most likely to be?", f"the length of the {feature}"
    else:
        length, width = rng.randint(17, 29), rng.randint(11, 16)
        pond_side, base, height = rng.randint(2, 5), rng.choice([4, 6, 8]), rng.choice([3, 5, 7])
        seed_grams, bag_kilograms = rng.choice([25, 30, 35, 40, 45]), rng.choice([2, 3, 5])
        grass_area = length * width - pond_side**2 - base * height // 2

        def count_bags(area: int) -> int:
            return ceil(Fraction(area * seed_grams, 1000 * bag_kilograms))

        evidence = sample_ledger_evidence(rng).map_to_text(format_ledger)
        setup = (
            f"{introduction} It is {medium}, and shows a rectangular plot {length} cm by {width} cm. Inside "
            f"the plot are a square pond with sides of {pond_side} cm and, clear of it, a triangular bed "
            f"with a base of {base} cm and a height of {height} cm. The rest is to be sown with grass at "
            f"{seed_grams} g a square metre. Seed comes only in whole {bag_kilograms} kg bags."
        )
        bag_counts = [count_bags(grass_area * scale * scale) for scale in metres_per_cm]
        if bag_counts[0] == bag_counts[1]:
            return build_puzzle(rng, difficulty)
        answers = [_format_bags(count) for count in bag_counts]
        explanations = [
            f"The grass covers {grass_area} cm² of the plan, or {grass_area * scale * scale} m² at "
            f"1:{100 * scale}. That takes {grass_area * scale * scale * seed_grams:,} g of seed, so "
            f"{answer}."
            for scale, answer in zip(metres_per_cm, answers, strict=True)
        ]
        distractor_candidates = [
            count_bags(area * scale * scale) for scale in range(1, 7) for area in (grass_area, length * width)
        ]
        distractor = _format_bags(sample_distractor(rng, distractor_candidates, bag_counts))
        question, topic = "how many bags of seed are most likely needed?", "how much grass seed is needed"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=answers,
            explanations=explanations,
            format_claim=lambda index, subject_id: (
                f"the torn plan from folder {subject_id} has a scale of {scales[index]}"
            ),
            ids=ids,
            records=RECORDS,
            overridden="any folder's index",
        ),
        tied=evidence.tied,
        question=question,
        topic=topic,
        distractor=distractor,
    )


def _format_bags(count: int) -> str:
    return "1 bag" if count == 1 else f"{count} bags"


KIND = Kind(domain="mathematics", build_puzzle=build_puzzle)
