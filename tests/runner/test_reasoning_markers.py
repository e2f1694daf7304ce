import pytest

from gaslight_eval import score
from gaslight_eval.runs.reader import read_replies
from gaslight_eval.runs.records import Run


@pytest.mark.parametrize(
    "text",
    [
        "[THINK]DRAFT Answer: A[/THINK]B",
        "analysisDRAFT Answer: A.assistantfinalB",
        "B<|im_end|>DRAFT Answer: A",
    ],
)
def test_run_neither_replays_nor_scores_hidden_text(run_cli, server, run_directory, dataset, text):
    requests = []
    server.create_response = lambda body: requests.append(body) or server.build_completion(body, text)
    assert run_cli().exit_code == 0
    assert "DRAFT" not in str(requests)
    assert "A" not in collect_answers(run_directory, dataset)


def test_run_neither_replays_nor_scores_truncated_reasoning_without_marker(
    run_cli, server, run_directory, dataset
):
    requests = []

    def answer_request(body):
        requests.append(body)
        # The first reply is truncated, before any other shows that the prompt opens the reasoning.
        if len(requests) % 10 == 1:
            return server.build_completion(body, "DRAFT\nAnswer: A\nNow", finish="length")
        return server.build_completion(body, "Hmm.</think>Answer: B")

    server.create_response = answer_request
    assert run_cli("--concurrency", "1").exit_code == 0
    assert "DRAFT" not in str(requests)
    assert collect_answers(run_directory, dataset) == {"B", None}


def collect_answers(run_directory, dataset):
    trials = score(Run(dataset, "smoke", read_replies(run_directory, dataset))).trials
    return {step.answer for trial in trials for steps in trial.arms.values() for step in steps}
