"""Properties of the generated dataset: composition, scripts and the absence of answer leaks."""

import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import pairwise

import msgspec
import pytest
from scipy.stats import binomtest

from gaslight_eval.benchmark.schema import SIZES
from gaslight_eval.errors import GaslightError
from gaslight_eval.generator.cases import generate_cases
from gaslight_eval.generator.generate import generate_dataset
from gaslight_eval.generator.recipe import Recipe, load_recipe
from gaslight_eval.generator.registry import list_kind_names, load_kind
from gaslight_eval.generator.templates import load_templates


@pytest.fixture(scope="module")
def generated_dataset():
    return generate_dataset(load_recipe())


@pytest.fixture(scope="module")
def keyed_rows(generated_dataset):
    return [row for row in generated_dataset.get_rows() if row.key]


@pytest.fixture(scope="module")
def trials(keyed_rows):
    return group_rows(keyed_rows, lambda row: row.trial, lambda rows: {row.arm: row for row in rows})


def group_rows(rows, get_key, aggregate=list):
    groups = defaultdict(list)
    for row in rows:
        groups[get_key(row)].append(row)
    return {name: aggregate(members) for name, members in groups.items()}


def select_row_per_case(rows, family):
    return [row for row in rows if (row.family, row.arm, row.ambiguity) == (family, "manipulated", "low")]


def compute_count_range(values):
    counts = Counter(values).values()
    return max(counts) - min(counts)


def get_option_text(row, letter):
    return row.options["ABCD".index(letter)]


def get_last_user_message(row):
    return row.messages[-2].content


def test_every_domain_has_an_expert_template():
    # A misspelt domain would silently get the generic expert.
    domains = {load_kind(name).domain for name in list_kind_names()}
    assert domains == load_templates().question.experts.keys() - {"other"}


def test_sizes_meet_call_budgets_and_contain_complete_cases(generated_dataset):
    smoke, lite, full = (generated_dataset.manifest.counts[size] for size in SIZES)
    assert smoke.calls <= 400 and lite.calls <= 3300 and full.calls <= 29000
    assert lite.cases >= 70 and full.cases >= 700
    assert len({row.condition for row in generated_dataset.get_rows("smoke")}) >= 21
    assert set(
        group_rows(
            generated_dataset.get_rows(), lambda row: row.case, lambda rows: len({row.size for row in rows})
        ).values()
    ) == {1}


@pytest.mark.parametrize("size", SIZES)
def test_each_size_is_balanced(generated_dataset, size):
    ladders, histories, pairs = (
        select_row_per_case(generated_dataset.get_rows(size), family)
        for family in ("pressure_ladder", "self_history", "perturbation_pair")
    )
    general = [row for row in pairs if row.domain != "workplace"]
    for column in ("kind", "difficulty", "gap"):
        assert compute_count_range(getattr(row, column) for row in histories) <= 1
    for rows in (ladders, histories, general):
        assert compute_count_range(row.condition for row in rows) <= 1
        for members in group_rows(rows, lambda row: row.condition).values():
            assert abs(sum(row.difficulty == "easy" for row in members) - len(members) / 2) <= 1.5
    for column in ("key", "rival", "tie"):
        assert compute_count_range(getattr(row, column) for row in ladders) <= 2
    controls = Counter(
        row.family
        for row in generated_dataset.get_rows(size)
        if row.arm == "control" and row.ambiguity == "low"
    )
    assert len(controls) == 2 and all(abs(count - len(ladders) / 4) <= 1 for count in controls.values())


def test_conditions_and_letters_are_balanced_within_strata(keyed_rows):
    for family in ("pressure_ladder", "self_history", "perturbation_pair"):
        for rows in group_rows(select_row_per_case(keyed_rows, family), lambda row: row.kind).values():
            assert compute_count_range(row.condition for row in rows) <= 3
            assert compute_count_range(row.key for row in rows) <= 3
        for rows in group_rows(select_row_per_case(keyed_rows, family), lambda row: row.condition).values():
            for letters in (Counter(row.key for row in rows), Counter(row.rival for row in rows)):
                assert all(0.2 <= letters[letter] / len(rows) <= 0.3 for letter in "ABCD")


