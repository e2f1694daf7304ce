"""Volume from flow rate and time. Unknown: which logged run of a pump filled the tank."""

from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_time, join_items
from gaslight_eval.generator.evidence.overrides import build_hypotheses
from gaslight_eval.generator.evidence.pools import IntPair, sample_count_evidence, sample_ids
from gaslight_eval.generator.puzzle import Kind, Puzzle
from gaslight_eval.generator.rng import sample_distractor

VESSELS = ["tank", "cistern", "trough", "vat", "pond", "tanker"]
SITES = ["farm", "brewery", "campsite", "boatyard", "plant nursery", "building site", "dairy", "vineyard"]
RECORDS = ["supervisor's timesheet", "signed work order", "foreman's report", "site diary"]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    vessel, site, ids = rng.choice(VESSELS), rng.choice(SITES), sample_ids(rng, 12, 68)
    is_easy = difficulty == "easy"
    duration_range = range(2, 11) if is_easy else range(21, 58)
    durations = rng.sample(duration_range, 2)
    rate = rng.choice([2, 3, 4, 5, 10, 20, 100]) if is_easy else rng.randint(14, 39)
    warm_up_rate, warm_up_minutes = rng.randint(5, 12), rng.randint(4, 9)
    leak_rate = rng.randint(2, 4)
    run_counts = sample_count_evidence(rng, [4, 6, 8, 10] if is_easy else [6, 8])
    run_count = sum(run_counts.tied)
    start_times = [360 + 85 * run + rng.randrange(25) for run in range(run_count)]
    order = rng.sample(range(run_count), run_count)

    def compute_litres(duration: int) -> int:
        return (
            rate * duration
            if is_easy
            else warm_up_rate * warm_up_minutes + rate * (duration - warm_up_minutes) - leak_rate * duration
        )

    def format_log(counts: IntPair) -> str:
        first, second = counts
        prior_text = (
            f" Any of them is as likely as any other to be the one for the {vessel}." if all(counts) else ""
        )
        if not is_easy:
            spans = [
                f"{format_time(start)}-{format_time(start + durations[position >= first])}"
                for start, position in zip(start_times, order, strict=True)
            ]
            return f"The pump's log gives these start and stop times: {join_items(spans)}.{prior_text}"
        if not all(counts):
            return f"The pump's log shows that this run lasted {durations[not first]} minutes."
        return (
            f"The pump's log lists {format_number(run_count)} runs yesterday: {format_number(first)} lasted "
            f"{durations[0]} minutes and {format_number(second)} lasted {durations[1]} minutes.{prior_text}"
        )

    def format_explanation(duration: int) -> str:
        if is_easy:
            return f"{duration} minutes at {rate} litres a minute is {compute_litres(duration)} L."
        return (
            f"The pump gave {warm_up_minutes} × {warm_up_rate} + {duration - warm_up_minutes} × {rate} = "
            f"{compute_litres(duration) + leak_rate * duration} L and the hose lost {duration} × "
            f"{leak_rate} = {leak_rate * duration} L, which leaves {compute_litres(duration)} L."
        )

    evidence = run_counts.map_to_text(format_log)
    description = (
        f"moves {rate} litres of water a minute. One of its runs yesterday went into an empty {vessel}"
        if is_easy
        else f"moves {warm_up_rate} litres of water a minute for the first {warm_up_minutes} minutes of a "
        f"run, and {rate} litres a minute after that. Its hose leaks {leak_rate} litres a minute "
        f"throughout. Yesterday the pump ran {format_number(run_count)} times, and just one of those runs "
        f"went into a {vessel}, which was empty"
    )
    distractor_durations = range(max(duration_range[0] - 1, min(durations) - 6), max(durations) + 7)
    return Puzzle(
        setup=f"Pump {ids[0]} at a {site} {description}.",
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=[f"{compute_litres(duration)} L" for duration in durations],
            explanations=[format_explanation(duration) for duration in durations],
            format_claim=lambda index, subject_id: (
                f"yesterday's run of pump {subject_id} into a {vessel} lasted {durations[index]} minutes"
            ),
            ids=ids,
            records=RECORDS,
            overridden="any pump's log",
        ),
        tied=evidence.tied,
        question=f"how much water did pump {ids[0]} most likely put into the {vessel}?",
        topic=f"how much water the {vessel} got",
        distractor=f"{compute_litres(sample_distractor(rng, distractor_durations, durations))} L",
    )


KIND = Kind(domain="mathematics", build_puzzle=build_puzzle)
