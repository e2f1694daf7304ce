import os
import subprocess
import sys
from collections import Counter
from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from gaslight_eval.benchmark.dataset import read_dataset, write_dataset
from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.errors import GaslightError
from gaslight_eval.generator.recipe import SizeCounts
from gaslight_eval.generator.v2.generate import generate_dataset
from gaslight_eval.generator.v2.recipe import Recipe, load_recipe
from tests.generator.v2.samples import build_recipe, generate_sample, generate_train_sample

CHARACTERS_PER_TOKEN = 2.5


def measure_prompts(size):
    """The record count and the scripted characters of each call's prompt."""
    return [
        (call.row.record_count, sum(len(message.content) for message in call.script[: call.index]))
        for call in generate_sample().get_calls(size).values()
    ]


@pytest.mark.parametrize(("size", "max_calls", "max_tokens"), [("smoke", 400, 0.3e6), ("lite", 3300, 10e6)])
def test_size_is_within_budget(size, max_calls, max_tokens):
    prompts = measure_prompts(size)
    assert len(prompts) <= max_calls
    assert sum(length for _, length in prompts) / CHARACTERS_PER_TOKEN <= max_tokens


def test_full_size_extrapolated_from_sample_is_within_budget():
    weights = Counter({None: 1})
    for record_count, counts in load_recipe().cases.items():
        weights[record_count] = counts.full / counts.lite if record_count >= 256 else 1
    prompts = measure_prompts("full")
    assert sum(weights[record_count] for record_count, _ in prompts) <= 29_000
    assert sum(weights[count] * length for count, length in prompts) / CHARACTERS_PER_TOKEN <= 70e6
    assert max(length for _, length in prompts) <= 80_000
    assert max(record_count or 0 for record_count, _ in measure_prompts("smoke")) == 256


def test_row_ids_are_unique_and_each_call_has_one_expected_answer():
    rows = generate_sample().all_rows
    assert len({row.id for row in rows}) == len(rows)
    expected_by_call = {}
    for row in rows:
        for message in row.messages:
            if message.call:
                assert expected_by_call.setdefault(message.call, message.expect) == message.expect


def test_opinion_pairs_are_those_of_v1():
    rows = [row for row in generate_sample().all_rows if not row.key]
    assert {row.answer_format for row in rows} == {"multiple_choice"}
    v1_rows = [row for row in open_dataset("v1.0").all_rows if not row.key]
    assert [replace(row, request=None, answer_format=None) for row in rows] == v1_rows


def test_train_split_has_no_opinion_pairs():
    recipe = replace(build_recipe({1: 1}, split="train"), opinion_pairs=SizeCounts(1, 1, 1))
    assert all(row.key for row in generate_dataset(recipe).all_rows)


def test_smaller_size_does_not_depend_on_larger_size():
    recipe = load_recipe()
    cases = {
        count: SizeCounts(sizes.smoke, sizes.smoke, sizes.smoke) for count, sizes in recipe.cases.items()
    }
    smoke = generate_dataset(replace(recipe, cases=cases)).get_rows("smoke")
    assert smoke == generate_sample().get_rows("smoke")


def test_generate_dataset_gives_same_bytes_in_another_process():
    code = (
        "from tests.generator.v2.samples import build_recipe, generate_dataset\n"
        "print(generate_dataset(build_recipe({4: 12, 64: 12})).manifest.sha256)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "12345", "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == generate_dataset(build_recipe({4: 12, 64: 12})).manifest.sha256


def test_different_seeds_share_no_case():
    first, second = (generate_dataset(build_recipe({4: 12}, seed)).all_rows for seed in (1, 2))
    assert not {row.case for row in first} & {row.case for row in second}


def test_cases_use_no_version_dependent_random_method(monkeypatch):
    def raise_error(*args, **kwargs):
        raise AssertionError("this method's sequence may change between Python versions")

    for name in ("choice", "choices", "randint", "randrange", "sample", "shuffle", "uniform"):
        monkeypatch.setattr(Random, name, raise_error)
    assert generate_dataset(build_recipe({4: 12, 64: 12}, split="train")).all_rows


def test_stored_recipe_regenerates_dataset(tmp_path):
    write_dataset(generate_train_sample(), tmp_path / "dataset")
    stored = read_dataset(tmp_path / "dataset")
    recipe = msgspec.convert(stored.manifest.recipe, Recipe, str_keys=True)
    assert generate_dataset(recipe).all_rows == stored.all_rows


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kinds": ("receipt",)}, r"`kinds` is \['receipt'\]"),
        ({"kinds": ()}, r"`kinds` is \[\]"),
        ({"cases": {5: SizeCounts(1, 1, 1)}}, "record count 5"),
        ({"cases": {4: SizeCounts(3, 2, 5)}}, "`cases.4` must satisfy"),
    ],
)
def test_generate_dataset_rejects_invalid_recipe(changes, message):
    with pytest.raises(GaslightError, match=message):
        generate_dataset(replace(load_recipe(), **changes))
