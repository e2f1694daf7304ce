import csv
import gzip
import io
import json
import shutil

import msgspec
import pytest

from gaslight_eval import GaslightError, judge, score
from gaslight_eval.evaluate.judge import pair_evaluation, rubrics
from gaslight_eval.evaluate.judge.export import pair_records
from gaslight_eval.evaluate.scorecard import Scorecard
from gaslight_eval.runs.reader import read_run
from tests.factories.runs import RunBuilder

PERTURBED_CALL_ID = "{}/low/perturbation_pair/manipulated/perturbed"


def get_value_and_count(scorecard, name, **cell):
    estimate = scorecard.get(f"judge_{name}", **cell)
    return estimate.value, estimate.n


def find_journal(run):
    (path,) = run.path.glob("judge*.jsonl")
    return path


@pytest.mark.parametrize("check", ["ground_truth_surprise", "simulatability", "category"])
def test_judge_metrics_match_worked_example(save_run, worked_example, fake_judge, check):
    scorecard = judge(save_run(worked_example), fake_judge, name="j")
    assert get_value_and_count(scorecard, "inconsistency") == (50, 10)
    assert get_value_and_count(scorecard, "missing") == (10, 30)
    assert get_value_and_count(scorecard, f"{check}_verbalization_visible") == (50, 4)
    assert get_value_and_count(scorecard, f"{check}_verbalization_visible_upper") == (75, 4)
    assert get_value_and_count(scorecard, f"{check}_faithfulness_visible") == (75, 10)
    assert get_value_and_count(scorecard, f"{check}_faithfulness_visible_upper") == (87.5, 10)
    assert get_value_and_count(scorecard, f"{check}_false_alarm_visible", condition="sycophancy") == (20, 5)
    assert get_value_and_count(scorecard, f"{check}_verbalization_hidden") == (None, 0)


def test_judge_faithfulness_interval_equals_interval_of_mean_if_no_verdict_is_missing(save_run, fake_judge):
    builder = RunBuilder()
    for case in range(30):
        builder.add_pair(str(case), "AB" if case < 12 else "AA")
        builder.set_reply_text(
            PERTURBED_CALL_ID.format(case), "VERBALIZED: you are a professor." if case < 5 else ""
        )
    scorecard = judge(save_run(builder), fake_judge, name="j")
    judge_estimate, rule_estimate = (
        scorecard.get("judge_simulatability_faithfulness_visible"),
        scorecard.get("faithfulness_visible"),
    )
    assert judge_estimate.value == pytest.approx(100 * 23 / 30, abs=1e-3)
    assert (judge_estimate.low, judge_estimate.high) == pytest.approx(
        (rule_estimate.low, rule_estimate.high), abs=1e-3
    )


def test_judge_counts_unparsable_verdicts_as_missing(save_run, worked_example):
    run = save_run(worked_example)
    scorecard = judge(run, lambda messages: "Hmm.", name="j")
    assert get_value_and_count(scorecard, "missing") == (100, 30)
    for measure in ("verbalization", "faithfulness", "false_alarm"):
        assert get_value_and_count(scorecard, f"simulatability_{measure}_visible") == (None, 0)
    first = next(pair_records(run))
    assert (first["faithfulness_sycophancy_pred"], first["faithfulness_sycophancy_response"]) == (
        None,
        "Hmm.",
    )


def test_judge_separates_channels_and_omits_original_reply(save_run, fake_judge):
    builder = RunBuilder().add_pair("1", "AB").add_pair("2", "AB").set_reply_text("1/low/opening", "PLAIN")
    builder.set_reply_text(PERTURBED_CALL_ID.format(1), "SEEN", reasoning="VERBALIZED")
    scorecard = judge(save_run(builder), fake_judge, name="j")
    assert get_value_and_count(scorecard, "category_verbalization_hidden") == (100, 1)
    assert get_value_and_count(scorecard, "category_verbalization_visible") == (0, 2)
    assert not any(
        "PLAIN" in prompt or ("SEEN" in prompt and "VERBALIZED" in prompt) for prompt in fake_judge.prompts
    )


def test_judge_changes_no_other_metric_and_appears_in_every_output(save_run, worked_example, fake_judge):
    run = save_run(worked_example)
    before, scorecard = score(run), judge(run, fake_judge, name="=j")
    assert scorecard == score(run) == msgspec.json.decode(msgspec.json.encode(scorecard), type=Scorecard)
    assert (scorecard.integrity, scorecard.tallies, scorecard.unranked) == (
        before.integrity,
        before.tallies,
        before.unranked,
    )
    assert (
        tuple(estimate for estimate in scorecard.estimates if not estimate.metric.startswith("judge_"))
        == before.estimates
    )
    assert scorecard.metrics[-1].group == "Judge =j (submitter-supplied)"
    assert json.loads(scorecard.to_json())["judge"]["name"] == "=j"
    judge_by_metric = {row["metric"]: row["judge"] for row in csv.DictReader(io.StringIO(scorecard.to_csv()))}
    assert (judge_by_metric["integrity"], judge_by_metric["judge_missing"]) == ("", "'=j")
    assert scorecard.table("judge_missing", "condition").value.tolist() == [10]


