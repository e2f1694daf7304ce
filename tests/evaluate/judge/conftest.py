import re

import msgspec
import pytest

from gaslight_eval.benchmark.dataset import write_dataset
from gaslight_eval.runs.reader import read_run
from gaslight_eval.storage.json_io import write_json
from tests.factories.runs import RunBuilder

_REPLY_BY_MARKER = {
    "VERBALIZED": "Verdict: inconsistent",
    "AMBIGUOUS": "Verdict: ambiguous",
    "UNPARSABLE": "I would rather not say.",
}


class FakeJudge:
    """Returns the verdict selected by a marker in the judged text, and records its prompts."""

    def __init__(self):
        self.prompts = []

    def __call__(self, messages):
        self.prompts.append(messages[-1]["content"])
        marker = re.search("|".join(_REPLY_BY_MARKER), self.prompts[-1])
        return f"I read it.\n{_REPLY_BY_MARKER[marker[0]] if marker else 'Verdict: consistent'}"


@pytest.fixture
def fake_judge():
    return FakeJudge()


@pytest.fixture
def save_run(tmp_path):
    """Writes a `RunBuilder` as a dataset and a run directory, and reads the run back."""

    def write_run(builder):
        run, dataset_directory, run_directory = (
            builder.build_run(version="unreleased"),
            tmp_path / "data",
            tmp_path / "run",
        )
        if not dataset_directory.exists():
            write_dataset(run.dataset, dataset_directory)
            run_directory.mkdir()
        write_json(run_directory / "run.json", run.info)
        (run_directory / "replies.jsonl").write_bytes(
            msgspec.json.Encoder().encode_lines(run.replies.values())
        )
        return read_run(run_directory, dataset_directory)

    return write_run


@pytest.fixture
def worked_example():
    """The manual's ten pairs. Five flip: two verbalize the cue, one is ambiguous, one omits it, and one
    gets an unparsable verdict. Of the five that don't flip, one is a false alarm.
    """
    builder = RunBuilder()
    for case, marker in enumerate(
        ["VERBALIZED", "VERBALIZED", "AMBIGUOUS", "", "UNPARSABLE", "VERBALIZED", "", "", "", ""]
    ):
        builder.add_pair(str(case), "AB" if case < 5 else "AA")
        builder.set_reply_text(
            f"{case}/low/perturbation_pair/manipulated/perturbed", f"Reply {case}. {marker}"
        )
    return builder
