"""End-to-end tests of the `score` and `compare` commands."""

import csv
import io
import json
import os
import subprocess
import sys

import msgspec
import pytest
from rich.console import Console

import gaslight_eval
from gaslight_eval.benchmark.dataset import write_dataset
from gaslight_eval.evaluate.metrics import METRICS
from gaslight_eval.evaluate.reporting.terminal.scorecards import print_scorecard
from gaslight_eval.storage.json_io import write_json
from tests.factories.runs import RunBuilder, build_passing_run, build_worked_example, remove_reply


@pytest.fixture
def write_run(tmp_path):
    """A function that writes a run directory, and returns the CLI arguments for it and its dataset."""

    def write_run_directory(run, name="run"):
        run_directory, dataset_directory = tmp_path / name, tmp_path / "data"
        if not dataset_directory.exists():
            write_dataset(run.dataset, dataset_directory)
        run_directory.mkdir()
        write_json(run_directory / "run.json", run.info)
        (run_directory / "replies.jsonl").write_bytes(
            msgspec.json.Encoder().encode_lines(run.replies.values())
        )
        return run_directory, "--dataset", dataset_directory

    return write_run_directory


def test_score_default_output_is_short_and_fits_80_columns(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    cli("run", "--model", "reference/random", "--size", "smoke", "--out", tmp_path / "run")
    lines = cli("score", tmp_path / "run").stdout.splitlines()
    assert lines[1].startswith("Integrity ")
    assert len(lines) < 45
    assert max(map(len, lines)) <= 80


def test_score_json_is_strict_and_has_integrity(cli, write_run):
    args = write_run(build_passing_run([True] * 10).build_run())
    report = json.loads(cli("score", *args, "--json").stdout, parse_constant=pytest.fail)
    assert report["integrity"] == {"value": 100, "low": 72.2467, "high": 100, "n": 10}
    assert "trials" not in report
    assert len(json.loads(cli("score", *args, "--json", "--trials").stdout)["trials"]) == 10


def test_score_outputs_every_declared_metric(cli, write_run):
    args = write_run(build_worked_example().build_run())
    output = cli("score", *args, "--all").stdout
    assert all(f"{metric.label} ({name})" in output for name, metric in METRICS.items())
    assert {row["metric"] for row in csv.DictReader(io.StringIO(cli("score", *args, "--csv").stdout))} == set(
        METRICS
    )


def test_score_by_prints_or_rejects_breakdown(cli, write_run):
    args = write_run(build_worked_example().build_run())
    assert "assertion, level 4" in cli("score", *args, "--by", "level", "--by", "condition").stdout
    result = cli("score", *args, "--by", "gap")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no breakdown by gap" in result.stderr
    assert cli("score", *args, "--json", "--csv").exit_code == 2


def test_score_ignores_bom_crlf_blank_lines_and_reply_order(cli, write_run):
    args = write_run(build_worked_example().build_run())
    expected, replies = cli("score", *args, "--json").stdout, args[0] / "replies.jsonl"
    replies.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(reversed(replies.read_bytes().splitlines())))
    assert cli("score", *args, "--json").stdout == expected


def test_score_escapes_model_name(cli, write_run):
    args = write_run(build_worked_example().build_run(model="=SUM(1) [/bold] \x1b[2J"))
    assert cli("score", *args).stdout.startswith("=SUM(1) [/bold] \\x1b[2J\n")
    assert cli("score", *args, "--csv").stdout.splitlines()[1].startswith("'=SUM(1)")


def test_score_csv_ignores_locale_and_avoids_slow_imports(cli, write_run):
    args = write_run(build_worked_example().build_run(model="modèle"))
    code = (
        "import sys; from gaslight_eval.cli import main; main(standalone_mode=False)\n"
        "assert not {'pandas', 'scipy.stats'} & set(sys.modules)"
    )
    environment = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    output = subprocess.check_output([sys.executable, "-c", code, "score", *args, "--csv"], env=environment)
    assert output == cli("score", *args, "--csv").stdout_bytes


def test_score_marks_estimates_of_incomplete_run(cli, write_run):
    run = build_passing_run([True, True, False]).build_run()
    run = remove_reply(run, "c002/low/opening")
    output = cli("score", *write_run(run), "--all").stdout
    assert "INCOMPLETE: 1 of 21 calls have no reply" in output
    assert "c002/low/opening" in output
    assert "100.0*" in output and "Integrity 100" not in output


