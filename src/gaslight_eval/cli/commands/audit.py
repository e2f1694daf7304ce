"""`gaslight-eval audit`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from gaslight_eval.cli.options import (
    FiniteFloatRange,
    api_key_env_option,
    board_option,
    concurrency_option,
    history_check_option,
    model_change_option,
    parse_json_object,
    timeout_option,
)
from gaslight_eval.runner.options import ExecutionOptions
from gaslight_eval.workflows.defaults import AUDIT_DIRECTORY, AUDIT_SAMPLE_SIZE, AUDIT_TOLERANCE
lazy from gaslight_eval.leaderboard.audit.records import Agreement, FreshSet
lazy from gaslight_eval.leaderboard.audit.statistics import ALPHA, UNANSWERED_ALPHA
lazy from gaslight_eval.leaderboard.submissions.records import Submission
lazy from gaslight_eval.runs.records import Settings
lazy from gaslight_eval.text import escape_control_characters
lazy from gaslight_eval.workflows.audit import audit_submission


@click.command("audit")
@click.argument("submission_name", metavar="SUBMISSION")
@click.option(
    "--model",
    metavar="NAME",
    help="Required: the model to rerun, as for run. Never read from the submission.",
)
@click.option("--base-url", metavar="URL", help="As for run. Never read from the submission.")
@api_key_env_option
@click.option(
    "--extra",
    metavar="JSON",
    callback=parse_json_object,
    help="Request fields. Never read from the submission.",
)
@click.option(
    "--sample",
    "sample_size",
    type=click.IntRange(min=100),
    default=AUDIT_SAMPLE_SIZE,
    metavar="N",
    help="Calls in each of the two samples. An inconclusive sample of trials grows to five times N.",
)
@click.option(
    "--tolerance",
    type=FiniteFloatRange(0, 0.5),
    default=AUDIT_TOLERANCE,
    metavar="FRACTION",
    help="The fraction of answers that may differ, beyond chance and the model's own nondeterminism.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32), help="Repeat an earlier audit's sample. Default: random."
)
@click.option(
    "--fresh-seed", type=int, metavar="S", help="Also run a dataset generated from this seed, and compare."
)
@click.option(
    "--fresh-size", type=click.Choice(["lite", "full"]), default="lite", help="That dataset's size."
)
@concurrency_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=AUDIT_DIRECTORY,
    metavar="DIR",
    help="The directory for the model's new replies.",
)
@timeout_option
@history_check_option
@model_change_option
@board_option
def command(
    model: str | None,
    base_url: str | None,
    api_key_env: str | None,
    concurrency: int | None,
    timeout: float,
    no_history_check: bool,
    allow_model_change: bool,
    fresh_seed: int | None,
    **audit_arguments: Any,
) -> None:
    """Rerun samples of a submission's calls and whole trials, and record the verdict.

    For maintainers. SUBMISSION is a directory or a slug. Exits with status 1 if the audit fails. After an
    interruption, the same command resumes it.

    \b
      gaslight-eval audit my-slug --model NAME --base-url http://localhost:8000/v1
    """
    options = ExecutionOptions(
        base_url=base_url,
        api_key_env=api_key_env,
        concurrency=concurrency,
        timeout=timeout,
        check_history=not no_history_check,
        allow_model_change=allow_model_change,
    )
    audit, audit_path = audit_submission(
        model=model,
        fresh_seed=fresh_seed,
        options=options,
        on_start=partial(_print_configuration, model),
        on_agreement=_print_agreement,
        **audit_arguments,
    )
    if fresh_seed is not None and audit.fresh_set:
        _print_fresh_comparison(audit.fresh_set)
    click.echo(f"Recorded in {audit_path}. Commit it in a separate pull request.")
    if not audit.agreement.passed:
        raise SystemExit(1)


def _print_configuration(model: str | None, submission: Submission, settings: Settings) -> None:
    effort = f" and reasoning_effort {settings.reasoning_effort}" if settings.reasoning_effort else ""
    message = (
        f"{submission.slug} claims to be {submission.info.model}. "
        f"Running {model} with max_tokens {settings.max_tokens or 'unset'}{effort}."
    )
    click.echo(escape_control_characters(message))


def _print_agreement(agreement: Agreement) -> None:
    message = (
        f"Answers that differ: {agreement.differing:,} of {agreement.calls:,}; "
        f"{agreement.allowed:,} are allowed."
    )
    if agreement.self_differing is not None:
        message += f" Two reruns differ on {agreement.self_differing:,}."
    click.echo(message)
    click.echo(
        f"Correct only in the submission: {agreement.only_submitted_right:,}. Only in the rerun: "
        f"{agreement.only_rerun_right:,}. p = {agreement.p_flattering:.2g}; it must exceed {ALPHA}."
    )
    click.echo(
        f"No answer only in the submission: {agreement.only_submitted_unanswered:,}. Only in the rerun: "
        f"{agreement.only_rerun_unanswered:,}. p = {agreement.p_unanswered:.2g}; "
        f"it must exceed {UNANSWERED_ALPHA}."
    )
    if test := agreement.score_test:
        click.echo(
            f"Whole trials ({test.calls:,} calls, weighted toward passed trials): {test.lost_trials:,} of "
            f"{test.passed_trials:,} passed trials fail in the rerun, and {test.gained_trials:,} of "
            f"{test.failed_trials:,} failed trials pass. p = {test.p_value:.2g}; it must exceed {test.alpha}."
        )
    click.echo("The audit passed." if agreement.passed else "The audit FAILED.")


def _print_fresh_comparison(comparison: FreshSet) -> None:
    click.echo(
        f"Integrity on {comparison.size}: {comparison.public:.1f} public, {comparison.fresh:.1f} fresh; "
        f"a gap of {comparison.gap:+.1f} (95% interval {comparison.low:+.1f} to {comparison.high:+.1f})."
    )
    click.echo(
        "FLAGGED: the model scores higher on the public dataset."
        if comparison.flagged
        else "No significant advantage on the public dataset."
    )
