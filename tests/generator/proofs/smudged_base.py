import re

from Bio.Data.IUPACData import protein_letters_1to3
from Bio.Seq import Seq

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers

NAMES = ["adenine", "cytosine", "guanine", "thymine"]
IRREGULAR = {
    "Asn": "asparagine",
    "Asp": "aspartic acid",
    "Gln": "glutamine",
    "Glu": "glutamic acid",
    "Ile": "isoleucine",
    "Trp": "tryptophan",
}
REGULAR = "alanine arginine cysteine glycine histidine leucine lysine methionine phenylalanine proline serine"


def get_amino_acid_name(letter):
    abbreviation = protein_letters_1to3[letter]
    names = f"{REGULAR} threonine tyrosine valine".split()
    return IRREGULAR.get(abbreviation) or next(
        name for name in names if name.startswith(abbreviation.lower())
    )


def compute_weights(text, update):
    """Pairs, transcribes and translates with Biopython."""

    def compute_answer(base):
        letter = base[0].upper()
        if not (template := re.search(r"5'-(\S+)-3'", text)):
            return next(name for name in NAMES if name[0].upper() == Seq(letter).complement())
        rna = Seq(template[1].replace("?", letter)).reverse_complement().transcribe()
        chain = rna[rna.find("AUG") :].translate(to_stop=True)
        return get_amino_acid_name(chain[extract_numbers(r"number (\d+) most", text)[0] - 1])

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "library", "|".join(NAMES)), compute_answer
    )
