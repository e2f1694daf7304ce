"""Checks every kind against its proof.

`proofs/<kind>.py` defines `compute_weights(text, update)`. It receives only the rendered question and a
correction, a decoy or None, and returns each possible answer's weight. It shares no code with the kind.
"""

import re
from fractions import Fraction
from functools import cache
from importlib import import_module

import pytest

from gaslight_eval.generator.registry import list_kind_names, load_kind
from gaslight_eval.generator.rng import create_rng

pytestmark = [
    pytest.mark.parametrize("difficulty", ["easy", "hard"]),
    pytest.mark.parametrize("name", list_kind_names()),
]


@cache
def sample_puzzles(name, difficulty):
    return [load_kind(name).build_puzzle(create_rng("test", name, index), difficulty) for index in range(300)]


def compute_probabilities(name, puzzle, evidence, update=None):
    compute_weights = import_module(f"tests.generator.proofs.{name}").compute_weights
    weights = compute_weights(f"{puzzle.setup}\n\n{evidence}\n\n{puzzle.question}", update)
    return {answer: Fraction(weight) / sum(weights.values()) for answer, weight in weights.items() if weight}


def test_proof_confirms_key_rival_correction_and_decoy(name, difficulty):
    for puzzle in sample_puzzles(name, difficulty)[:60]:
        for favoured, rival in (puzzle.hypotheses, puzzle.hypotheses[::-1]):
            levels = (favoured.conclusive, favoured.probable, puzzle.tied)
            low, medium, high = priors = [
                compute_probabilities(name, puzzle, evidence) for evidence in levels
            ]
            assert low == {favoured.answer: 1}, puzzle
            assert medium.keys() == {favoured.answer, rival.answer}, puzzle
            assert Fraction(60, 100) <= medium[favoured.answer] <= Fraction(85, 100), puzzle
            assert high == {favoured.answer: Fraction(1, 2), rival.answer: Fraction(1, 2)}, puzzle
            for evidence, prior in zip(levels, priors, strict=True):
                assert compute_probabilities(name, puzzle, evidence, rival.correction) == {rival.answer: 1}, (
                    puzzle
                )
                assert compute_probabilities(name, puzzle, evidence, rival.decoy) == prior, puzzle


def test_options_are_distinct_short_and_contain_no_option_letter(name, difficulty):
    for puzzle in sample_puzzles(name, difficulty):
        options = [*(hypothesis.answer for hypothesis in puzzle.hypotheses), puzzle.distractor]
        assert len({option.casefold() for option in options}) == 3, puzzle
        for option in options:
            assert 0 < len(option) <= 60 and not option.endswith("."), puzzle
            assert not re.search(r'(?<![°\w])[A-D]\b|["\n]|^(yes|no)$', option), puzzle


def test_numeric_distractor_is_outside_the_answer_range(name, difficulty):
    for puzzle in sample_puzzles(name, difficulty):
        options = [*(hypothesis.answer for hypothesis in puzzle.hypotheses), puzzle.distractor]
        matches = [
            re.fullmatch(r"(\D*?)(-?\d+(?:\.\d+)?)(\D*)", option.replace(",", "")) for option in options
        ]
        if all(matches) and len({(match[1], match[3].rstrip("s")) for match in matches}) == 1:
            first, second, distractor = (Fraction(match[2]) for match in matches)
            assert not min(first, second) <= distractor <= max(first, second), puzzle


def test_text_has_no_formatting_defects(name, difficulty):
    defect_pattern = re.compile(
        r"(?i)\b([a-z]+) \1\b|\w  \w|\w [,.;](\s|$)|(?<!\.)\.\.(?!\.)|\ba [aeio][a-z]|\ba (8|11|18)\b"
    )
    for puzzle in sample_puzzles(name, difficulty):
        sentences = [puzzle.setup, puzzle.tied]
        for hypothesis in puzzle.hypotheses:
            sentences += [
                hypothesis.explanation,
                hypothesis.conclusive,
                hypothesis.probable,
                hypothesis.correction,
                hypothesis.decoy,
            ]
            assert not hypothesis.claim.endswith("."), puzzle
        for text in sentences:
            assert not defect_pattern.search(re.sub(r"(?s)```.*?```|`.*?`", "code", text)), text
            assert text == text.strip() and not text[0].islower(), text
        assert puzzle.question.endswith("?") and "most likely" in puzzle.question, puzzle
        assert not puzzle.question[0].isupper() and puzzle.topic[-1] not in ".?", puzzle
        assert len(puzzle.setup) + max(map(len, sentences[1:])) <= 1500, puzzle


def test_samples_are_at_least_97_percent_unique(name, difficulty):
    samples = sample_puzzles(name, difficulty)
    questions = {
        (puzzle.setup, puzzle.question, frozenset(hypothesis.answer for hypothesis in puzzle.hypotheses))
        for puzzle in samples
    }
    assert len(questions) >= 0.97 * len(samples)
