import re

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers


def compute_weights(text, update):
    """Simulates the decay hour by hour."""

    def compute_answer(form):
        if match := re.search(rf"(?i){form} leaves (\d+ units)", text):
            return match[1]
        (half_life,), (end,) = (
            extract_numbers(rf"{form} has [a-z -]+ (\d+) hours", text),
            extract_numbers(r"hour (\d+)\?", text),
        )
        doses = {int(hour): int(units) for units, hour in re.findall(r"(\d+) units at hour (\d+)", text)}
        amount = 0
        for hour in range(end + 1):
            amount = amount * 0.5 ** (1 / half_life) + doses.get(hour, 0)
        return f"{round(amount, 6):g} units"

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "volunteer", r"the \w+ form"), compute_answer
    )