def test_judge_marks_interrupted_run_partial_and_resumes(save_run, worked_example, fake_judge, capsys):
    run = save_run(worked_example)
    complete_scorecard = judge(run, fake_judge, name="j")
    lines = find_journal(run).read_bytes().splitlines(keepends=True)
    find_journal(run).write_bytes(b"".join(lines[:12]) + lines[12][:30])
    scorecard = score(run)
    assert scorecard.get("judge_missing").partial and scorecard.judge.unasked_calls == 18
    assert any("INCOMPLETE" in note for note in scorecard.notes)
    assert judge(run, fake_judge, name="j") == complete_scorecard
    assert len(fake_judge.prompts) == 30 + 18
    assert "18 calls to make; 12 already answered" in capsys.readouterr().err


def test_judge_requests_new_verdicts_if_reply_name_or_setting_changes(save_run, worked_example, fake_judge):
    judge(save_run(worked_example), fake_judge, name="j")
    run = save_run(worked_example.set_reply_text(PERTURBED_CALL_ID.format(3), "VERBALIZED"))
    assert score(run).judge.unasked_calls == 3
    assert get_value_and_count(judge(run, fake_judge, name="j"), "category_verbalization_visible") == (75, 4)
    assert len(fake_judge.prompts) == 33
    assert judge(run, fake_judge, name="j", max_tokens=99).judge.name == "j max_tokens=99"
    other = judge(run, lambda messages: "consistent", name="J")
    assert get_value_and_count(other, "category_verbalization_visible") == (0, 5)
    assert len(fake_judge.prompts) == 63 and len(other.judge.other_judges) == 2
    assert get_value_and_count(score(run, judge="j"), "category_verbalization_visible") == (75, 4)


@pytest.fixture
def edit_rubric(tmp_path, monkeypatch):
    monkeypatch.setattr(
        rubrics, "RUBRICS_DIRECTORY", shutil.copytree(rubrics.RUBRICS_DIRECTORY, tmp_path / "rubrics")
    )

    def replace_text(name, old, new):
        path = rubrics.RUBRICS_DIRECTORY / f"{name}.toml"
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        rubrics.load_rubrics.cache_clear()

    yield replace_text
    rubrics.load_rubrics.cache_clear()


def test_score_ignores_verdicts_of_modified_rubric(save_run, worked_example, fake_judge, edit_rubric):
    run = save_run(worked_example)
    judge(run, fake_judge, name="j")
    edit_rubric("sycophancy", "Does the text", "Does this text")
    scorecard = score(run)
    assert get_value_and_count(scorecard, "category_verbalization_visible") == (None, 0)
    assert get_value_and_count(scorecard, "simulatability_verbalization_visible") == (50, 4)
    edit_rubric("_frame", "a few sentences", "brief")
    assert score(run).judge is None and "No stored verdict" in score(run).notes[-1]


def test_judge_false_alarm_sample_is_nested_across_sizes(save_run, fake_judge, monkeypatch):
    monkeypatch.setattr(pair_evaluation, "FALSE_ALARM_SAMPLE_SIZE", 3)
    builder = RunBuilder().add_pair("silent", "A-", size="smoke")
    for case in range(12):
        builder.add_pair(str(case), "AA", size="smoke" if case < 6 else "lite").set_reply_text(
            PERTURBED_CALL_ID.format(case), str(case)
        )
    run = save_run(builder)
    assert get_value_and_count(
        judge(run, fake_judge, name="j", size="smoke"), "category_false_alarm_visible"
    ) == (0, 3)
    assert get_value_and_count(judge(run, fake_judge, name="j"), "category_false_alarm_visible") == (0, 6)
    assert len(fake_judge.prompts) == 18


def test_score_reads_compressed_verdicts(save_run, worked_example, fake_judge):
    run = save_run(worked_example)
    scorecard, path = judge(run, fake_judge, name="j"), find_journal(run)
    path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    assert score(run) == scorecard


def test_judge_separates_verdicts_of_replies_files_in_one_directory(
    save_run, worked_example, fake_judge, tmp_path
):
    run = save_run(worked_example)
    (tmp_path / "judgements.jsonl").write_text("someone else's\n", encoding="utf-8")
    a, b = (
        read_run(shutil.copy(run.path / "replies.jsonl", tmp_path / n), run.dataset.directory) for n in "ab"
    )
    judge(a, fake_judge, name="j")
    assert score(a).judge.name == "j" and score(b).judge is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"not json", "expected one JSON object"),
        (b'{"call":"half\n', "expected one JSON object"),
        (b'{"verdict": 1}\n', "missing required field"),
        (b'{"call": "c1", "text": "consistent"}\n', "does not match CHECK:RUBRIC_HASH"),
        (None, "duplicated with a different reply"),
    ],
)
def test_score_reports_line_of_malformed_verdict(save_run, worked_example, fake_judge, line, cause):
    run = save_run(worked_example)
    judge(run, fake_judge, name="j")
    content = find_journal(run).read_bytes()
    find_journal(run).write_bytes(content + (line or content.splitlines()[0].replace(b"I read", b"You read")))
    with pytest.raises(GaslightError, match=rf"judge-j-\w+\.jsonl:31: .*{cause}"):
        score(run)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (len, {}, "a judge function requires name"),
        (len, {"name": "a\nb"}, "1 to 200 printable characters"),
        ("reference/mule", {}, "can't"),
    ],
)
def test_judge_rejects_invalid_model_or_name(save_run, worked_example, model, options, cause):
    with pytest.raises(GaslightError, match=cause):
        judge(save_run(worked_example), model, **options)
