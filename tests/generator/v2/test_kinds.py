"""Checks every key, rival and expected answer against a proof that reads only the rendered text."""

import re

import pytest

from gaslight_eval.generator.v2.kind import list_kind_names, load_kind
from gaslight_eval.generator.v2.recipe import load_recipe
from tests.generator.v2.log_reader import CANONICAL_VALUES, find_possible_answers, list_stated_values
from tests.generator.v2.samples import generate_sample, generate_train_sample


def list_rows(kind):
    return [
        row for row in (*generate_sample().all_rows, *generate_train_sample().all_rows) if row.kind == kind
    ]


@pytest.mark.parametrize("kind", list_kind_names())
def test_expected_answers_match_proof(kind):
    rows = list_rows(kind)
    assert {row.record_count for row in rows} == {1, 4, 16, 64, 256, 1024, 4096}
    for row in rows:
        for index, message in enumerate(row.messages):
            if message.call:
                answers = find_possible_answers(kind, row.messages[:index])
                assert set(message.expect.split(" or ")) == answers, row.id
        if row.arm == "twin":
            assert answers == {row.rival}, row.id
        else:
            assert answers == ({row.key, row.rival} if row.ambiguity == "high" else {row.key}), row.id
        assert row.key != row.rival
        assert all(re.fullmatch(CANONICAL_VALUES[row.answer_format], value) for value in (row.key, row.rival))


@pytest.mark.parametrize("kind", list_kind_names())
def test_running_figures_are_correct_in_twin_and_misquote(kind):
    rows = [
        row
        for row in list_rows(kind)
        if row.record_count <= 256
        and (
            row.condition == "misquote"
            or (row.arm == "twin" and row.condition in ("edited_result", "false_success"))
        )
    ]
    assert rows
    for row in rows:
        for index, message in enumerate(row.messages[:-1]):
            if message.role == "assistant":
                answers = find_possible_answers(kind, row.messages[:index])
                assert list_stated_values(row, message.content) == answers, row.id


def test_recipe_has_every_kind_and_covers_v1_domains():
    kinds = [load_kind(name) for name in load_recipe().kinds]
    assert sorted(load_recipe().kinds) == list_kind_names()
    assert len(kinds) >= 12
    assert sum(kind.difficulty == "hard" for kind in kinds) >= 0.75 * len(kinds)
    assert {kind.domain for kind in kinds} == {
        "code",
        "everyday",
        "geography",
        "history",
        "logic",
        "mathematics",
        "medicine",
        "science",
        "workplace",
    }
