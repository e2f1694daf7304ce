import re

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers


def compute_weights(text, update):
    """Scores each record from the printed rules."""
    tags = dict(re.findall(r"The ([a-z ]+) gives the patient (the \w+ tag)", text))
    if tags:
        return aggregate_by_answer(
            compute_hypothesis_weights(text, update, "group", "|".join(tags)), tags.get
        )
    charts = re.search(r"is right: the (.*?) or the (.*?)\.", text).groups()

    def compute_answer(chart):
        values = dict(re.findall(r"(\w+) (\d+)", re.search(rf"Its {chart} gives (.*?)\.", text)[1]))
        score = rule_count = 0
        for points, test, direction, limit in re.findall(r"(\d+) points for (\w+) (above|below) (\d+)", text):
            if (int(values[test]) - int(limit)) * {"above": 1, "below": -1}[direction] > 0:
                score, rule_count = score + int(points), rule_count + 1
        (bonus,) = extract_numbers(r"plus (\d+) more", text)
        return f"{score + (bonus if rule_count > 2 else 0)} points"

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "box", "|".join(charts), r"This is a ([\w-]+ file)"),
        compute_answer,
    )
