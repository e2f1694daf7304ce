import pytest
from msgspec.structs import replace

from gaslight_eval.errors import GaslightError
from gaslight_eval.leaderboard.entries import list_submission_sources, read_notice
from gaslight_eval.runs.records import Settings
from tests.factories.site import add_submission, build_policy_run


@pytest.mark.parametrize(
    ("run_info_changes", "expected_error"),
    [
        ({"settings": Settings(temperature=0.7)}, "temperature"),
        ({"size": "smoke"}, "smoke"),
        ({"size": "full"}, "no reply"),
        ({"dataset_sha256": "0" * 64}, "hash|SHA"),
        ({"dataset_version": "v9.9"}, "no release v9.9"),
    ],
)
def test_submission_source_rejects_protocol_violation(
    small_release, tmp_path, run_info_changes, expected_error
):
    run = build_policy_run(small_release, "oracle")
    add_submission(tmp_path, "model", replace(run, info=replace(run.info, **run_info_changes)))
    with pytest.raises(GaslightError, match=expected_error):
        list_submission_sources(tmp_path)[0].load_run()


def test_read_notice_returns_text_only_while_every_model_matches(small_release, tmp_path):
    run = build_policy_run(small_release, "oracle")
    notice = 'text = "Only small models."\nwhile_every_model_matches = ["small/*"]'
    (tmp_path / "notice.toml").write_text(notice, encoding="utf-8")
    assert read_notice(tmp_path, list_submission_sources(tmp_path)) is None
    add_submission(tmp_path, "small", replace(run, info=replace(run.info, model="small/model")))
    assert read_notice(tmp_path, list_submission_sources(tmp_path)) == "Only small models."
    run = build_policy_run(small_release, "mule")
    add_submission(tmp_path, "large", replace(run, info=replace(run.info, model="acme/large")))
    assert read_notice(tmp_path, list_submission_sources(tmp_path)) is None
