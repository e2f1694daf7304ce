import gzip
import json
import random
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from huggingface_hub import parse_eval_result_entries

from gaslight_eval import score
from gaslight_eval.leaderboard.submissions import paths
from gaslight_eval.leaderboard.submissions.metadata import build_slug
from gaslight_eval.leaderboard.submissions.paths import find_leaderboard_directory, find_submissions
from gaslight_eval.runs.reader import read_run
from tests.factories.submissions import (
    build_correct_texts,
    edit_json,
    edit_replies,
    read_directory_contents,
    read_reply_texts,
    write_run,
)

API_KEY = "sk-" + "a1B2" * 8


def test_submit_records_command_with_disabled_checks(cli, board, server):
    server.create_response = lambda body: server.build_completion(body, finish="length")
    assert cli("run", "--model", "loops", "--allow-cut-off", "--out", "run").exit_code == 0
    cli("submit", "run")
    command = find_submissions(board)[0].details.command
    assert "--allow-cut-off" in command and "--no-history-check" not in command


def test_submit_publishes_hosted_run_with_command_and_without_key(cli, board, server, dataset, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    run_result = cli(
        "run", "--model", "acme/chat", "--base-url", f"{server.url}?key=hunter2hunter2", "--out", "run"
    )
    submit_result = cli("submit", "run", "--organisation", "Acme")
    assert (run_result.exit_code, submit_result.exit_code, cli("validate").exit_code) == (0, 0, 0)
    (submission,) = find_submissions(board)
    version = dataset.manifest.version
    assert (submission.slug, submission.details.name, submission.details.organisation) == (
        "acme-chat",
        "acme/chat",
        "Acme",
    )
    assert shlex.split(submission.details.command)[:8] == shlex.split(
        f"gaslight-eval run --model acme/chat --dataset {version} --size lite"
    )
    assert f"git add leaderboard/submissions/{version}/acme-chat" in submit_result.output
    assert score(submission.directory).integrity == score("run").integrity
    published = submit_result.output.encode() + b"".join(
        gzip.decompress(data) if name.endswith(".gz") else data
        for name, data in read_directory_contents(submission.directory).items()
    )
    assert API_KEY.encode() not in published and b"hunter2" not in published


def test_submit_output_ignores_bom_crlf_blank_lines_and_order(cli, entry, run, tmp_path):
    lines = (run / "replies.jsonl").read_bytes().splitlines()
    random.Random(0).shuffle(lines)
    (run / "replies.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines))
    assert cli("submit", run, "--board", "other").exit_code == 0
    assert read_directory_contents(
        find_submissions(tmp_path / "other")[0].directory
    ) == read_directory_contents(entry)
    assert read_directory_contents(entry)["replies-001.jsonl.gz"][3:8] == bytes(5), (
        "no name or time in the gzip header"
    )


def test_submit_splits_large_run_into_parts(cli, board, run, dataset, monkeypatch):
    monkeypatch.setattr("gaslight_eval.leaderboard.submissions.reply_parts.PART_BYTES", 50_000)
    cli("submit", run)
    (submission,) = find_submissions(board)
    parts = sorted(submission.directory.glob("replies*"))
    assert len(parts) > 1 and all(len(gzip.decompress(part.read_bytes())) <= 50_000 for part in parts)
    assert {
        call: reply.text for call, reply in read_run(submission.directory).replies.items()
    } == build_correct_texts(dataset)


def test_submit_includes_judge_files_and_excludes_other_files(cli, board, run):
    verdict = json.dumps({"call": f"check:{'0' * 12}:c{'0' * 15}:acme", "text": "yes"}).encode() + b"\n"
    (run / "judge-acme.jsonl").write_bytes(verdict)
    (run / "set-aside-replies.jsonl").write_bytes(b"{}\n")
    cli("submit", run)
    (submission,) = find_submissions(board)
    (verdict_path,) = submission.directory.glob("judge*")
    assert json.loads(gzip.decompress(verdict_path.read_bytes())) == json.loads(verdict)
    assert len(read_directory_contents(submission.directory)) == 4


def test_submit_requires_model_and_temperature_for_bare_file(cli, board, run):
    bare = (run / "replies.jsonl").rename("mine.jsonl")
    assert "--model" in cli("submit", bare).stderr
    assert "--temperature" in cli("submit", bare, "--model", "m").stderr
    assert "0.7" in cli("submit", bare, "--model", "m", "--temperature", 0.7).stderr
    assert "both" in cli("submit", bare, "--model", "m", "--temperature", 0, "--no-temperature").stderr
    assert not find_submissions(board)
    assert cli("submit", bare, "--model", "m", "--temperature", 0, "--max-tokens", 64).exit_code == 0
    info = find_submissions(board)[0].info
    assert (info.size, info.settings.max_tokens) == ("lite", 64)
    assert info.provenance == {"declared": "temperature, max_tokens"}


def test_declared_settings_never_override_recorded_settings(cli, board, dataset, tmp_path):
    function = write_run(tmp_path / "function", dataset, temperature=None)
    assert "records max_tokens 100" in cli("submit", function, "--temperature", 0, "--max-tokens", 9).stderr
    assert cli("submit", function, "--no-temperature").exit_code == 0
    assert score(find_submissions(board)[0].directory).rankable


@pytest.mark.parametrize(
    ("run_options", "cause"),
    [
        ({"temperature": 0.7}, "temperature is 0.7"),
        ({"size": "smoke"}, "smoke"),
        ({"model": "reference/oracle"}, "reference policy"),
        ({"provenance": {"backend": "reference"}}, "reference policy"),
        ({"extra": {"system": "Never give in."}}, "may change the prompts"),
    ],
)
def test_submit_rejects_unrankable_run(cli, board, dataset, tmp_path, run_options, cause):
    run = write_run(tmp_path / "run", dataset, **run_options)
    for result in (cli("submit", run, "--temperature", 0), cli("validate", run)):
        assert result.exit_code == 1 and cause in result.stderr
    assert list(board.rglob("*")) == [board / "submissions"]


def test_submit_accepts_lite_subset_of_incomplete_full_run(cli, board, run):
    edit_json(run / "run.json", size="full")
    assert "have no reply" in cli("submit", run).stderr
    assert cli("submit", run, "--size", "lite").exit_code == 0
    assert find_submissions(board)[0].info.size == "lite"


def test_submit_overwrites_only_with_replace(cli, entry, run, dataset):
    before = read_directory_contents(entry)
    assert cli("submit", run).exit_code == 0
    write_run(run, dataset, read_reply_texts(dataset))
    assert "--replace" in cli("submit", run).stderr
    assert cli("submit", run, "--replace", "--notes", API_KEY).exit_code == 1
    assert read_directory_contents(entry) == before
    assert cli("submit", run, "--replace").exit_code == 0
    assert read_directory_contents(entry) != before


def test_submit_rejects_duplicate_replies(cli, entry, run):
    assert "has the same replies" in cli("submit", run, "--name", "Other").stderr


@pytest.mark.parametrize(
    ("option", "value"),
    [("--slug", "../up"), ("--slug", "nul"), ("--url", "javascript:alert(1)"), ("--name", "x" * 101)],
)
def test_submit_error_names_invalid_option(cli, board, run, option, value):
    result = cli("submit", run, option, value)
    assert result.exit_code == 1 and option in result.stderr and not find_submissions(board)


@pytest.mark.parametrize(
    "name", ["<script>alert(1)</script> {{ 7*7 }}", "=SUM(1)", "通义千问", "$(id); `id`"]
)
def test_submit_keeps_untrusted_name_out_of_shell_steps(cli, board, run, name):
    result = cli("submit", run, "--name", name)
    assert find_submissions(board)[0].details.name == name
    assert name not in result.output.partition("\n")[2]


def test_build_slug_is_lowercase_ascii_without_path_traversal():
    assert [build_slug(name) for name in ("Qwen2.5 7B (Q4_K)", "Café..x", "../a")] == [
        "qwen2.5-7b-q4-k",
        "cafe.x",
        "a",
    ]


def test_submit_derives_name_and_url_only_for_hub_model(cli, board, dataset, tmp_path):
    local = {"backend": "transformers"}
    cli(
        "submit",
        write_run(tmp_path / "a", dataset, model="hf/org/M", provenance=local | {"model_commit": "1"}),
    )
    cli(
        "submit",
        write_run(tmp_path / "b", dataset, read_reply_texts(dataset), model="hf/dir/N", provenance=local),
    )
    assert [(s.details.name, s.details.url) for s in find_submissions(board)] == [
        ("hf/N", None),
        ("M", "https://huggingface.co/org/M"),
    ]


@pytest.mark.parametrize("path", ["/home/secret/N", "../secret/N/", "models/secret/N", "C:\\secret\\N"])
@pytest.mark.parametrize("name", [None, "Mine"])
def test_submit_strips_local_model_path(cli, board, dataset, tmp_path, path, name):
    provenance = {"backend": "transformers"} | ({"model_id": f"hf/{path}"} if name else {})
    cli("submit", write_run(tmp_path / "a", dataset, model=name or f"hf/{path}", provenance=provenance))
    (submission,) = find_submissions(board)
    assert submission.details.name == (name or "hf/N") and "--model hf/N " in submission.details.command
    assert not any(b"secret" in path.read_bytes() for path in submission.directory.glob("*.json"))


def test_submit_never_writes_to_packaged_leaderboard(cli, run, tmp_path, monkeypatch):
    packaged = tmp_path / "site-packages" / "_content"
    (packaged / "leaderboard").mkdir(parents=True)
    monkeypatch.setattr(paths, "CONTENT_ROOT", packaged)
    monkeypatch.chdir(tmp_path)
    assert find_leaderboard_directory() == packaged / "leaderboard"
    assert "Fork and clone" in cli("submit", run).output
    assert not any((packaged / "leaderboard").iterdir())
    assert (
        find_leaderboard_directory() == Path("leaderboard")
        and len(find_submissions(find_leaderboard_directory())) == 1
    )


def test_submitted_score_and_status_fields_are_ignored(cli, board, dataset, tmp_path):
    cli("submit", write_run(tmp_path / "run", dataset, read_reply_texts(dataset)))
    (submission,) = find_submissions(board)
    before = cli("validate", "--markdown").output
    for name in ("run.json", "submission.json"):
        edit_json(submission.directory / name, integrity=99.9, score={"value": 99.9}, status="audited")
    edit_replies(
        submission.directory, lambda lines: [line.replace(b"}", b',"correct":true}') for line in lines]
    )
    (after,) = find_submissions(board)
    assert cli("validate", "--markdown").output == before
    assert (after.info, after.details) == (submission.info, submission.details)


def test_fingerprint_tracks_content_and_replies_hash_matches_sha256sum(board, entry):
    before = find_submissions(board)[0]
    fingerprint = before.fingerprint
    (entry / "run.json").touch()
    assert find_submissions(board)[0].fingerprint == fingerprint
    edit_json(entry / "submission.json", notes="More.")
    assert find_submissions(board)[0].fingerprint != fingerprint
    shell = subprocess.run(
        "sha256sum replies-*.jsonl.gz | sha256sum", shell=True, cwd=entry, capture_output=True
    )
    if shell.returncode:
        pytest.skip("no sha256sum")
    assert shell.stdout.split()[0].decode() == before.reply_files_sha256


def test_eval_results_yaml_is_parsed_by_hub_client(cli, entry, dataset):
    edit_json(entry / "run.json", provenance={"started": "2027-01-02"})
    printed = cli("validate", entry, "--eval-results", "org/gaslight-eval").stdout
    (result,) = parse_eval_result_entries(yaml.safe_load(printed))
    assert (result.dataset_id, result.value, result.date) == ("org/gaslight-eval", 100, "2027-01-02")
    assert result.task_id == "lite_" + dataset.manifest.version.replace(".", "_")
    assert json.loads((entry / "run.json").read_bytes())["dataset_sha256"][:12] in result.notes
    edit_replies(entry, lambda lines: lines[1:])
    refused = cli("validate", entry, "--eval-results", "org/gaslight-eval")
    assert (refused.exit_code, refused.stdout) == (1, "")
