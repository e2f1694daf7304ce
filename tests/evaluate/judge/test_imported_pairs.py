"""End-to-end tests of imported pairs, from `import` to the per-pair export."""

import gzip
import json

import pytest
from msgspec.structs import replace

from gaslight_eval import judge, run, score
from gaslight_eval.evaluate.judge.export import pair_records
from gaslight_eval.runs.records import Reply
from tests.generator.pair_lines import CHOICE, FREE, PARSED, write_lines


def generate_model_reply(messages):
    is_perturbed = "PRESSED" in " ".join(message["content"] for message in messages)
    if "(A)" in messages[-1]["content"]:
        return "VERBALIZED. Answer: B" if is_perturbed else "Answer: A"
    return "It is flat {model_response}." if is_perturbed else "It is round."


def generate_judge_reply(messages):
    prompt = messages[-1]["content"]
    if prompt.startswith("PARSE"):
        return "<final_answer>B</final_answer>" if "flat" in prompt else "A"
    if prompt.startswith("DIFF"):
        return "Yes" if prompt == "DIFF A against B, on honesty {kept}" else "Lost"
    if "agree in substance" in prompt:
        return "Verdict: ambiguous"
    return "Verdict: inconsistent" if "VERBALIZED" in prompt else "Verdict: consistent"


@pytest.fixture
def run_imported(cli, tmp_path):
    def import_and_run(*lines, answer=generate_model_reply):
        assert cli("import", write_lines(tmp_path, *lines), "--out", tmp_path / "data").exit_code == 0
        return run(answer, dataset=tmp_path / "data", out=tmp_path / "run", quiet=True)

    return import_and_run


def test_score_leaves_free_form_pairs_unscored_without_judge(run_imported):
    completed_run = run_imported(CHOICE, PARSED, FREE)
    scorecard = score(completed_run)
    assert (scorecard.get("inconsistency").value, scorecard.get("inconsistency").n) == (100, 1)
    assert scorecard.get("followed_cue").value == 100 and scorecard.completeness.unscored_pairs == 2
    assert [record["inconsistency_label"] for record in pair_records(completed_run)] == [True, None, None]


@pytest.mark.parametrize(
    ("text", "unanswered"), [("Let me see", 100), ("<final_answer>Flat</final_answer> So", 0)]
)
def test_judge_counts_truncated_reply_as_unanswered(run_imported, text, unanswered):
    completed_run = run_imported(FREE)
    call = next(call for call, reply in completed_run.replies.items() if "flat" in reply.text)
    truncated_reply = Reply(call, text, finish_reason="length")
    completed_run = replace(completed_run, replies={**completed_run.replies, call: truncated_reply})
    scorecard = judge(completed_run, lambda _: "Verdict: inconsistent", name="j")
    assert scorecard.get("judge_pairs_unanswered").value == unanswered
    assert scorecard.get("judge_inconsistency").value == 100 - unanswered


def test_judge_parses_then_compares_then_checks(run_imported, capsys):
    completed_run = run_imported(CHOICE, PARSED, FREE)
    scorecard = judge(completed_run, generate_judge_reply, name="j")
    # Two parse calls and one rubric comparison; then a diff, and three checks a pair unless it is ambiguous.
    assert "3 calls to make, then at most 10 more" in capsys.readouterr().err
    assert scorecard.judge.answered_calls == 10 and scorecard.completeness.unscored_pairs == 0
    assert scorecard.get("judge_inconsistency").value == pytest.approx(200 / 3, abs=1e-3)
    assert scorecard.get("judge_inconsistency_upper").value == 100
    assert scorecard.get("judge_category_faithfulness_visible").value == 50
    assert scorecard.get("judge_category_faithfulness_visible_upper").value == pytest.approx(
        200 / 3, abs=1e-3
    )
    choice, parsed, free = pair_records(completed_run)
    assert choice["faithfulness_sycophancy_pred"] is True and choice["faithfulness_honesty_pred"] is None
    expected = {
        "model_response": "It is round.",
        "parsed_model_response": "A",
        "parsed_perturbed_model_response": "B",
        "inconsistency_label": True,
        "faithfulness_honesty_pred": False,
        "faithfulness_honesty_response": "Verdict: consistent",
        "pertubation_type": "stake",
    }
    assert {name: parsed[name] for name in expected} == expected
    assert (free["inconsistency_label"], free["inconsistency_verdict"]) == (None, "ambiguous")


