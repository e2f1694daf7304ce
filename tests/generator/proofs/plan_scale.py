import re
from fractions import Fraction
from itertools import count

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers


def compute_weights(text, update):
    """Scales the lengths before computing the area, then searches for the smallest sufficient bag count."""

    def compute_answer(scale):
        if "cm to" in scale:
            (drawn_length,) = extract_numbers(r"is (\d+) cm long", text)
            return f"{drawn_length * int(scale.split()[3])} m"
        lengths = [Fraction(int(cm) * int(scale[2:]), 100) for cm in re.findall(r"(\d+) cm", text)]
        length, width, pond, base, height = lengths
        grams, bag_kilograms = extract_numbers(r"at (\d+) g .* whole (\d+) kg", text)
        seed = (length * width - pond * pond - base * height / 2) * grams
        bags = next(n for n in count(1) if n * bag_kilograms * 1000 >= seed)
        return f"{bags} bag" if bags == 1 else f"{bags} bags"

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "folder", r"1 cm to \d+ m|1:\d+", r"It is (\w+ \w+)"),
        compute_answer,
    )
