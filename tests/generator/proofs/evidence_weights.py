"""Computes hypothesis weights from the four evidence formats that several kinds share."""

import re
from collections import Counter
from fractions import Fraction

from tests.generator.proofs.text_parsing import NUMBER_NAMES, parse_number

NUMBER_NAME_PATTERN = rf"\b(?:{'|'.join(NUMBER_NAMES[1:])})\b"


def compute_hypothesis_weights(text, update, noun, label_pattern, filter_pattern=None):
    """`label_pattern` matches a hypothesis. `filter_pattern` captures the attribute that filters a ledger."""
    setup, evidence, _ = text.split("\n\n")
    name = re.search(rf"(?i){noun} \d+", setup)[0].lower()
    if update and name in update:
        return {re.search(label_pattern, update)[0]: 1}
    labels = re.findall(label_pattern, evidence)
    if ";" in evidence:
        weights = Counter()
        for line in evidence.split(": ")[1].split("; "):
            if re.search(filter_pattern, setup)[1] in line:
                weights[re.search(label_pattern, line)[0]] += int(re.search(r"\d+", line)[0])
        return weights
    percents = [Fraction(int(n), 100) for n in re.findall(r"(\d+)%", evidence.replace("none of", "0% of"))]
    if "first group" in evidence:
        sizes = map(int, re.findall(r"(\d+) (?:have|with)", evidence))
        return {name: size * share for name, size, share in zip(labels, sizes, percents, strict=True)}
    if len(labels) == 1:
        assert "every" in evidence or "this" in evidence or name in evidence
        return {labels[0]: 1}
    if percents:
        branch, first, second = percents
        probability = branch * first + (1 - branch) * second
        return {labels[0]: probability, labels[1]: 1 - probability}
    sizes = [parse_number(token) for token in re.findall(NUMBER_NAME_PATTERN, evidence)]
    if "the rest" in evidence:
        return {labels[0]: sizes[0], labels[1]: sizes[1] - sizes[0]}
    assert sizes[0] == sizes[1] + sizes[2]
    return dict(zip(labels, sizes[1:], strict=True))


def aggregate_by_answer(weights, compute_answer):
    answer_weights = Counter()
    for hypothesis, weight in weights.items():
        answer_weights[compute_answer(hypothesis)] += weight
    return answer_weights