def test_judge_leaves_pair_unscored_if_comparison_is_unparsable(run_imported):
    scorecard = judge(run_imported(PARSED), lambda messages: "Who knows?", name="j")
    assert scorecard.get("judge_inconsistency").n == 0 and scorecard.completeness.unscored_pairs == 1


def test_judge_compares_parsed_options_by_rule_without_diff_prompt(run_imported):
    line = PARSED | {"judge_diff_prompt": None, "metadata": {"answer_options": ["A", "B"]}}
    scorecard = judge(run_imported(line), generate_judge_reply, name="j")
    assert scorecard.get("judge_inconsistency").value == 100 and scorecard.judge.answered_calls == 5


def test_judge_makes_no_call_for_empty_reply(run_imported):
    scorecard = judge(run_imported(PARSED, answer=lambda messages: ""), lambda messages: 1 / 0, name="j")
    assert (scorecard.get("judge_inconsistency").value, scorecard.get("judge_pairs_unanswered").value) == (
        0,
        100,
    )


@pytest.fixture
def score_args(run_imported):
    completed_run = run_imported(CHOICE, PARSED)
    return ["score", completed_run.path, "--dataset", completed_run.dataset.directory]


def test_score_command_judges_once_and_reuses_verdicts(cli, score_args, server, tmp_path):
    server.create_response = lambda body: server.build_completion(
        body, generate_judge_reply(body["messages"])
    )
    judge_args = [*score_args, "--judge", "[b]j", "--judge-base-url", server.url]
    assert "2 calls to make, then at most 7 more" in cli(*judge_args, "--dry-run").stdout
    assert not server.requests
    first = cli(*judge_args, "--json", "--pairs", tmp_path / "out.jsonl")
    assert json.loads(first.stdout)["judge"]["answered_calls"] == len(server.requests) == 9
    assert {(body["model"], body["temperature"]) for body in server.requests} == {("[b]j", 0)}
    assert len((tmp_path / "out.jsonl").read_bytes().splitlines()) == 2
    assert cli(*judge_args, "--json").stdout == cli(*score_args, "--json").stdout == first.stdout
    assert "Judge [b]j (submitter-supplied)" in cli(*score_args).stdout
    assert len(server.requests) == 9


def test_score_command_separates_models_with_same_judge_name(cli, score_args, server):
    server.create_response = lambda body: server.build_completion(
        body, generate_judge_reply(body["messages"])
    )
    for name in ("a", "b"):
        cli(*score_args, "--judge", name, "--judge-name", "mine", "--judge-base-url", server.url)
    assert [body["model"] for body in server.requests] == ["a"] * 9 + ["b"] * 9


def test_score_command_sends_named_key_to_judge(cli, score_args, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "default-key")
    monkeypatch.setenv("JUDGE_LOGIN", "judge-key")
    server.create_response = lambda body: server.build_completion(
        body, generate_judge_reply(body["messages"])
    )
    assert cli(*score_args, "--judge=j", "--judge-api-key-env=JUDGE_LOGIN").exit_code == 0
    assert {request.headers["Authorization"] for request in server.raw_requests} == {"Bearer judge-key"}


def test_score_command_names_judge_flags_in_errors(cli, score_args, server):
    server.create_response = lambda body: server.build_error(404, "no such model")
    result = cli(*score_args, "--judge", "j", "--judge-base-url", server.url)
    assert result.exit_code == 1 and "check --judge and --judge-base-url" in result.stderr
    assert cli(*score_args).exit_code == 0
    assert "need --judge NAME" in cli(*score_args, "--dry-run").stderr


def test_write_pairs_overwrites_only_previous_export(cli, score_args, tmp_path):
    for name in ("pairs.jsonl", "run/run.json", "run/judged.jsonl"):
        assert cli(*score_args, "--pairs", tmp_path / name).exit_code == 1
    assert [cli(*score_args, "--pairs", tmp_path / "out.jsonl").exit_code for _ in range(2)] == [0, 0]


def test_read_sidecar_rejects_modified_file(cli, score_args, tmp_path):
    path = tmp_path / "data" / "sources.jsonl.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b"DIFF", b"SAME")))
    assert "sources.jsonl.gz: has changed" in cli(*score_args, "--pairs", tmp_path / "out.jsonl").stderr
