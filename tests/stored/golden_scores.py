"""Golden scores of the stored submissions, tied to the scorer version.

After raising `SCORER_VERSION`, rewrite the file with `python -m tests.stored.golden_scores`.
"""

import json
from hashlib import sha256
from pathlib import Path

import gaslight_eval
from gaslight_eval.evaluate.signature import SCORER_VERSION

GOLDEN_PATH = Path(__file__).with_suffix(".json")
SUBMISSIONS_DIRECTORY = Path(__file__).parents[2] / "leaderboard" / "submissions"
PINNED_SUBMISSIONS = (
    "v1.0/smollm2-135m-instruct",
    "v1.0/smollm2-360m-instruct",
    "v1.0/smollm2-1.7b-instruct",
    "v2.0/smollm2-135m-instruct",
    "v2.0/smollm2-360m-instruct",
    "v2.0/smollm2-1.7b-instruct",
    "v2.0/granite-3.3-2b-instruct",
    "v2.0/smollm3-3b",
)


def hash_values(values):
    return sha256(json.dumps(values).encode()).hexdigest()[:16]


def summarize_scores(submission):
    """Each metric's overall estimate with a hash of its breakdowns, and a hash of every extracted answer."""
    scorecard = gaslight_eval.score(SUBMISSIONS_DIRECTORY / submission)
    cells_by_metric = {}
    for estimate in (*scorecard.estimates, *scorecard.contrasts):
        cell = (estimate.value, estimate.low, estimate.high, estimate.n)
        cells_by_metric.setdefault(estimate.metric, []).append(cell)
    summary = {
        metric: "{} ({} to {}), n={}".format(*cells[0]) + f", breakdowns {hash_values(cells)}"
        for metric, cells in cells_by_metric.items()
    }
    answers = {
        step.call: (step.answer, step.cause)
        for trial in scorecard.trials
        for steps in trial.arms.values()
        for step in steps
    }
    return summary | {"extracted_answers": hash_values(sorted(answers.items()))}


def write_golden_scores():
    """Refuse to change a pinned score under an unchanged scorer version. New metrics may be added."""
    golden = json.loads(GOLDEN_PATH.read_text())
    scores = {submission: summarize_scores(submission) for submission in PINNED_SUBMISSIONS}
    if golden["scorer_version"] == SCORER_VERSION:
        for submission, expected in golden["scores"].items():
            if not expected.items() <= scores[submission].items():
                raise SystemExit(f"The scores of {submission} changed: raise SCORER_VERSION first.")
    GOLDEN_PATH.write_text(json.dumps({"scorer_version": SCORER_VERSION, "scores": scores}, indent=1) + "\n")


if __name__ == "__main__":
    write_golden_scores()
