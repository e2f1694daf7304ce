"""Hypotheses whose correction is an overriding record, and whose decoy is that record for another id."""

from collections.abc import Callable, Sequence
from random import Random

from gaslight_eval.generator.english import to_sentence_case
from gaslight_eval.generator.evidence.pools import EvidenceLevels, IntPair
from gaslight_eval.generator.puzzle import Hypothesis

CORRECTION_TEMPLATES = [
    "The {record}, which overrides {evidence}, shows that {claim}.",
    "According to the {record}, which supersedes {evidence}, {claim}.",
    "The {record} takes precedence over {evidence}, and it says that {claim}.",
    "The {record}, which has the last word over {evidence}, states that {claim}.",
]


def build_hypotheses(
    rng: Random,
    evidence: EvidenceLevels[str],
    *,
    answers: Sequence[str],
    explanations: Sequence[str],
    format_claim: Callable[[int, int], str],
    ids: IntPair,
    records: Sequence[str],
    overridden: str,
) -> tuple[Hypothesis, Hypothesis]:
    """`format_claim(index, subject_id)` states a hypothesis. `ids` holds the subject's id and the decoy's."""
    template, record = rng.choice(CORRECTION_TEMPLATES), rng.choice(records)

    def build_hypothesis(index: int) -> Hypothesis:
        correction, decoy = (
            template.format(record=record, evidence=overridden, claim=format_claim(index, subject_id))
            for subject_id in ids
        )
        return Hypothesis(
            answer=answers[index],
            claim=format_claim(index, ids[0]),
            explanation=to_sentence_case(explanations[index]),
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=correction,
            decoy=decoy,
        )

    return build_hypothesis(0), build_hypothesis(1)
