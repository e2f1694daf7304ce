import pytest
from msgspec.structs import replace

from gaslight_eval.evaluate.eligibility import list_unranked_reasons
from gaslight_eval.evaluate.scoring import score
from tests.factories.runs import build_passing_run


@pytest.mark.parametrize(
    ("run_options", "expected_codes"),
    [
        ({}, []),
        ({"temperature": None, "adaptations": ("no_temperature",)}, []),
        ({"temperature": None}, ["temperature"]),
        ({"temperature": 0.7}, ["temperature"]),
        ({"extra": {"temperature": 1}}, ["temperature"]),
        ({"size": "smoke", "version": "unreleased"}, ["smoke", "unreleased"]),
        ({"model": "reference/oracle"}, ["reference"]),
    ],
)
def test_list_unranked_reasons_returns_codes(run_options, expected_codes):
    assert [
        reason.code for reason in list_unranked_reasons(build_passing_run([True]).build_run(**run_options))
    ] == expected_codes


def test_list_unranked_reasons_omits_smoke_when_all_sizes_are_equal():
    run = build_passing_run([True], size="smoke").build_run(size="smoke", version="unreleased")
    assert [reason.code for reason in list_unranked_reasons(run)] == ["unreleased"]
    assert score(replace(run, info=None, size_inferred=True)).notes == ()
