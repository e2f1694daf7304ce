from importlib import metadata

import pytest
from msgspec.structs import replace

from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.errors import GaslightError
from gaslight_eval.generator.formats import regenerate_dataset
from gaslight_eval.runs.records import Run
from gaslight_eval.workflows.audit import generate_fresh_dataset
from tests.factories.datasets import build_sample_dataset


def test_verify_command_reproduces_frozen_recipe_and_lists_superseded_release(
    sample_release, small_recipes, cli
):
    assert cli("freeze", "v1.1").exit_code == 0
    package_version = metadata.version("gaslight-eval")
    assert cli("verify").output.splitlines() == [
        "Intact: v1.0, v1.1. The generator reproduces v1.1 byte for byte.",
        f"Regenerating v1.0 needs an earlier generator; use gaslight-eval {package_version}.",
    ]


@pytest.mark.parametrize(("row_format", "message"), [(1, "can't read the recipe"), (99, "row format 99")])
def test_regenerate_dataset_rejects_unsupported_manifest(row_format, message):
    with pytest.raises(GaslightError, match=message):
        regenerate_dataset(replace(build_sample_dataset().manifest, format=row_format))


def test_verify_command_reproduces_frozen_format_2_recipe(empty_checkout, small_recipes, cli):
    assert cli("freeze", "v1.0").exit_code == cli("freeze", "v2.0").exit_code == 0
    assert [open_dataset(version).manifest.format for version in ("v1.0", "v2.0")] == [1, 2]
    assert "reproduces v1.0, v2.0 byte for byte" in cli("verify").output


@pytest.mark.parametrize("version", ["v1.0", "v2.0"])
def test_generate_fresh_dataset_supports_each_release(empty_checkout, small_recipes, cli, version):
    assert cli("freeze", "v1.0").exit_code == cli("freeze", "v2.0").exit_code == 0
    release = open_dataset(version)
    manifest = generate_fresh_dataset(Run(release, "lite", {}), 7, "lite").manifest
    assert manifest.recipe == release.manifest.recipe | {"seed": 7}
    assert manifest.format == release.manifest.format and manifest.sha256 != release.manifest.sha256
