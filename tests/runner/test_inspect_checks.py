import pytest

inspect_ai = pytest.importorskip("inspect_ai")


@pytest.mark.parametrize(
    ("fault", "expected_message"),
    [("filter", "content filter flagged"), ("served model", "'m-new'"), ("garbled", "garbled")],
)
def test_inspect_task_stops_on_server_fault(
    server, small_dataset, tmp_path, monkeypatch, fault, expected_message
):
    from gaslight_eval.inspect_task import gaslight

    def create_response(body):
        has_fault = len(server.requests) > 4
        server.served_model = "m-new" if has_fault and fault == "served model" else "m-old"
        text = "Answer:ĠA" if has_fault and fault == "garbled" else "Answer: A"
        finish_reason = "content_filter" if has_fault and fault == "filter" else "stop"
        usage = {"prompt_tokens": 0, "completion_tokens": 3, "total_tokens": 3}
        return server.build_completion(body, text, finish_reason, usage)

    server.create_response = create_response

    monkeypatch.setenv("FAKE_API_KEY", "none")
    task = gaslight("smoke", str(small_dataset.directory))
    [log] = inspect_ai.eval(
        task,
        model="openai-api/fake/m",
        model_base_url=server.url,
        max_retries=0,
        log_dir=str(tmp_path),
        display="none",
    )
    assert all(expected_message in sample.error.message for sample in log.samples)
    assert len(server.requests) < 40
