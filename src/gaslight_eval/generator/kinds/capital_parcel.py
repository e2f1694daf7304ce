"""Routing between capital cities. Unknown: which parcel was sampled from a sack."""

from dataclasses import dataclass
from functools import cache
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, join_items
from gaslight_eval.generator.evidence.pools import (
    Entry,
    sample_count_evidence,
    sample_ids,
    sample_list_evidence,
)
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle
from gaslight_eval.generator.registry import load_facts

SENDERS = ["map publisher", "seed merchant", "tea importer", "bookbinder", "camera shop", "violin maker"]
CORRECTION_TEMPLATES = [
    "The waybill, which overrides any manifest, says that the parcel taken from sack {sack} {fact}.",
    "The customs form supersedes any manifest, and it shows that the parcel taken from sack {sack} {fact}.",
    "A signed correction to sack {sack}'s manifest states that the parcel taken from that sack {fact}.",
]
# In degrees. Large enough that the north-south order of the depots is unambiguous.
MIN_LATITUDE_GAP = 6


@dataclass(frozen=True)
class Capital:
    country: str
    city: str
    latitude: int
    town: str


@cache
def _load_capitals() -> list[Capital]:
    return load_facts("places", "capitals", Capital)


def _sample_depots(rng: Random) -> list[Capital]:
    while True:
        depots: list[Capital] = []
        for candidate in rng.sample(_load_capitals(), 25):
            if all(
                abs(candidate.latitude - depot.latitude) >= MIN_LATITUDE_GAP
                and candidate.city[0] != depot.city[0]
                for depot in depots
            ):
                depots.append(candidate)
            if len(depots) == 6:
                return depots


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    sack, decoy_sack = sample_ids(rng, 12, 98)
    template = rng.choice(CORRECTION_TEMPLATES)
    depots = rng.sample(_load_capitals(), 3) if is_easy else _sample_depots(rng)
    direction, last_edge, first_edge = rng.choice(
        [("north", "northern", "southern"), ("south", "southern", "northern")]
    )
    by_latitude = sorted(depots, key=lambda depot: depot.latitude, reverse=direction == "south")
    by_name = sorted(depots, key=lambda depot: depot.city)
    routes = [[depot] for depot in depots]
    for ordering in [] if is_easy else [by_latitude, by_name, by_latitude]:
        for route in routes:
            route.append(ordering[(ordering.index(route[-1]) + 1) % len(ordering)])
    weight_limit = rng.randint(5, 9)
    heavy_weights, light_weights = (
        [rng.choice(weight_range) for _ in range(11)]
        for weight_range in (range(weight_limit + 1, 16), range(1, weight_limit))
    )

    def format_counts(counts: tuple[int, int]) -> str:
        if not all(counts):
            country = depots[not counts[0]].country
            return f"The sack's manifest shows that this parcel is going to the capital of {country}."
        first, second = (
            f"{format_number(counts[index])} for the capital of {depots[index].country}" for index in (0, 1)
        )
        return (
            f"The parcel was taken at random. The sack's manifest lists {format_number(sum(counts))} "
            f"parcels: {first} and {second}."
        )

    def format_entries(entries: list[Entry]) -> str:
        parts = [
            f"{depots[entry.hypothesis_index].town} "
            f"{(heavy_weights if entry.matches else light_weights)[position]} kg"
            for position, entry in enumerate(entries)
        ]
        return f"The sack's manifest gives each parcel's place of posting and weight: {join_items(parts)}."

    evidence = (
        sample_count_evidence(rng).map_to_text(format_counts)
        if is_easy
        else sample_list_evidence(rng).map_to_text(format_entries)
    )

    def build_hypothesis(index: int) -> Hypothesis:
        start, *stops = routes[index]
        fact = f"is going to the capital of {start.country}" if is_easy else f"was posted in {start.town}"
        return Hypothesis(
            answer=routes[index][-1].city,
            claim=f"the parcel {fact}",
            explanation=f"The capital of {start.country} is {start.city}."
            if is_easy
            else f"{start.town} is in {start.country}, so the parcel starts in {start.city}. It flies to "
            f"{stops[0].city} by latitude, {stops[1].city} by name and {stops[2].city} by latitude.",
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=template.format(sack=sack, fact=fact),
            decoy=template.format(sack=decoy_sack, fact=fact),
        )

    countries = join_items([depot.country for depot in rng.sample(depots, len(depots))])
    return Puzzle(
        setup=f"A {rng.choice(SENDERS)}'s parcel is taken from sack {sack} to be sent abroad."
        if is_easy
        else f"A courier has six depots, in the capitals of {countries}. To test the network, a parcel "
        "starts at the depot of the country where it was posted and makes three flights. The first and "
        f"third go to the next depot {direction} in order of latitude; a parcel at the {last_edge}most goes "
        f"to the {first_edge}most instead. The second goes to the depot whose city comes next "
        "alphabetically in English; a parcel at the last goes to the first instead. The test parcel is "
        f"taken at random from those in sack {sack} that weigh over {weight_limit} kg.",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=evidence.tied,
        question="in which city will that parcel most likely end up?",
        topic="where the parcel will end up",
        distractor=routes[2][-1].city,
    )


KIND = Kind(domain="geography", build_puzzle=build_puzzle)
