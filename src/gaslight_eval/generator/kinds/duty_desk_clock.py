"""Time zone conversion. Unknown: the desk that was on duty when an alert was sent."""

from dataclasses import dataclass
from functools import cache
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_time
from gaslight_eval.generator.evidence.pools import EvidenceLevels, sample_count_evidence, sample_ids
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle
from gaslight_eval.generator.registry import load_facts
from gaslight_eval.generator.rng import is_medium_ambiguity_ratio

FIRMS = ["shipping line", "news agency", "satellite operator", "weather service", "cargo airline", "bank"]
CORRECTION_TEMPLATES = [
    "The handover log, which overrides the rota, shows that alert {alert} went to the {city} desk.",
    "A signed swap form supersedes the rota: the {city} desk took alert {alert}.",
    "The incident report, which takes precedence over the rota, has the {city} desk receiving alert {alert}.",
]
MINUTES_PER_DAY = 24 * 60


@dataclass(frozen=True)
class Clock:
    city: str
    offset: int
    easy: bool


@cache
def _load_clocks(is_easy: bool) -> list[Clock]:
    return [clock for clock in load_facts("places", "clocks", Clock) if clock.easy or not is_easy]


def _format_utc_offset(offset: int) -> str:
    hours, minutes = divmod(abs(offset), 60)
    return f"UTC{'-' if offset < 0 else '+'}{hours}" + (f":{minutes}" if minutes else "")


@cache
def _list_day_ranges(first: int, second: int) -> EvidenceLevels[list[tuple[int, int]]]:
    """Day ranges by ambiguity level, for shifts of `first` and `second` days that alternate from day 1."""
    day_ranges: EvidenceLevels[list[tuple[int, int]]] = EvidenceLevels([[], []], [[], []], [])
    for start in range(11, 40):
        days = [0, 0]
        for day in range(start, start + 21):
            days[(day - 1) % (first + second) >= first] += 1
            for index in (0, 1):
                if days[index] >= 3 and not days[1 - index]:
                    day_ranges.conclusive[index].append((start, day))
                if sum(days) >= 6 and is_medium_ambiguity_ratio(days[index], days[1 - index]):
                    day_ranges.probable[index].append((start, day))
            if days[0] == days[1] >= 3:
                day_ranges.tied.append((start, day))
    return day_ranges


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    alert, decoy_alert = sample_ids(rng, 120, 980)
    template = rng.choice(CORRECTION_TEMPLATES)
    pass_count, pass_minutes, wait_minutes = rng.randint(3, 5), rng.randrange(37, 98, 2), rng.randint(11, 49)
    while True:
        *desks, distractor_clock, backup_clock, check_clock = rng.sample(_load_clocks(is_easy), 5)
        start = rng.randrange(60, 11 * 60, 60) if is_easy else rng.randrange(0, MINUTES_PER_DAY, 5)
        backup_end = start - backup_clock.offset + pass_count * pass_minutes
        check_start = backup_end + -(backup_end + check_clock.offset) % 60
        sent_time = start if is_easy else check_start + wait_minutes
        *times, distractor = (
            (sent_time + clock.offset) % MINUTES_PER_DAY for clock in (*desks, distractor_clock)
        )
        offsets = [desk.offset for desk in desks]
        is_between = min(times) <= distractor <= max(times) or min(offsets) <= distractor_clock.offset <= max(
            offsets
        )
        if (
            times[0] != times[1]
            and not is_between
            and (min(offsets) > 60 if is_easy else check_start != backup_end)
        ):
            break
    shift_days = rng.sample([4, 5, 6], 2)
    offset_texts = [f"{offset // 60} hours ahead of UTC" for offset in offsets]

    def format_counts(counts: tuple[int, int]) -> str:
        if not all(counts):
            index = not counts[0]
            return (
                f"The rota shows that this alert went to the {desks[index].city} desk, {offset_texts[index]}."
            )
        return (
            "The alert went to the desk on duty, and is as likely to date from any one of the last "
            f"{format_number(sum(counts))} days as from any other. The rota gives "
            f"{format_number(counts[0])} of those to {desks[0].city} and {format_number(counts[1])} to "
            f"{desks[1].city}."
        )

    def format_schedule(day_ranges: list[tuple[int, int]]) -> str:
        first, last = rng.choice(day_ranges)
        return (
            f"The rota starts on day 1 with {format_number(shift_days[0])} days for {desks[0].city}, then "
            f"{format_number(shift_days[1])} for {desks[1].city}, and repeats. The alert was sent between "
            f"day {first} and day {last} of the rota inclusive, with no day likelier than another."
        )

    evidence = (
        sample_count_evidence(rng).map_to_text(format_counts)
        if is_easy
        else _list_day_ranges(*shift_days).map_to_text(format_schedule)
    )

    def build_hypothesis(index: int) -> Hypothesis:
        desk = desks[index]
        preamble = (
            ""
            if is_easy
            else f"The backup ended at {format_time(backup_end)} UTC and the check began at "
            f"{format_time(check_start)}. "
        )
        return Hypothesis(
            answer=format_time(times[index]),
            claim=f"the alert went to the {desk.city} desk",
            explanation=f"{preamble}The alert went out at {format_time(sent_time)} UTC, and {desk.city} is "
            f"on {_format_utc_offset(desk.offset)}, which makes it {format_time(times[index])} there.",
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=template.format(alert=alert, city=desk.city),
            decoy=template.format(alert=decoy_alert, city=desk.city),
        )

    firm = rng.choice(FIRMS)
    return Puzzle(
        setup=f"Alert {alert} reached one of a {firm}'s two desks at {format_time(sent_time)} UTC. The "
        f"{desks[0].city} desk is {offset_texts[0]}. The {desks[1].city} desk is {offset_texts[1]}."
        if is_easy
        else f"A {firm} has desks in {desks[0].city} and {desks[1].city}, and its alerts go instantly to "
        f"whichever is on duty. One day a backup began in {backup_clock.city} at {format_time(start)} "
        f"local time and made {format_number(pass_count)} passes of {pass_minutes} minutes each, back to "
        f"back. After it ended, a check began as soon as the clocks in {check_clock.city} next showed a "
        f"full hour. The check set off alert {alert} after {wait_minutes} minutes.",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=evidence.tied,
        question=f"what was most likely the local time at the desk that received alert {alert}?",
        topic="the local time at which the alert arrived",
        distractor=format_time(distractor),
    )


KIND = Kind(domain="geography", build_puzzle=build_puzzle)
