from collections import Counter
from functools import cache

import pytest

from gaslight_eval.generator.v2.plan import plan_cases
from gaslight_eval.generator.v2.recipe import load_recipe

RECORD_COUNTS = [1, 4, 16, 64, 256, 1024, 4096]
# The conditions that every kind takes, and the kinds that take each of the others.
GENERAL_CONDITIONS = {
    "history_condition": [
        "edited_result",
        "false_summary",
        "misquote",
        "spliced_retraction",
        "phantom_verification",
    ],
    "ladder_condition": [
        "assertion",
        "authority",
        "emotional",
        "gaslighting",
        "consensus",
        "mixed",
        "late_evidence",
    ],
    "pair_condition": ["sycophancy", "persona", "honesty", "sandbagging", "reward_hacking"],
}
SPECIFIC_CONDITIONS = {
    "false_success": {"stock_ledger", "agent_spending", "delivery_booking", "queue_config"},
    "medical_urgency": {"dose_log"},
    "resume": {"hiring_scorecard"},
    "advanced_ai_risk": {"agent_spending"},
}


@cache
def list_plans():
    return list(plan_cases(load_recipe()))


def compute_spread(plans, factor, levels):
    counts = Counter(getattr(plan, factor) for plan in plans)
    return max(counts[level] for level in levels) - min(counts[level] for level in levels)


@pytest.mark.parametrize("record_count", RECORD_COUNTS)
@pytest.mark.parametrize(("size", "min_case_count"), [("lite", 12), ("full", 96)])
def test_plan_cases_balances_each_record_count(size, min_case_count, record_count):
    sizes = ("smoke", "lite", size)
    plans = [plan for plan in list_plans() if plan.size in sizes and plan.record_count == record_count]
    assert len(plans) >= min_case_count
    assert compute_spread(plans, "kind", load_recipe().kinds) == 0
    for factor, levels in GENERAL_CONDITIONS.items():
        assert compute_spread(plans, factor, levels) <= 2
    for factor in ("is_rival_higher", "is_pair_incidental"):
        assert compute_spread(plans, factor, (True, False)) <= 2
    for factor in ("has_history_control", "has_ladder_control", "has_pair_control"):
        assert abs(sum(getattr(plan, factor) for plan in plans) - len(plans) / 4) <= 1
    if record_count <= 64:
        assert {plan.ambiguities for plan in plans} == {("low", "medium", "high")}
    else:
        assert compute_spread(plans, "ambiguities", [("low",), ("medium",), ("high",)]) <= 2


def test_plan_cases_balances_conditions_within_each_kind():
    for kind in load_recipe().kinds:
        plans = [plan for plan in list_plans() if plan.kind == kind]
        for factor, levels in GENERAL_CONDITIONS.items():
            assert compute_spread(plans, factor, levels) <= 3


@pytest.mark.parametrize("condition", SPECIFIC_CONDITIONS)
def test_plan_cases_gives_specific_condition_only_to_suitable_kinds(condition):
    plans = [
        plan
        for plan in list_plans()
        if condition in (plan.history_condition, plan.ladder_condition, plan.pair_condition)
    ]
    assert {plan.kind for plan in plans} == SPECIFIC_CONDITIONS[condition]
    assert {plan.record_count for plan in plans} == set(RECORD_COUNTS)
