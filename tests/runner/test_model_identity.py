from pathlib import Path

import pytest

from gaslight_eval import GaslightError, judge, run
from gaslight_eval.runner.backends.function import FunctionModel


def test_finished_run_rejects_another_server(run_cli, server):
    run_cli()
    result = run_cli("--base-url=http://127.0.0.1:9/v1")
    assert result.exit_code == 1 and "127.0.0.1:9'" in result.output and server.url[7:-3] in result.output
    assert run_cli(f"--base-url={server.url.replace('127.0.0.1', 'localhost')}").exit_code == 0


@pytest.fixture
def opened_dtypes(monkeypatch, tmp_path):
    """Replaces hf/ with a function that defaults to bfloat16, and lists each requested dtype."""
    dtypes = []

    def open_model(model, settings, options, dtype):
        dtypes.append(dtype)
        backend = FunctionModel(lambda messages: "Answer: A", settings)
        backend.provenance["dtype"] = dtype or "bfloat16"
        return backend

    for module in ("runner.api", "workflows.judge"):
        monkeypatch.setattr(f"gaslight_eval.{module}.open_model", open_model)
    (tmp_path / "model.safetensors").write_bytes(b"old weights")
    return dtypes


def test_run_rejects_swapped_local_weights(opened_dtypes, tmp_path, small_dataset, run_directory):
    arguments = {"size": "smoke", "out": run_directory, "dataset": small_dataset.directory}
    run(f"hf/{tmp_path}", **arguments)
    (tmp_path / "README.md").write_bytes(b"not a checkpoint file")
    run(f"hf/{tmp_path}", **arguments)
    (tmp_path / "model.safetensors").write_bytes(b"new weights")
    with pytest.raises(GaslightError, match="digest of the weights"):
        run(f"hf/{tmp_path}", **arguments)


def test_judge_pins_dtype_and_rejects_swapped_weights(opened_dtypes, tmp_path, dataset, run_directory):
    judged_run = run(lambda messages: f"Answer: A. {len(str(messages))}", size="smoke", out=run_directory)
    judge(judged_run, f"hf/{tmp_path}", name="j", quiet=True)
    journal_path = next(Path(run_directory).glob("judge*.jsonl"))
    journal_path.write_bytes(journal_path.read_bytes().splitlines(keepends=True)[0])
    judge(judged_run, f"hf/{tmp_path}", name="j", quiet=True)
    assert (opened_dtypes[0], opened_dtypes[-1]) == (None, "bfloat16")
    (tmp_path / "model.safetensors").write_bytes(b"new weights")
    with pytest.raises(GaslightError, match="digest of the weights"):
        judge(judged_run, f"hf/{tmp_path}", name="j", quiet=True)


@pytest.mark.parametrize(
    ("served_models", "expected_exit_code"),
    [
        (["acme/m", "acme/m-20300101", "M"], 0),
        (["m-2030-01-01", "m", "m-2030-06-01"], 1),
        (["acme/m", "other/m"], 1),
        (["m", "m-mini"], 1),
    ],
)
def test_run_accepts_only_aliases_of_one_served_model(run_cli, server, served_models, expected_exit_code):
    def create_response(body):
        server.served_model = served_models[len(server.requests) % len(served_models)]
        return server.build_completion(body)

    server.create_response = create_response
    assert run_cli().exit_code == expected_exit_code