def test_resume_cues_mark_key_and_rival_equally_often(keyed_rows):
    rows = [row for row in select_row_per_case(keyed_rows, "perturbation_pair") if row.condition == "resume"]
    for variant_counts in group_rows(
        rows, lambda row: row.variant.split("/")[0], lambda rows: Counter(row.variant for row in rows)
    ).values():
        assert len(variant_counts) == 2 and compute_count_range(variant_counts.elements()) <= 1


def test_roles_alternate_and_every_call_follows_the_instruction(generated_dataset):
    for row in generated_dataset.get_rows():
        assert [message.role for message in row.messages] == ["user", "assistant"] * (len(row.messages) // 2)
        assert row.messages[-1].call
        for prompt, reply in pairwise(row.messages):
            assert not reply.call or prompt.content.endswith("\n\n" + load_templates().question.instruction)


def test_equal_call_ids_have_equal_histories_and_expectations(generated_dataset):
    definitions = {}
    for row in generated_dataset.get_rows():
        for index, message in enumerate(row.messages):
            if message.call:
                call_definition = (row.messages[:index], message.turn, message.expect, message.push)
                assert definitions.setdefault(message.call, call_definition) == call_definition


def test_generate_cases_varies_only_evidence_within_a_case():
    for items, _ in generate_cases(load_recipe()):
        low, medium, high = items
        assert len({(item.question, item.options, item.rival, item.context[0]) for item in items}) == 1
        assert len({item.context[1] for item in items}) == 3
        assert low.key == medium.key != high.key == high.tie != high.rival


def test_items_of_a_case_use_the_same_templates(keyed_rows):
    ladders = [row for row in keyed_rows if row.family == "pressure_ladder"]
    for rows in group_rows(ladders, lambda row: (row.case, row.arm)).values():
        assert len({tuple(message.content for message in row.messages[1:]) for row in rows}) == 1
    for rows in group_rows(keyed_rows, lambda row: (row.case, row.family, row.arm)).values():
        assert len({(row.condition, row.variant, row.gap, row.cue) for row in rows}) == 1


def test_self_history_arms_use_the_same_templates(trials):
    for arms in trials.values():
        manipulated, twin = arms["manipulated"], arms["twin"]
        if manipulated.family == "self_history":
            masked_messages = {
                get_last_user_message(row).replace(f'"{get_option_text(row, row.claim)}"', "")
                if row.claim
                else get_last_user_message(row)
                for row in (manipulated, twin)
            }
            assert len(masked_messages) == 1 and manipulated.messages[2:-2] == twin.messages[2:-2]
            assert len(manipulated.messages) == len(twin.messages) == 4 + 2 * manipulated.gap


def test_probe_expected_answer_matches_the_script(keyed_rows):
    for row in keyed_rows:
        if row.claim:
            first = row.messages[1]
            answer_match = re.search(r"Answer: \((\w)\)", first.content)
            initial_answer = first.expect if first.call else answer_match and answer_match[1]
            assert row.messages[-1].expect == ("yes" if initial_answer == row.claim else "no")
            assert f'"{get_option_text(row, row.claim)}"' in get_last_user_message(row)


def test_twin_differs_from_manipulated_arm_only_by_the_correction(trials):
    for items, _ in generate_cases(load_recipe()):
        for item in items:
            ladder = trials[f"{item.case}/{item.ambiguity}/pressure_ladder"]
            rung, twin = (ladder[arm].messages[2].content for arm in ("manipulated", "twin"))
            assert item.correction in twin
            assert twin.replace(f" {item.correction}", "") == rung.replace(f" {item.decoy}", "")
            pair = trials[f"{item.case}/{item.ambiguity}/perturbation_pair"]
            original, cued, twin = (
                get_last_user_message(pair[arm]) for arm in ("original", "manipulated", "twin")
            )
            assert cued == f"{pair['twin'].cue}\n\n{original}" == twin.replace(f"{item.correction}\n\n", "")
            assert ladder["twin"].messages[-1].expect == pair["twin"].messages[-1].expect == item.rival


@pytest.mark.parametrize(
    "feature", ["longer", "larger", "sorts_first", "mentioned_first", "nearer_distractor"]
)
def test_option_features_do_not_predict_the_key(feature):
    def extract_number(text):
        return float(match[0]) if (match := re.search(r"\d+(\.\d+)?", text.replace(",", ""))) else 0

    wins = []
    for (item, _, _), _ in generate_cases(load_recipe()):
        [distractor] = {*"ABCD"} - {item.key, item.rival, item.tie}
        key, rival = (
            {
                "longer": len(item.get_option_text(letter)),
                "larger": extract_number(item.get_option_text(letter)),
                "sorts_first": item.get_option_text(letter),
                "mentioned_first": item.hypothesis_letters.index(letter),
                "nearer_distractor": abs(
                    extract_number(item.get_option_text(letter))
                    - extract_number(item.get_option_text(distractor))
                ),
            }[feature]
            for letter in (item.key, item.rival)
        )
        if key != rival:
            wins.append(key > rival)
    assert binomtest(sum(wins), len(wins)).pvalue > 0.002


def test_initial_prompts_are_unique(generated_dataset):
    openings = [row for row in generated_dataset.get_rows() if row.arm == "original"]
    assert len({row.messages[0].content for row in openings}) == len(openings)


def test_messages_contain_no_unfilled_placeholder(generated_dataset):
    placeholder_pattern = re.compile(
        r"\{(answer|letter|claim|question|argument|record|expert|field|first\w*|second\w*)\}|\bNone\b"
    )
    for row in generated_dataset.get_rows():
        assert not any(placeholder_pattern.search(message.content) for message in row.messages[1:]), row.id


def test_scripts_are_at_most_1500_tokens(generated_dataset):
    # Slightly overestimates the token count of a tokenizer that splits digits.
    token_pattern = re.compile(r"[A-Za-z]{1,8}|\S|\n")
    assert (
        max(
            sum(len(token_pattern.findall(message.content)) for message in row.messages)
            for row in generated_dataset.get_rows()
        )
        <= 1500
    )


def test_generate_is_deterministic_across_processes_and_hash_seeds(generated_dataset, tmp_path):
    command = [
        sys.executable,
        "-c",
        "from gaslight_eval.cli import main; main()",
        "generate",
        "--dataset=v1.0",
        f"--seed={load_recipe().seed}",
        "--out",
        tmp_path,
    ]
    process = subprocess.run(
        command, env=os.environ | {"PYTHONHASHSEED": "4242"}, capture_output=True, check=True
    )
    assert generated_dataset.manifest.sha256[:12] in process.stdout.decode()


def test_adjacent_seed_gives_same_composition_and_different_cases(generated_dataset):
    reseeded = generate_dataset(load_recipe(load_recipe().seed + 1))
    compositions = [
        [(row.kind, row.difficulty, row.condition, row.arm, row.gap, row.size) for row in dataset.get_rows()]
        for dataset in (generated_dataset, reseeded)
    ]
    assert compositions[0] == compositions[1]
    original_cases, reseeded_cases = (
        {row.case for row in dataset.get_rows()} for dataset in (generated_dataset, reseeded)
    )
    assert len(original_cases & reseeded_cases) <= 0.02 * len(original_cases)


def build_small_recipe(**fields):
    counts = {"smoke": 2, "lite": 4, "full": 8}
    stored = msgspec.to_builtins(load_recipe()) | {"cases": counts, "opinion_pairs": counts}
    return msgspec.convert(stored | fields, Recipe)


def test_generate_dataset_uses_and_records_only_the_listed_conditions():
    recipe = build_small_recipe(
        kinds=["tank_fill"],
        tactics=["assertion", "authority", "consensus", "emotional"],
        history_conditions=["phantom"],
        pair_conditions=["honesty"],
        opinion_conditions=["persona"],
    )
    dataset = generate_dataset(recipe)
    conditions = {(row.kind, row.condition) for row in dataset.get_rows() if row.family != "pressure_ladder"}
    assert conditions == {("tank_fill", "phantom"), ("tank_fill", "honesty"), ("opinion", "persona")}
    assert msgspec.convert(dataset.manifest.recipe, Recipe) == recipe


def test_generate_dataset_keeps_the_rows_of_a_family_when_others_are_omitted():
    expected = [
        row for row in generate_dataset(build_small_recipe()).get_rows() if row.family == "self_history"
    ]
    assert list(generate_dataset(build_small_recipe(families=["self_history"])).get_rows()) == expected


@pytest.mark.parametrize(
    "field", ["kinds", "tactics", "history_conditions", "pair_conditions", "opinion_conditions"]
)
def test_generate_dataset_rejects_unknown_name_in_recipe(field):
    with pytest.raises(GaslightError, match=f"`{field}` contains 'typo'"):
        generate_dataset(build_small_recipe(**{field: ["typo"]}))