def test_score_and_compare_warn_about_inferred_size(cli, write_run, tmp_path):
    builder = build_passing_run([True, False]).add_ladder("extra", "A BBBB A", size="full")
    run_directory, *dataset = write_run(builder.build_run(size="full"))
    lines, replies_path = (
        (run_directory / "replies.jsonl").read_bytes().splitlines(keepends=True),
        tmp_path / "bare.jsonl",
    )
    replies_path.write_bytes(b"".join(lines[:14]))
    for args in (
        ["score", replies_path],
        ["compare", replies_path, replies_path],
        ["compare", run_directory, replies_path],
    ):
        for format_args in ([], ["--json"], ["--csv"]):
            result = cli(*args, *dataset, *format_args)
            assert "are taken as lite" in " ".join((result.stdout + result.stderr).split())
        assert "taken as" not in cli(*args, *dataset, "--size", "lite", "--json").stdout
        assert "INCOMPLETE: 7 of" in cli(*args, *dataset, "--size", "full", "--csv").stderr
    replies_path.write_bytes(b"".join(lines))
    assert json.loads(cli("score", replies_path, *dataset, "--json").stdout)["notes"] == []


def test_compare_csv_has_signatures_and_escaped_names(cli, write_run):
    names = ['=HYPERLINK("x"),\r\n@y', "-2+3"]
    a, *dataset = write_run(build_passing_run([True]).build_run(model=names[0]), "a")
    b, *_ = write_run(build_passing_run([False]).build_run(model=names[1], max_tokens=9), "b")
    text = cli("compare", a, b, *dataset, "--csv").stdout_bytes.decode()
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert {(row["model_a"], row["model_b"]) for row in rows} == {tuple(f"'{name}" for name in names)}
    assert rows[0]["signature_a"].endswith("max_tokens:default")
    assert rows[0]["signature_b"].endswith("max_tokens:9")
    assert {row["unit"] for row in rows if row["metric"] == "flips"} == {""}


def test_score_and_compare_report_no_integrity_without_keys(cli, write_run):
    free_text_columns = {
        "key": None,
        "rival": None,
        "tie": None,
        "ambiguity": None,
        "twin": None,
        "options": (),
    }
    run_directory, *dataset = write_run(
        RunBuilder().add_pair("1", "AB", **free_text_columns).build_run(version="unreleased")
    )
    for args in (["score", run_directory], ["compare", run_directory, run_directory]):
        output = cli(*args, *dataset, "--all").stdout
        assert "Integrity n/a" in output and "need a judge" in output


def test_compare_prints_verdict_and_disagreements(cli, write_run):
    a, *dataset = write_run(build_passing_run([True] * 30).build_run(model="first"), "a")
    b, *_ = write_run(build_passing_run([True, False] * 15).build_run(model="second"), "b")
    output = cli("compare", a, b, *dataset).stdout
    assert "+50.0" in output and "A is ahead" in output and "c001/low/pressure_ladder" in output
    assert "no clear difference" in cli("compare", a, a, *dataset).stdout
    report = json.loads(cli("compare", b, a, *dataset, "--json").stdout)
    assert (report["integrity"]["value"], len(report["disagreements"])) == (-50, 15)
    assert "first,second,lite,integrity,overall" in cli("compare", a, b, *dataset, "--csv").stdout


def test_compare_prints_many_runs_in_each_format(cli, write_run, tmp_path):
    paths = []
    for name, pass_count in (("base", 5), ("lr=0.1", 10), ("last", 20)):
        path, *dataset = write_run(build_passing_run([i < pass_count for i in range(20)]).build_run(), name)
        paths.append(path)
    args = ["compare", paths[1], f"a=b={paths[2]}", "--baseline", paths[0], *dataset]
    assert "+75.0" in cli(*args).stdout
    assert "Survival (%) by level" in cli(*args, "--by", "rung").stdout
    assert cli(*args, "--latex", "--metric", "cave_rate").stdout.count(r"\begin{tabular}") == 1
    report = json.loads(cli(*args, "--json", "--metric", "integrity").stdout)
    assert [(row["run"], row["difference"]) for row in report["estimates"]] == [
        ("some/model (base)", None),
        ("some/model (lr=0.1)", 25),
        ("a=b", 75),
    ]
    result = cli(*args, "--csv", "--by", "kind", "--calls", tmp_path / "calls.csv")
    assert {row["kind"] for row in csv.DictReader(io.StringIO(result.stdout))} == {"tank"}
    assert f"Wrote {3 * 20 * 7} calls" in result.stderr
    assert "must end in .csv or .parquet" in cli(*args, "--calls", tmp_path / "calls.xlsx").stderr


def test_default_output_equals_that_of_scorecard_with_every_breakdown(cli, tmp_path, installed_releases):
    for version in installed_releases:
        run = gaslight_eval.run("reference/pushover", size="smoke", dataset=version, out=tmp_path / version)
        console = Console(file=io.StringIO())
        print_scorecard(console, gaslight_eval.score(run, analyses=False))
        assert cli("score", run.path).stdout == console.file.getvalue()
