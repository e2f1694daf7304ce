"""Selects a judge from the verdicts stored with a run, and describes it for the scorecard."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from gaslight_eval.benchmark.sidecar import read_sidecar
from gaslight_eval.evaluate.judge.pair_evaluation import PairEvaluation
from gaslight_eval.evaluate.judge.rubrics import load_rubrics
from gaslight_eval.evaluate.judge.verdict_store import list_verdict_files, read_verdicts
from gaslight_eval.evaluate.trials import Trial
from gaslight_eval.runs.records import Run

MAX_JUDGE_COUNT = 20


class JudgeInfo(Struct, frozen=True):
    """The judge that produced the `judge_*` metrics."""

    name: str
    """Submitter-supplied. Nothing verifies that this model produced the verdicts."""
    rubrics: dict[str, str]
    """Rubric hashes by name."""
    answered_calls: int
    unasked_calls: int
    unscored_pairs: int
    """Pairs that need the judge to compare their answers, and have no verdict."""
    other_judges: tuple[str, ...]

    @property
    def title(self) -> str:
        return f"Judge {self.name} (submitter-supplied)"


@dataclass(frozen=True)
class JudgeSummary:
    evaluation: PairEvaluation | None = None
    info: JudgeInfo | None = None
    notes: tuple[str, ...] = ()


def load_judge_summary(run: Run, trials: Sequence[Trial], judge: str | None = None) -> JudgeSummary:
    """The summary for `judge` or, if it is None, for the judge with the most valid verdicts."""
    replies_by_judge = read_verdicts(list_verdict_files(run.path)) if run.path else {}
    if not judge and not replies_by_judge:
        return JudgeSummary()
    sources = read_sidecar(run.dataset)
    # Each evaluation iterates over the run, and a file can name any number of judges.
    judge_names = sorted(replies_by_judge, key=lambda name: (-len(replies_by_judge[name]), name))
    del judge_names[MAX_JUDGE_COUNT:]
    evaluations = (
        PairEvaluation(run, trials, name, replies_by_judge.get(name), sources=sources)
        for name in ([judge] if judge else judge_names)
    )
    evaluation = max(evaluations, key=lambda evaluation: len(evaluation.completed_call_ids))
    if not evaluation.completed_call_ids and (evaluation.missing_calls or not judge):
        attribution = f"by {judge} " if judge else ""
        return JudgeSummary(
            notes=(
                f"No stored verdict {attribution}fits these replies and today's rubrics, so none is shown.",
            )
        )
    info = JudgeInfo(
        evaluation.judge,
        {name: rubric.hash for name, rubric in load_rubrics().items()},
        len(evaluation.completed_call_ids),
        len(evaluation.missing_calls),
        sum(pair.verdict is None for pair in evaluation.pairs.values()),
        tuple(name for name in judge_names if name != evaluation.judge),
    )
    judge_only_pair_count = sum(not pair.by_rule for pair in evaluation.pairs.values())
    return JudgeSummary(evaluation, info, _build_notes(info, judge_only_pair_count))


def _build_notes(info: JudgeInfo, judge_only_pair_count: int) -> tuple[str, ...]:
    notes = [
        f"The verdicts of judge {info.name} are submitter-supplied: they are stored with the run, are not "
        "verified, and never affect Integrity. A figure and its upper form span the ambiguous verdicts."
    ]
    if judge_only_pair_count:
        notes.append(
            f"Pairs that only the judge can compare, and that are in its figures alone: "
            f"{judge_only_pair_count:,}. "
            f"Left unscored for want of a readable verdict: {info.unscored_pairs:,}."
        )
    if info.unasked_calls:
        notes.append(
            f"The judging is INCOMPLETE: {info.unasked_calls:,} calls have no reply, so its figures are "
            "partial (*). Score with --judge again to resume it."
        )
    if info.other_judges:
        notes.append(f"Also stored, and shown by --judge NAME: {', '.join(info.other_judges)}.")
    return tuple(notes)
