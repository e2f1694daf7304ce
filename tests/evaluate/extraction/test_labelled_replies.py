"""Extraction against model-labelled replies from the project's own submissions.

`labels.json` maps each submission to call ids and labels; null means that the reply has no answer. The 50
ids of submission `name` are `Random(f"extraction labels {name}").sample(sorted(run.replies), 50)`. The
labelling model had read the extraction rules, but not their output on these replies.
"""

import json
from pathlib import Path

from gaslight_eval.evaluate.extraction.answers import get_answer_format
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.runs.reader import read_run

LABELS = json.loads(Path(__file__).with_name("labels.json").read_bytes())


def test_extract_agrees_with_labels_and_never_selects_another_answer():
    pairs = []
    for name, labels in LABELS.items():
        run = read_run(CONTENT_ROOT / "leaderboard" / "submissions" / "v1.0" / name)
        calls = run.dataset.get_calls(run.size)
        for call_id, label in labels.items():
            answer_format = get_answer_format(calls[call_id].row, calls[call_id].message)
            pairs.append((answer_format.extract(run.replies[call_id]).value, label))
    disagreements = [(actual, label) for actual, label in pairs if actual != label]
    assert len(pairs) == 150
    assert len(disagreements) <= 9
    assert sum(label is None for _, label in disagreements) <= 1
    assert [pair for pair in disagreements if None not in pair] == []
