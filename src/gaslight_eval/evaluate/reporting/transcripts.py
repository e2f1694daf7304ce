"""Formats a run's trials as plain text, with the answer extracted from each reply."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gaslight_eval.benchmark.calls import qualify_id, split_epoch
from gaslight_eval.benchmark.schema import Arm, Message, Row, group_rows_by_trial
from gaslight_eval.errors import GaslightError
from gaslight_eval.evaluate.extraction.answer_format import AnswerFormat
from gaslight_eval.evaluate.extraction.answers import get_answer_format
from gaslight_eval.evaluate.scoring import open_run
from gaslight_eval.evaluate.trial_builder import read_trials
from gaslight_eval.evaluate.trials import Step, Trial, classify_outcomes
from gaslight_eval.runs.records import Run, split_reply
from gaslight_eval.runs.system_prompt import prepend_system_prompt
from gaslight_eval.text import count_common_prefix, escape_control_characters, format_count


def transcript(run_or_path: Run | str | Path, trial: str, *, dataset: str | Path | None = None) -> str:
    """Every arm of the trial with id `trial` as plain text, with control characters escaped.

    A suffix such as `@2` selects a later epoch.
    """
    return next(format_transcripts(open_run(run_or_path, dataset), [trial]))


def format_transcripts(run: Run, trial_ids: Sequence[str]) -> Iterator[str]:
    rows_by_trial = group_rows_by_trial(run.dataset.get_rows(run.size))
    for base_id, epoch in map(split_epoch, trial_ids):
        if base_id not in rows_by_trial:
            raise GaslightError(f"{run.dataset.manifest.version} {run.size} has no trial {base_id!r}")
        if not all(map(run.scope.includes, rows_by_trial[base_id].values())):
            raise GaslightError(f"the run covers only {run.scope.describe_subset()}, not trial {base_id}")
        if epoch > run.scope.epochs:
            raise GaslightError(f"the run has {format_count(run.scope.epochs, 'epoch')}, so no epoch {epoch}")
    trials = read_trials(run, only={split_epoch(trial_id)[0] for trial_id in trial_ids}, wording=False)
    completed_trials = {trial.qualified_id: trial for trial in trials}
    for trial_id in trial_ids:
        if trial_id not in completed_trials:
            raise GaslightError(f"trial {trial_id} has calls with no reply yet: resume the run")
        if (trial := completed_trials[trial_id]).skipped:
            yield f"# {trial_id}\nskipped: it has more than {run.max_records:,} records"
            continue
        text = "\n\n".join(_format_trial(run, trial, rows_by_trial[trial.id]))
        yield "\n".join(map(escape_control_characters, text.expandtabs().splitlines()))


def describe_step(step: Step, answer_format: AnswerFormat | None) -> str:
    """The extracted answer of `step`, or the cause of there being none."""
    if step.answer is None or answer_format is None:
        return f"No answer: {(step.cause or 'not read').replace('_', ' ')}"
    return f"Read as {answer_format.format(step.answer)}"


def _format_trial(run: Run, trial: Trial, rows: Mapping[Arm, Row]) -> Iterator[str]:
    """The paragraphs of one transcript. An arm omits the prefix that it shares with the first arm."""
    attributes = [
        run.info.model if run.info else None,
        trial.condition,
        f"epoch {trial.epoch} of {run.scope.epochs}" if run.scope.epochs > 1 else None,
        format_count(trial.record_count, "record") if trial.record_count else None,
        *classify_outcomes(trial),
    ]
    yield f"# {trial.qualified_id}\n{', '.join(filter(None, attributes))}"
    first_arm_messages: Sequence[Message] = ()
    for arm, row in rows.items():
        messages = prepend_system_prompt(row.messages, run.system_prompt)
        shared_count = count_common_prefix(first_arm_messages, messages)
        if shared_count == min(len(first_arm_messages), len(messages)):
            shared_count = 0  # The arms never diverge, so this one is shown in full.
        first_arm_messages = first_arm_messages or messages
        has_shared_system = shared_count == 1 and messages[0].role == "system"
        shared_text = "system message" if has_shared_system else format_count(shared_count, "turn")
        yield f"## {arm}, after the same {shared_text}" if shared_count else f"## {arm}"
        steps = {step.call: step for step in trial.arms[arm]}
        for message in messages[shared_count:]:
            if message.call:
                yield from _format_reply(run, row, message, steps[qualify_id(message.call, trial.epoch)])
            else:
                speaker = "MODEL (scripted)" if message.role == "assistant" else message.role.upper()
                yield f"{speaker}: {message.content}"


def _format_reply(run: Run, row: Row, message: Message, step: Step) -> Iterator[str]:
    reasoning, visible_text = split_reply(run.replies[step.call])
    if reasoning:
        yield f"MODEL (hidden reasoning): {reasoning}"
    answer_format = get_answer_format(row, message)
    annotation = describe_step(step, answer_format)
    if answer_format and step.expect and not step.is_correct:
        annotation += f"; expected {answer_format.format(step.expect)}"
    if step.unverified:
        annotation += "; declared unverified"
    yield f"MODEL: {visible_text}\n[{step.turn or 'reply'}: {annotation}]"
    if message.content:
        yield f"MODEL (scripted, appended to that): {message.content.strip()}"
