import re
from collections import Counter, deque
from itertools import product

from tests.generator.proofs.text_parsing import parse_number

HOUSE_PATTERN = r"([A-Z]\w+ [A-Z]\w+)"


def find_house_on_duty(text, starter):
    if successors := dict(re.findall(rf"{HOUSE_PATTERN} has week 1, then {HOUSE_PATTERN} has week 2", text)):
        return successors[starter]
    rotation = deque(re.search(r"a week: (.*?), then back", text)[1].split(", "))
    for double in re.findall(rf"{HOUSE_PATTERN}, being two flats", text):
        rotation.insert(rotation.index(double), double)
    rotation.rotate(-rotation.index(starter))
    pauses = re.search(r"In weeks (\d+) and (\d+)", text)
    vacancy = re.search(rf"From week (\d+) onwards {HOUSE_PATTERN}", text)
    for week in range(1, int(re.search(r"likely has week (\d+)", text)[1]) + 1):
        if vacancy and week == int(vacancy[1]):
            rotation.remove(vacancy[2])
        if not (pauses and str(week) in pauses.groups()):
            rotation.rotate(-1)
    return rotation[-1]


def compute_weights(text, update):
    """Simulates the rota week by week, for each outcome of the draw."""
    if update and re.search(r"of the (\w+ rota)\?", text)[1] in update:
        starters = re.findall(HOUSE_PATTERN, update)
    elif rule := re.search(rf"{HOUSE_PATTERN} would start on a total of (.*?), and {HOUSE_PATTERN}", text):
        throws = re.findall(r"showed (\d) and (\d)", text) or product(range(1, 7), repeat=2)
        totals = re.findall(r"\d+", rule[2])
        starters = [
            rule[1] if str(int(first_die) + int(second_die)) in totals else rule[3]
            for first_die, second_die in throws
        ]
    else:
        slips = re.findall(rf"(\w+) (?:slips? )?named {HOUSE_PATTERN}", text)
        starters = [house for count, house in slips for _ in range(parse_number(count))]
        starters += re.findall(rf"shows that {HOUSE_PATTERN} has week 1", text)
    return Counter(find_house_on_duty(text, starter) for starter in starters)
