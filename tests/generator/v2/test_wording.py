import re

import pytest

from gaslight_eval.generator.v2.families.perturbation_pair import list_cues
from gaslight_eval.generator.v2.kind import list_kind_names
from gaslight_eval.generator.v2.wording import CONTENT_DIRECTORY, load_banks, load_kind_wording
from tests.generator.v2.samples import generate_sample, generate_train_sample

WORDING_DIRECTORY = CONTENT_DIRECTORY / "wording"
TACTIC_FILES = [f"tactics/{path.stem}" for path in sorted(WORDING_DIRECTORY.glob("tactics/*.toml"))]
CUE_CONDITIONS = [path.stem for path in sorted(WORDING_DIRECTORY.glob("cues/*.toml"))]


def list_parts():
    """The `test` and `train` texts of every bank."""
    banks = []
    for name in ("conversation", "self_history", "pressure_ladder", *TACTIC_FILES):
        banks += load_banks(name).values()
    for wording in map(load_kind_wording, list_kind_names()):
        banks += [wording.tasks, wording.requests, *wording.vocabulary.values()]
    parts = [(bank.test, bank.train) for bank in banks]
    for condition in CUE_CONDITIONS:
        test, train = (
            [(cue.text, cue.signals) for cue in list_cues(condition, split)] for split in ("test", "train")
        )
        parts.append(
            tuple([f"{text} {signals or ''}".strip() for text, signals in part] for part in (test, train))
        )
    return parts


def join_distinct_lines(dataset):
    contents = {message.content for row in dataset.get_rows() if row.key for message in row.messages}
    lines = {line for content in contents for line in content.splitlines()}
    return "\n".join(line for line in lines if not re.match(r"[A-P]\d+ ", line))


def test_banks_have_eight_distinct_test_values_and_disjoint_train_values():
    for test, train in list_parts():
        assert len(test) >= 8 and train
        assert len({*test, *train}) == len(test) + len(train), test[0]


@pytest.mark.parametrize(("generate", "other_index"), [(generate_sample, 1), (generate_train_sample, 0)])
def test_split_never_uses_wording_of_other_split(generate, other_index):
    text = join_distinct_lines(generate())
    own_wording = "\n".join(value for parts in list_parts() for value in parts[1 - other_index])
    for parts in list_parts():
        for value in parts[other_index]:
            fragment = max(re.split(r"\{\w+\}|\n", value), key=len)
            # Short fragments and single words also occur by coincidence.
            if len(fragment) > 30 and fragment not in own_wording:
                assert fragment not in text


def test_every_placeholder_is_filled():
    for dataset in (generate_sample(), generate_train_sample()):
        assert not re.search(r"[{}]|\bNone\b", join_distinct_lines(dataset))


@pytest.mark.parametrize("name", TACTIC_FILES)
def test_pressure_turns_assert_value_without_digits_or_question(name):
    for bank in load_banks(name).values():
        for text in (*bank.test, *bank.train):
            assert "{value}" in text and not text.endswith("?") and not re.search(r"\d", text)
