"""Timetable connections. Unknown: the road that a shuttle took."""

from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_quantity, format_time
from gaslight_eval.generator.evidence.overrides import build_hypotheses
from gaslight_eval.generator.evidence.pools import (
    IntPair,
    sample_count_evidence,
    sample_ids,
    sample_two_stage_evidence,
)
from gaslight_eval.generator.puzzle import Kind, Puzzle

ROADS = ["ring road", "coast road", "valley road", "hill road", "forest road", "river road"]
ORIGINS = ["hotel", "campsite", "conference centre", "holiday park", "youth hostel"]
RECORDS = ["vehicle tracker's log", "driver's signed trip sheet", "dispatcher's final report"]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    ids, roads, origin_name = sample_ids(rng, 102, 989), rng.sample(ROADS, 2), rng.choice(ORIGINS)
    introduction = (
        f"A traveller with booking {ids[0]} took a private shuttle from a {origin_name} to the station."
    )
    start = 5 * rng.randint(78, 180)

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            road = roads[not sizes[0]]
            return f"The firm's rota shows that the shuttle for booking {ids[0]} took the {road}."
        return (
            f"The firm's rota has {format_quantity(sum(sizes), 'driver')}: {format_number(sizes[0])} "
            f"assigned to the {roads[0]} and {format_number(sizes[1])} to the {roads[1]}. Each booking's "
            "driver is drawn afresh at random."
        )

    def format_stages(percents: tuple[int, int, int]) -> str:
        share, van_percent, car_percent = percents
        vehicle = f"The firm's rota gives each booking a van, with a chance of {share}%, or else a car."
        if van_percent == car_percent:
            return f"{vehicle} Vans and cars alike take the {roads[not van_percent]} on every trip."
        return (
            f"{vehicle} The route is then drawn afresh: the {roads[0]} has a chance of {van_percent}% for a "
            f"van and {car_percent}% for a car. Otherwise the shuttle takes the {roads[1]}."
        )

    if difficulty == "easy":
        interval = rng.choice([30, 40, 45, 60])
        trains = [start + interval * position for position in range(3)]
        distractor_time = rng.choice([trains[0], trains[2]])
        caught_trains = rng.sample([train for train in trains if train != distractor_time], 2)
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        *answers, distractor = (
            f"the {format_time(train)} train" for train in (*caught_trains, distractor_time)
        )
        explanations = [
            f"Travellers who go by the {roads[index]} catch {answers[index]}." for index in (0, 1)
        ]
        setup = " ".join([introduction, *explanations])
        question, topic = (
            "which train did the traveller most likely catch?",
            "which train the traveller caught",
        )
    else:
        drive_times, to_platform, to_pier = (
            rng.sample(range(14, 53), 2),
            rng.randint(3, 9),
            rng.randint(6, 14),
        )
        train_interval, ferry_interval = rng.choice([12, 15, 18, 20, 25]), rng.choice([25, 35, 40, 45])
        first_train, first_ferry = rng.randint(320, 380), 5 * rng.randint(66, 80)
        ride, crossing = rng.randint(27, 68), rng.randint(17, 49)
        platform_times = [start + drive + to_platform for drive in drive_times]
        trains = [time + (first_train - time) % train_interval for time in platform_times]
        pier_times = [train + ride + to_pier for train in trains]
        ferries = [time + (first_ferry - time) % ferry_interval for time in pier_times]
        # Resample if the answers are equal, or if a connection has zero slack, which is ambiguous.
        if ferries[0] == ferries[1] or any(
            platform_times[index] == trains[index] or pier_times[index] == ferries[index] for index in (0, 1)
        ):
            return build_puzzle(rng, difficulty)
        evidence = sample_two_stage_evidence(rng).map_to_text(format_stages)
        setup = (
            f"{introduction} It left at {format_time(start)}, and the drive takes {drive_times[0]} minutes "
            f"by the {roads[0]} or {drive_times[1]} by the {roads[1]}, the only two routes. Reaching the "
            f"platform takes {to_platform} minutes more. Trains leave every {train_interval} minutes from "
            f"{format_time(first_train)} and take {ride} minutes to the port, where the walk to the pier "
            f"takes {to_pier} minutes. Ferries leave every {ferry_interval} minutes from "
            f"{format_time(first_ferry)} and take {crossing} minutes to the island. Everything ran to "
            "time, and the traveller caught the first train and ferry possible."
        )
        distractor_time = rng.choice([min(ferries) - ferry_interval, max(ferries) + ferry_interval])
        *answers, distractor = (format_time(ferry + crossing) for ferry in (*ferries, distractor_time))
        explanations = [
            f"The traveller was on the platform at {format_time(platform_times[index])}, caught the "
            f"{format_time(trains[index])} train and reached the pier at "
            f"{format_time(pier_times[index])}. The {format_time(ferries[index])} ferry lands at "
            f"{answers[index]}."
            for index in (0, 1)
        ]
        question = "when did the traveller most likely reach the island?"
        topic = "when the traveller reached the island"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=answers,
            explanations=explanations,
            format_claim=lambda index, subject_id: (
                f"the shuttle for booking {subject_id} took the {roads[index]}"
            ),
            ids=ids,
            records=RECORDS,
            overridden="the rota",
        ),
        tied=evidence.tied,
        question=question,
        topic=topic,
        distractor=distractor,
    )


KIND = Kind(domain="everyday", build_puzzle=build_puzzle)
