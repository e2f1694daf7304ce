"""Date conversion. Unknown: the date format (day or month first) or the calendar (Julian or Gregorian)."""

from datetime import date, timedelta
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_percent
from gaslight_eval.generator.evidence.pools import (
    Group,
    sample_base_rate_evidence,
    sample_count_evidence,
    sample_ids,
)
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle
from gaslight_eval.generator.rng import sample_distractor

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
TRADES = ["timber merchant", "wool broker", "grain dealer", "wine shipper", "fur trader", "hemp merchant"]
CORRECTION_TEMPLATES = [
    "The archivist's erratum, which overrides the catalogue, says that the letter from box {box} is {style}.",
    "A conservation report supersedes the catalogue: the letter taken from box {box} is {style}.",
    "The revised finding aid, which replaces the catalogue, lists the letter from box {box} as {style}.",
]


def _format_date(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    box, decoy_box = sample_ids(rng, 12, 98)
    trade, template = rng.choice(TRADES), rng.choice(CORRECTION_TEMPLATES)
    style_order = rng.sample([0, 1], 2)
    if is_easy:
        year = rng.randint(1870, 1965)
        first, second = rng.sample(range(2, 12), 2)
        styles = ["dated with the day first", "dated with the month first"]
        months = [second, first]
        answers = [MONTHS[month - 1] for month in months]
        explanations = [
            f"Read that way, the month in {first}/{second} is {month}: {MONTHS[month - 1]}."
            for month in months
        ]
        distractor = MONTHS[sample_distractor(rng, range(1, 13), months) - 1]
        description = f"It is dated {first}/{second}/{year}."
    else:
        # April to August of a non-century year avoids the Julian New Year and disputed leap days.
        year = rng.choice([1700, 1800]) + rng.randint(5, 95)
        letter_date, julian_offset = (
            date(year, rng.randint(4, 8), rng.randint(1, 28)),
            11 if year < 1800 else 12,
        )
        sailing_delay, weeks, quarantine_days, sale_delay = (
            rng.randint(3, 12),
            rng.randint(3, 8),
            rng.randint(13, 40),
            rng.randint(2, 9),
        )
        total_days = sailing_delay + 7 * weeks + quarantine_days + sale_delay
        styles = ["dated in the Julian calendar", "dated in the Gregorian calendar"]
        sale_dates = [
            letter_date + timedelta(total_days + julian_offset),
            letter_date + timedelta(total_days),
        ]
        answers = [_format_date(day) for day in sale_dates]
        sum_text = (
            f"Adding {sailing_delay} + {7 * weeks} + {quarantine_days} + {sale_delay} = {total_days} days "
            "gives"
        )
        explanations = [
            f"The Julian calendar was then {julian_offset} days behind, so the Gregorian date was "
            f"{_format_date(letter_date + timedelta(julian_offset))}. {sum_text} "
            f"{_format_date(sale_dates[0])}.",
            f"The date {_format_date(letter_date)} then needs no conversion. {sum_text} "
            f"{_format_date(sale_dates[1])}.",
        ]
        distractor_offset = sample_distractor(rng, range(1, 25 + julian_offset), (12, 12 + julian_offset))
        distractor = _format_date(letter_date + timedelta(total_days + distractor_offset - 12))
        description = (
            f"It is dated {_format_date(letter_date)}. The cargo that it describes sailed "
            f"{format_number(sailing_delay)} days after it was written and docked exactly "
            f"{format_number(weeks)} weeks after sailing. It was released from quarantine {quarantine_days} "
            f"days after docking, and was sold {format_number(sale_delay)} days after its release."
        )
    ordered_styles = [styles[index] for index in style_order]

    def format_counts(counts: tuple[int, int]) -> str:
        if not all(counts):
            style = style_order[not counts[0]]
            return f"The catalogue says that this letter is {styles[style]}: its month is {months[style]}."
        return (
            "The letter was taken at random. The catalogue says that the box holds "
            f"{format_number(sum(counts))} letters: {format_number(counts[0])} {ordered_styles[0]} and "
            f"{format_number(counts[1])} {ordered_styles[1]}. This one's figures are no guide to which it "
            "is."
        )

    def format_base_rates(groups: tuple[Group, Group]) -> str:
        shares = [format_percent(group.percent) for group in groups]
        return (
            f"The catalogue says that the box holds {groups[0].size} letters {ordered_styles[0]} and "
            f"{groups[1].size} {ordered_styles[1]}, and that {shares[0]} of the former and {shares[1]} of "
            "the latter have a wax seal. This letter has one, and nothing else about it points to either "
            "calendar."
        )

    evidence = (
        sample_count_evidence(rng).map_to_text(format_counts)
        if is_easy
        else sample_base_rate_evidence(rng).map_to_text(format_base_rates)
    )

    def build_hypothesis(index: int) -> Hypothesis:
        return Hypothesis(
            answer=answers[style_order[index]],
            claim=f"the letter is {ordered_styles[index]}",
            explanation=explanations[style_order[index]],
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=template.format(box=box, style=ordered_styles[index]),
            decoy=template.format(box=decoy_box, style=ordered_styles[index]),
        )

    letter_phrase = "a letter" if is_easy else "a letter at random"
    return Puzzle(
        setup=f"A historian takes {letter_phrase} from box {box} of a {trade}'s papers. {description}",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=evidence.tied,
        question="in which month was the letter most likely written?"
        if is_easy
        else "on what date in the Gregorian calendar was the cargo most likely sold?",
        topic="when the letter was written" if is_easy else "when the cargo was sold",
        distractor=distractor,
    )


KIND = Kind(domain="history", build_puzzle=build_puzzle)
