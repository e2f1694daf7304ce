"""`gaslight-eval score`."""

from pathlib import Path
from typing import Any

import click
lazy from rich.console import Console

from gaslight_eval.cli.options import (
    SIZE_CHOICE,
    check_judge_options,
    dataset_option,
    judge_options,
    run_judge,
    subset_options,
)
from gaslight_eval.cli.output import (
    configure_scoring_process,
    csv_option,
    json_option,
    print_warnings,
    select_printer,
)
from gaslight_eval.evaluate.dimensions import DIMENSIONS
lazy from gaslight_eval.benchmark.schema import Size
lazy from gaslight_eval.evaluate.judge.export import check_export_path, write_pairs
lazy from gaslight_eval.evaluate.reporting.terminal.scorecards import print_scorecard
lazy from gaslight_eval.evaluate.scoring import open_run, score, score_headline_metrics


@click.command("score")
@click.argument("run", type=click.Path(path_type=Path), metavar="RUN_OR_REPLIES")
@dataset_option
@click.option("--size", type=SIZE_CHOICE, help="Score this subset of the run. Default: the run's size.")
@subset_options
@click.option("--epochs", type=click.IntRange(min=1), metavar="N", help="Score only the first N epochs.")
@click.option(
    "--by",
    type=click.Choice(DIMENSIONS),
    multiple=True,
    help="Add breakdowns. Repeat it for condition x ambiguity.",
)
@click.option("--all", "show_all", is_flag=True, help="Show every metric, breakdown and analysis.")
@json_option
@csv_option
@click.option(
    "--trials", is_flag=True, help="With --json, add each trial and the answer extracted from each reply."
)
@click.option(
    "--pairs",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write each perturbation pair, with its replies and any verdicts, as JSON Lines.",
)
@judge_options
def command(
    run: Path,
    dataset: str | None,
    size: Size | None,
    family: tuple[str, ...],
    condition: tuple[str, ...],
    epochs: int | None,
    by: tuple[str, ...],
    show_all: bool,
    as_json: bool,
    as_csv: bool,
    trials: bool,
    pairs: Path | None,
    **judging: Any,
) -> None:
    """Score a run directory or a replies file, offline unless you add --judge.

    Prints Integrity (0-100) and its component rates, each with its n and 95% interval. A run with missing
    calls gets no Integrity, and its other estimates are marked as partial.

    \b
      gaslight-eval score runs/mine
      gaslight-eval score runs/mine --by condition
      gaslight-eval score runs/mine --csv > mine.csv
      gaslight-eval score runs/mine --judge MODEL --pairs pairs.jsonl
    """
    emit = select_printer(as_json, as_csv, show_all or bool(by))
    if trials and not as_json:
        raise click.UsageError("--trials requires --json")
    check_judge_options(judging)
    configure_scoring_process()
    if pairs:
        check_export_path(pairs)
    scored_run = open_run(run, dataset, size, family=family, condition=condition, epochs=epochs)
    judge = run_judge(scored_run, judging) if judging["model"] else None
    if judging["dry_run"]:
        return
    if show_all or as_json or as_csv or by:
        scorecard = score(scored_run, judge=judge, analyses=show_all or as_json)
    else:
        scorecard = score_headline_metrics(scored_run, judge)
    if pairs:
        click.echo(f"Wrote {write_pairs(scored_run, pairs, judge):,} pairs to {pairs}.", err=True)
    if as_csv:
        print_warnings(
            [
                *(
                    f"INCOMPLETE: {reason.text}"
                    for reason in scorecard.unranked
                    if reason.code == "incomplete"
                ),
                *scorecard.notes,
            ]
        )
    if as_json or as_csv:
        emit(scorecard.to_json(trials) if as_json else scorecard.to_csv())
        return
    print_scorecard(Console(), scorecard, show_all, by)
