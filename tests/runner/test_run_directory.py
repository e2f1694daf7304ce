import pytest

from gaslight_eval.runner.run_directory import open_run_directory
from gaslight_eval.runner.run_spec import RunSpec
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.records import Reply, Settings


@pytest.mark.parametrize(
    ("changed_args", "expected_message"),
    [
        (["--model=other"], "model 'm', not 'other'"),
        (["--model=other", "--name=m"], "model 'm', not 'other'"),
        (["--temperature=0.7"], "temperature 0.0, not 0.7"),
        (["--max-tokens=900"], "max_tokens 8192, not 900"),
        (["--seed=1"], "seed None, not 1"),
        (['--extra={"a": 1}'], "extra {}, not {'a': 1}"),
    ],
)
def test_run_rejects_resume_with_different_model_or_settings(
    run_cli, run_directory, changed_args, expected_message
):
    run_cli()
    before = {path: path.read_bytes() for path in run_directory.iterdir()}
    result = run_cli("--size=lite", *changed_args)
    assert result.exit_code == 1 and expected_message in result.output
    assert before == {path: path.read_bytes() for path in run_directory.iterdir()}


def test_update_info_keeps_provenance_of_earlier_replies(small_dataset, read_saved_run, run_directory):
    spec = RunSpec(path=run_directory, name="m", dataset=small_dataset, size="smoke", settings=Settings())
    for call, device in zip(
        small_dataset.get_calls("smoke"), ["cpu", "cuda", "cpu", "mps", "mps"], strict=False
    ):
        with open_run_directory(spec) as directory:
            if not directory.journal.replies:
                directory.update_info(Settings(), Provenance.from_entries({"device": "unused"}))
            directory.update_info(Settings(), Provenance.from_entries({"device": device, "engine": "same"}))
            directory.journal.append(Reply(call, "A"))
    provenance = read_saved_run().info.provenance
    assert provenance["device"] == "mps"
    assert {k: v for k, v in provenance.items() if "earlier" in k} == {"earlier_device": "cpu, cuda"}


def test_run_rejects_resume_with_different_dataset(run_cli, dataset):
    run_cli()
    assert dataset.manifest.sha256[:12] in run_cli(f"--dataset={dataset.directory}").output


def test_directory_without_replies_accepts_any_model(run_cli, server, read_saved_run):
    server.create_response = lambda body: server.build_error(404, "No") if body["model"] == "typo" else None
    assert run_cli("--model=typo").exit_code == 1
    assert run_cli().exit_code == 0 and read_saved_run().info.model == "m"


@pytest.mark.parametrize("name", ["replies.jsonl", "run.json"])
def test_run_does_not_overwrite_unrelated_files(run_cli, run_directory, name):
    run_directory.mkdir()
    (run_directory / name).write_bytes(b'{"mine": 1}')
    assert run_cli().exit_code == 1 and (run_directory / name).read_bytes() == b'{"mine": 1}'


def test_larger_size_extends_run_and_smaller_size_keeps_replies(
    run_cli, server, read_saved_run, small_dataset
):
    run_cli(), run_cli("--size=lite")
    assert "--size smoke" in run_cli().output
    assert read_saved_run().size == "lite" and len(server.requests) == len(read_saved_run().replies) == len(
        small_dataset.get_calls()
    )
