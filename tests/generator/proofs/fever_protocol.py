import re

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers


def compute_weights(text, update):
    """Counts consecutive values below the limit, day by day."""

    def compute_answer(fever):
        if ward := re.search(rf"{fever} go to (\w+ Ward)", text):
            return ward[1]
        wait_days, run_length, limit = extract_numbers(
            rf"With {fever}, isolation ends (\w+) .*? run of (\w+) .*? below (\d+)", text
        )
        streak = 0
        for day, level in enumerate(re.findall(r"\d+", re.search(r"were (.*?), starting", text)[1]), 1):
            streak = streak + 1 if int(level) < limit else 0
            if streak == run_length:
                return f"day {day + wait_days}"
        raise AssertionError("isolation never ends")

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "cohort", r"\w+ fever"), compute_answer
    )
