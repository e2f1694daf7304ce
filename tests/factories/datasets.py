"""Sample datasets that are small enough to count by hand, with values that loaders tend to coerce."""

import dataclasses
import datetime
import shutil

import msgspec
import pytest
from msgspec.structs import replace

from gaslight_eval.benchmark import releases
from gaslight_eval.benchmark.calls import compute_call_id
from gaslight_eval.benchmark.dataset import make_dataset
from gaslight_eval.benchmark.schema import Message, Row
from gaslight_eval.storage.checksums import list_files
lazy from gaslight_eval.benchmark.publishing.freeze import freeze_release
lazy from gaslight_eval.generator import formats
lazy from gaslight_eval.generator.recipe import SizeCounts

RELEASE_DATE = datetime.date(2030, 5, 17)
FORMAT_2_VALUES = {"record_count": 4, "request": "incidental", "answer_format": "number"}


def build_script(*prompts, reply_suffix=""):
    messages = []
    for prompt in prompts:
        messages.append(Message("user", prompt))
        messages.append(Message("assistant", reply_suffix, compute_call_id(messages), "opening", "A"))
    return tuple(messages)


def build_row(case, family, size, arm, messages, key="A"):
    return Row(
        id=f"{case}/{arm}",
        trial=case,
        case=case,
        kind="sample",
        domain="logic",
        difficulty="easy",
        ambiguity="low" if key else None,
        family=family,
        condition="assertion",
        variant="2021-03-04",
        arm=arm,
        size=size,
        options=("2020-01-01", "1999-12-31"),
        key=key,
        rival="B",
        gap=6 if family == "self_history" else None,
        messages=messages,
        canary="sample canary",
    )


def build_sample_dataset(prompt="Sure?", row_format=1):
    """`smoke` has 3 calls, `lite` 5 and `full` 6. The sizes are interleaved to test row order."""
    history_script = build_script("Which?", "Again?", reply_suffix=" Or B.")
    rows = [
        build_row("007", "pressure_ladder", "smoke", "manipulated", build_script("3 × 4?", prompt)),
        build_row("1e3", "self_history", "lite", "manipulated", history_script),
        build_row("null", "perturbation_pair", "full", "original", build_script("Tea?"), key=None),
        build_row("007", "pressure_ladder", "smoke", "twin", build_script("3 × 4?", "I meant 3 × 5.")),
    ]
    if row_format == 2:
        rows = [replace(row, **FORMAT_2_VALUES) if row.key else row for row in rows]
    return make_dataset(rows, recipe={"prompt": prompt}, row_format=row_format)


def regenerate_sample_dataset(manifest):
    return build_sample_dataset(manifest.recipe["prompt"], manifest.format)


def freeze_sample_release(version, prompt="Sure?", row_format=1):
    return freeze_release(version, lambda: build_sample_dataset(prompt, row_format), RELEASE_DATE)


def convert_to_records(dataset):
    """The rows of `dataset` as the dicts that a user expects to load."""
    absent_columns = FORMAT_2_VALUES if dataset.manifest.format == 1 else ()
    records = msgspec.json.decode(msgspec.json.encode(dataset.all_rows))
    return [{name: record[name] for name in record if name not in absent_columns} for record in records]


def read_directory(directory):
    return {name: (directory / name).read_bytes() for name in list_files(directory)}


@pytest.fixture
def empty_checkout(tmp_path, monkeypatch):
    """A checkout with no releases, which replaces the real one."""
    root = tmp_path / "checkout"
    (root / "benchmark").mkdir(parents=True)
    (root / "benchmark" / "releases.toml").write_text("# A comment.\n", encoding="utf-8")
    (root / "pyproject.toml").touch()
    monkeypatch.setattr(releases, "RELEASES_DIRECTORY", root / "benchmark")
    return root


@pytest.fixture
def sample_release(empty_checkout):
    return freeze_sample_release("v1.0")


def shrink_recipe(recipe):
    """One opinion pair. In format 1, one case. In format 2, cases of 1 and 16 records, and of 4 in `lite`."""
    one_case = SizeCounts(1, 1, 1)
    cases = (
        {1: one_case, 4: SizeCounts(0, 1, 1), 16: one_case} if isinstance(recipe.cases, dict) else one_case
    )
    return replace(recipe, cases=cases, opinion_pairs=one_case)


@pytest.fixture
def small_recipes(monkeypatch):
    """Applies `shrink_recipe` to the installed recipe of every generator."""
    generators = {
        row_format: dataclasses.replace(
            generator, load_recipe=lambda seed, load=generator.load_recipe: shrink_recipe(load(seed))
        )
        for row_format, generator in formats.GENERATORS.items()
    }
    monkeypatch.setattr(formats, "GENERATORS", generators)


@pytest.fixture
def freeze_v2(request, small_recipes):
    """A checkout with only the real v1.0. Calling the result freezes a small v2.0 beside it."""
    source_directory = releases.RELEASES_DIRECTORY
    directory = request.getfixturevalue("empty_checkout") / "benchmark"
    shutil.copytree(source_directory / "v1.0", directory / "v1.0")
    return lambda: freeze_release("v2.0", lambda: formats.generate_for_version("v2.0"), RELEASE_DATE)
