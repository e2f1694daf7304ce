import json
import re

import pytest

from gaslight_eval.generator.formats import select_generator

pytestmark = pytest.mark.usefixtures("small_recipes")


def load_recipe():
    return select_generator().load_recipe(None)


@pytest.mark.parametrize(("version", "row_format"), [("v1.0", 1), ("2.0", 2), ("v3.1", 2)])
def test_generate_selects_generator_by_version(cli, tmp_path, version, row_format):
    cli("generate", "--dataset", version, "--out", tmp_path / "a")
    assert json.loads((tmp_path / "a" / "manifest.json").read_bytes())["format"] == row_format


def test_generate_rejects_invalid_version(cli, tmp_path):
    assert "form vX.Y" in cli("generate", "--dataset", "two", "--out", tmp_path / "a").stderr


def test_generate_draws_and_prints_reproducible_seed(cli, tmp_path):
    seeds = [re.search(r"Seed: (\d+)", cli("generate", "--out", tmp_path / name).output)[1] for name in "ab"]
    cli("generate", "--seed", seeds[0], "--out", tmp_path / "c")
    hashes = [json.loads((tmp_path / name / "manifest.json").read_bytes())["sha256"] for name in "abc"]
    assert len({*seeds, str(load_recipe().seed)}) == 3
    assert hashes[0] == hashes[2] != hashes[1]


def test_generate_reports_public_seed(cli, tmp_path):
    assert "not private" in cli("generate", "--seed", load_recipe().seed, "--out", tmp_path / "a").output
