"""Date arithmetic from historical events. Unknown: the event that a medal commemorates."""

from dataclasses import dataclass
from functools import cache
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_percent, to_sentence_case
from gaslight_eval.generator.evidence.pools import (
    Group,
    sample_base_rate_evidence,
    sample_count_evidence,
    sample_ids,
)
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle
from gaslight_eval.generator.registry import load_facts
from gaslight_eval.generator.rng import sample_distractor

ARTEFACTS = ["medal", "medallion", "token", "plaque", "badge"]
METALS = ["bronze", "silver", "pewter", "copper"]
CORRECTION_TEMPLATES = [
    "The curator's note, which overrides the inventory, says that the {thing} from drawer {drawer} marks "
    "{event}.",
    "A valuer's certificate supersedes the inventory: the {thing} taken from drawer {drawer} marks {event}.",
    "An erratum overrides the inventory: the worn {thing} from drawer {drawer} marks {event}.",
]
MAX_YEAR = 2020


@dataclass(frozen=True)
class Event:
    name: str
    year: int


@cache
def _load_events() -> list[Event]:
    return load_facts("famous_events", "events", Event)


@cache
def _list_ownership_periods() -> list[tuple[Event, Event]]:
    """Pairs of events 15 to 90 years apart, a plausible ownership period."""
    return [
        (start, end)
        for start in _load_events()
        for end in _load_events()
        if 15 <= end.year - start.year <= 90
    ]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    drawer, decoy_drawer = sample_ids(rng, 120, 980)
    artefact, metal, template = rng.choice(ARTEFACTS), rng.choice(METALS), rng.choice(CORRECTION_TEMPLATES)
    age = rng.choice([2, 3, 5, 10, 20, 25, 30, 40, 50, 100] if is_easy else [15, 25, 35, 60, 75, 125, 150])
    resale_years, display_period = rng.randint(6, 29), rng.choice([3, 4, 6, 7])
    while True:
        *events, distractor_event = rng.sample(_load_events(), 3)
        start, end = rng.choice(_list_ownership_periods())
        owned_years = end.year - start.year
        purchase_years = [
            event.year + age + owned_years + resale_years for event in (*events, distractor_event)
        ]
        display_years = [year + display_period - year % display_period for year in purchase_years]
        *years, distractor = (
            [event.year + age for event in (*events, distractor_event)] if is_easy else display_years
        )
        are_events_distinct = start not in events and end not in events
        is_valid = is_easy or (
            are_events_distinct
            and min(purchase_years) > 1760
            and all(year % display_period for year in purchase_years)
        )
        if is_valid and years[0] != years[1] and max(*years, distractor) <= MAX_YEAR:
            break
    if min(years) <= distractor <= max(years):
        step = 1 if is_easy else display_period
        distractor = sample_distractor(rng, range(min(years) - 9 * step, MAX_YEAR, step), years)

    def format_counts(counts: tuple[int, int]) -> str:
        if not all(counts):
            return (
                f"The inventory says that every {artefact} in the drawer marks {events[not counts[0]].name}."
            )
        return (
            f"The inventory lists {format_number(sum(counts))} {artefact}s in the drawer, each made "
            f"{format_number(age)} years after its event: {format_number(counts[0])} for {events[0].name} "
            f"and {format_number(counts[1])} for {events[1].name}."
        )

    def format_base_rates(groups: tuple[Group, Group]) -> str:
        first, second = (
            f"{group.size} for {event.name} ({format_percent(group.percent)} of them {metal})"
            for group, event in zip(groups, events, strict=True)
        )
        return (
            f"The inventory divides the drawer's {artefact}s into {first} and {second}. Apart from its "
            "metal, nothing known about this one points either way."
        )

    evidence = (
        sample_count_evidence(rng).map_to_text(format_counts)
        if is_easy
        else sample_base_rate_evidence(rng).map_to_text(format_base_rates)
    )

    def build_hypothesis(index: int) -> Hypothesis:
        event = events[index]
        return Hypothesis(
            answer=str(years[index]),
            claim=f"the {artefact} marks {event.name}",
            explanation=to_sentence_case(
                f"{event.name} was in {event.year}, and {event.year} + {age} = {years[index]}."
            )
            if is_easy
            else f"That was in {event.year}. The family kept it for {end.year} - {start.year} = "
            f"{owned_years} years, so the museum got it in {event.year} + {age} + {owned_years} + "
            f"{resale_years} = {purchase_years[index]}. The next multiple of {display_period} is "
            f"{years[index]}.",
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=template.format(thing=artefact, drawer=drawer, event=event.name),
            decoy=template.format(thing=artefact, drawer=decoy_drawer, event=event.name),
        )

    history = (
        f" One family owned it from new, for as many years as passed from {start.name} to {end.name} (take "
        f"the difference between their years). A dealer then held it for {format_number(resale_years)} "
        "years and sold it to the museum. The museum changed its displays only in years divisible by "
        f"{display_period}, and put it on show at the first chance."
    )
    return Puzzle(
        setup=f"A {metal + ' ' if not is_easy else ''}{artefact} is taken at random from drawer {drawer} in "
        f"a museum's store. Its inscription says that it was made {format_number(age)} years after the "
        f"event it marks, but the name of the event has worn away.{'' if is_easy else history}",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=evidence.tied,
        question=f"in what year was the {artefact} most likely {'made' if is_easy else 'first put on show'}?",
        topic=f"when the {artefact} was {'made' if is_easy else 'put on show'}",
        distractor=str(distractor),
    )


KIND = Kind(domain="history", build_puzzle=build_puzzle)
