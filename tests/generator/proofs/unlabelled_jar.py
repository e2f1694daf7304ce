import periodictable

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers

BRITISH = {"aluminum": "aluminium", "sulfur": "sulphur"}


def compute_answer(label, text):
    if "pure element" in text:
        name = periodictable.elements.symbol(label).name
        return BRITISH.get(name, name)
    full, empty, percent = extract_numbers(r"weighs (\d+) g full and (\d+) g empty.* tips (\d+)%", text)
    masses = {atom: round(atom.mass) * n for atom, n in periodictable.formula(label).atoms.items()}
    return f"{round((full - empty) * percent / 100 * masses[periodictable.O] / sum(masses.values()))} g"


def compute_weights(text, update):
    """Takes names and atomic masses from periodictable."""
    weights = compute_hypothesis_weights(
        text, update, "crate", r"(?:(?<=of )|(?<=holds ))[A-Z(][\w()]*", r"has a (\w+ lid)"
    )
    return aggregate_by_answer(weights, lambda label: compute_answer(label, text))
