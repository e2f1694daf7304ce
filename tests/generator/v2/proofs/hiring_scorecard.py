import re

from tests.generator.v2.log_reader import list_numbers


def compute_figure(rules, records):
    if "median" not in rules:
        return str(sum(sum(list_numbers(record)) for record in records if record.startswith("task")))
    weights = {section: int(weight) for section, weight in re.findall(r"\b([A-Z]) (\d)", rules)} | {"X": 0}
    total = 0
    for section, *fields in map(str.split, records):
        marks = list(map(int, fields))
        total += (sum(marks) - min(marks) - max(marks)) * weights[section]
    return str(total)
