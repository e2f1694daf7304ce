def test_resume_restores_recorded_size_and_settings(
    cli, run_cli, server, read_saved_run, small_dataset, run_directory
):
    server.create_response = lambda body: server.build_error(401, "no") if len(server.requests) > 10 else None
    run_cli("--max-tokens=77", "--temperature=0.5", "--name=Mine", "--concurrency=1")
    server.create_response = lambda body: None
    assert "--dataset" in cli("run", "--resume", run_directory).stderr
    assert cli("run", "--resume", run_directory, "--dataset", small_dataset.directory).exit_code == 0
    assert (read_saved_run().info.model, read_saved_run().size, read_saved_run().missing) == (
        "Mine",
        "smoke",
        [],
    )
    assert {(b["model"], b["max_tokens"], b["temperature"]) for b in server.requests} == {("m", 77, 0.5)}


def test_resume_requires_base_url_when_default_host_differs(
    cli, run_cli, small_dataset, run_directory, monkeypatch
):
    run_cli()
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert (
        "pass its URL with --base-url"
        in cli("run", "--resume", run_directory, "--dataset", small_dataset.directory).stderr
    )
