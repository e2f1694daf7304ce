"""Checks every row of the science fact tables against periodictable, Biopython and Pint."""

import periodictable
import pytest
from Bio.Data.CodonTable import standard_dna_table

from gaslight_eval.generator.kinds.logged_unit import Measure, Unit
from gaslight_eval.generator.kinds.smudged_base import AminoAcid
from gaslight_eval.generator.kinds.unlabelled_jar import Compound, Element
from gaslight_eval.generator.registry import load_facts
from tests.generator.proofs.logged_unit import UNITS
from tests.generator.proofs.smudged_base import get_amino_acid_name
from tests.generator.proofs.unlabelled_jar import compute_answer


def test_element_symbols_match_periodictable():
    for element in load_facts("jar_contents", "elements", Element):
        assert compute_answer(element.symbol, "pure element") == element.name


def test_compound_masses_match_periodictable_and_round_unambiguously():
    for compound in load_facts("jar_contents", "compounds", Compound):
        atoms = periodictable.formula(compound.formula).atoms
        assert compound.mass == sum(round(atom.mass) * count for atom, count in atoms.items())
        assert compound.oxygen == atoms[periodictable.O]
        assert all(abs(atom.mass - round(atom.mass)) < 0.35 for atom in atoms)


def test_genetic_code_matches_biopython():
    actual = {
        codon: row.name
        for row in load_facts("genetic_code", "amino_acids", AminoAcid)
        for codon in row.codons
    }
    assert actual == {
        codon: get_amino_acid_name(letter) for codon, letter in standard_dna_table.forward_table.items()
    }


def test_unit_sizes_match_pint():
    sizes = [(unit, "km/hour") for unit in load_facts("logged_units", "speeds", Unit)]
    sizes += [
        (unit, row.asked) for row in load_facts("logged_units", "measures", Measure) for unit in row.units
    ]
    for unit, target in sizes:
        size = UNITS.Quantity(1, unit.name.replace(" per ", "/")).to(target).magnitude
        assert float(unit.size) == pytest.approx(size, rel=1e-12)
