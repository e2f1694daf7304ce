import re

import pint

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers

UNITS = pint.UnitRegistry()
UNIT_PATTERN = r"\w+ per \w+|\b(?:knots|\w*metres|\w*grams|\w*litres|seconds|minutes|hours)\b"


def compute_weights(text, update):
    """Converts with Pint."""

    def compute_answer(unit):
        if legs := re.findall(r"(\d+) for (\d+) minutes", text):
            distance = sum(
                UNITS.Quantity(int(speed), unit.replace(" per ", "/")) * int(time) * UNITS.minute
                for speed, time in legs
            )
            return f"{distance.to('km').magnitude:.1f} km"
        target_unit = re.search(r"how many (\w+)", text)[1]
        amount = UNITS.Quantity(extract_numbers(r"as (\d+), with", text)[0], unit).to(target_unit)
        return f"{round(amount.magnitude):,} {amount.units:~}".replace("ml", "mL")

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "expedition", UNIT_PATTERN, r"dates (from \w+)"),
        compute_answer,
    )
