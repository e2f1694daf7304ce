"""DNA base pairing and translation. Unknown: one illegible base."""

from functools import cache
from random import Random

import msgspec

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_percent, format_quantity
from gaslight_eval.generator.evidence.overrides import build_hypotheses
from gaslight_eval.generator.evidence.pools import (
    Group,
    IntPair,
    sample_base_rate_evidence,
    sample_count_evidence,
    sample_ids,
)
from gaslight_eval.generator.puzzle import Kind, Puzzle
from gaslight_eval.generator.registry import load_facts

BASES = {"A": "adenine", "C": "cytosine", "G": "guanine", "T": "thymine"}
COMPLEMENT = str.maketrans("ACGT", "TGCA")
ORGANISMS = ["yeast", "moss", "barley", "zebrafish", "fruit fly", "clover", "sea urchin", "tomato"]
RECORDS = ["sequencing centre's verified file", "curator's signed erratum", "certified repeat run"]


class AminoAcid(msgspec.Struct, frozen=True):
    name: str
    codons: list[str]


@cache
def _load_genetic_code() -> dict[str, str]:
    acids = load_facts("genetic_code", "amino_acids", AminoAcid)
    return {codon: acid.name for acid in acids for codon in acid.codons}


def _sample_codon_variants(rng: Random) -> tuple[int, list[str]]:
    """Return a position and three codons that differ only there and encode distinct amino acids."""
    genetic_code = _load_genetic_code()
    while True:
        codon, position = rng.choice(list(genetic_code)), rng.randrange(3)
        codons = [codon[:position] + base + codon[position + 1 :] for base in rng.sample(list(BASES), 3)]
        if len({genetic_code[codon] for codon in codons if codon in genetic_code}) == 3:
            return position, codons


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    ids = sample_ids(rng, 102, 989)
    organism = rng.choice(ORGANISMS)

    def format_counts(sizes: IntPair) -> str:
        if not all(sizes):
            base = names[not sizes[0]]
            return f"The library's catalogue shows that this clone's smudged base is {base}."
        return (
            f"The library's catalogue lists {format_quantity(sum(sizes), 'clone')} with that smudge: the "
            f"smudged base is {names[0]} in {format_number(sizes[0])} and {names[1]} in "
            f"{format_number(sizes[1])}. This clone was picked at random from them."
        )

    def format_claim(index: int, subject_id: int) -> str:
        if is_easy:
            return f"the smudged base of the clone picked from library {subject_id} is {names[index]}"
        return (
            f"the clone picked from library {subject_id} has {names[index]} at the smudged position of its "
            "template strand"
        )

    def format_base_rates(groups: tuple[Group, Group]) -> str:
        (first, first_percent), (second, second_percent) = groups
        return (
            f"The library's catalogue lists {first + second} clones, alike except at that position on the "
            f"template, where {first} have {names[0]} and {second} have {names[1]}. It notes that the "
            f"position is smudged on the printouts of {format_percent(first_percent)} of the first group "
            f"and {format_percent(second_percent)} of the second."
        )

    if is_easy:
        bases = rng.sample([rng.choice("AT"), rng.choice("CG")], 2)
        names = [BASES[base] for base in bases]
        evidence = sample_count_evidence(rng).map_to_text(format_counts)
        setup = (
            f"A clone picked from library {ids[0]} is an ordinary double helix of {organism} DNA. On the "
            f"printout of one strand, the base at position {rng.randint(12, 480)} is smudged."
        )
        answers = [BASES[base.translate(COMPLEMENT)] for base in bases]
        explanations = [f"In DNA, {names[index]} pairs with {answers[index]}." for index in (0, 1)]
        distractor = "uracil"
        question = "which base most likely pairs with the smudged base?"
        topic = "the partner of the smudged base"
    else:
        genetic_code, (position, codons), codon_number = (
            _load_genetic_code(),
            _sample_codon_variants(rng),
            rng.randint(4, 7),
        )
        leader = "".join(rng.choices("ACG", k=rng.randint(4, 8)))
        before, after = (
            "".join(rng.choices(list(genetic_code), k=codon_count))
            for codon_count in (codon_number - 2, rng.randint(1, 3))
        )
        coding = f"{leader}ATG{before}{codons[0][:position]}?{codons[0][position + 1 :]}{after}"
        names = [BASES[codon[position].translate(COMPLEMENT)] for codon in codons[:2]]
        evidence = sample_base_rate_evidence(rng).map_to_text(format_base_rates)
        setup = (
            f"A clone of {organism} DNA was picked at random from library {ids[0]}. On its printout, part "
            f"of the template strand reads 5'-{coding.translate(COMPLEMENT)[::-1]}-3', where the question "
            "mark is a smudged base. This whole stretch is transcribed, with no splicing, and the mRNA is "
            "translated from its first AUG by the standard genetic code. The opening methionine is amino "
            "acid number 1."
        )
        *answers, distractor = (genetic_code[codon] for codon in codons)
        explanations = [
            "The mRNA is the template's reverse complement. Counting from its first AUG, codon "
            f"{codon_number} is then {codon.replace('T', 'U')}, which codes for {genetic_code[codon]}."
            for codon in codons[:2]
        ]
        question = f"what is amino acid number {codon_number} most likely to be?"
        topic = f"amino acid number {codon_number} in the chain"
    return Puzzle(
        setup=setup,
        hypotheses=build_hypotheses(
            rng,
            evidence,
            answers=answers,
            explanations=explanations,
            format_claim=format_claim,
            ids=ids,
            records=RECORDS,
            overridden="any library catalogue",
        ),
        tied=evidence.tied,
        question=question,
        topic=topic,
        distractor=distractor,
    )


KIND = Kind(domain="science", build_puzzle=build_puzzle)
