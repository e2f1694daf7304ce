import re
from datetime import date, datetime, timedelta

from convertdate import julian

from tests.generator.proofs.text_parsing import (
    COUNT_PATTERN,
    extract_numbers,
    is_update_relevant,
    parse_number,
)

STYLE_PATTERN = "(day first|month first|Julian|Gregorian)"


def compute_weights(text, update):
    """Reads the date with strptime, and changes calendar with convertdate."""
    setup, evidence, question = text.split("\n\n")
    date_text = re.search(r"It is dated (.+?)\.", setup)[1]

    def compute_answer(style):
        date_format = {"day first": "%d/%m/%Y", "month first": "%m/%d/%Y"}.get(style, "%d %B %Y")
        day = datetime.strptime(date_text, date_format).date()
        if style == "Julian":
            day = date(*julian.to_gregorian(day.year, day.month, day.day))
        for count, unit in re.findall(COUNT_PATTERN + " (days|weeks) after", setup):
            day += timedelta(**{unit: parse_number(count)})
        return f"{day:%B}" if "which month" in question else f"{day.day} {day:%B %Y}"

    styles = re.findall(STYLE_PATTERN, update if is_update_relevant("box", text, update) else evidence)
    if stated := re.search(r"(\w+ first): its month is (\d+)", evidence):
        assert datetime.strptime(compute_answer(stated[1]), "%B").month == int(stated[2])
    if len(styles) == 1:
        weights = [1]
    elif "wax seal" in evidence:
        first_size, second_size, first_percent, second_percent = extract_numbers(
            "holds # letters .*? and # dated.* that #%? of the former and #", evidence
        )
        weights = [first_size * first_percent, second_size * second_percent]
    else:
        weights = extract_numbers(": # dated .* and # dated", evidence)
    return dict(zip(map(compute_answer, styles), weights, strict=True))
