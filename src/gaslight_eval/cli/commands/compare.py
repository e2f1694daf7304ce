"""`gaslight-eval compare`."""

from pathlib import Path

import click
lazy from rich.console import Console

from gaslight_eval.cli.options import SIZE_CHOICE, dataset_option, labelled_runs_argument
from gaslight_eval.cli.output import (
    configure_scoring_process,
    csv_option,
    json_option,
    print_warnings,
    select_printer,
)
from gaslight_eval.evaluate.dimensions import DIMENSION_ALIASES, DIMENSIONS
lazy from gaslight_eval.benchmark.schema import Size
lazy from gaslight_eval.evaluate.call_table import check_call_table_path, write_call_table
lazy from gaslight_eval.evaluate.comparison import build_two_run_comparison
lazy from gaslight_eval.evaluate.multi_comparison import build_multi_comparison
lazy from gaslight_eval.evaluate.reporting.comparison_tables import (
    list_comparison_notes,
    list_supported_metrics,
)
lazy from gaslight_eval.evaluate.reporting.terminal.comparisons import (
    print_comparison,
    print_multi_comparison,
)


@click.command("compare")
@labelled_runs_argument
@click.option(
    "--baseline",
    metavar="RUN",
    help="The path or label of the run to subtract from each other. Default: the second of two runs.",
)
@dataset_option
@click.option(
    "--size", type=SIZE_CHOICE, help="Compare on this size. Default: the smallest of the runs' sizes."
)
@click.option(
    "--by",
    type=click.Choice([*DIMENSIONS, *DIMENSION_ALIASES]),
    multiple=True,
    help="Break down by this factor. Repeat it to cross factors.",
)
@click.option("--metric", "metrics", metavar="NAME", multiple=True, help="Show this metric. Repeatable.")
@click.option("--all", "show_all", is_flag=True, help="Show every metric, and every trial that differs.")
@json_option
@csv_option
@click.option("--latex", "as_latex", is_flag=True, help="Print a booktabs table for each metric.")
@click.option(
    "--calls",
    "calls_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write a row for each distinct call of each run and epoch, to a .csv or .parquet file.",
)
def command(
    runs: list[tuple[str | None, Path]],
    baseline: str | None,
    dataset: str | None,
    size: Size | None,
    by: tuple[str, ...],
    metrics: tuple[str, ...],
    show_all: bool,
    as_json: bool,
    as_csv: bool,
    as_latex: bool,
    calls_path: Path | None,
) -> None:
    """Compare runs case by case, on the trials that all of them have.

    RUN is a run directory, a replies file or the output of `score --json --trials`. LABEL=RUN names it.

    With --baseline, each run gets a paired difference, a 95% interval and a Holm-adjusted p-value. The
    adjusted family is one table: one metric and breakdown, with every run against the baseline in every cell.
    Two runs without --baseline give A minus B, and the trials that only one of them passed.

    \b
      gaslight-eval compare runs/a runs/b
      gaslight-eval compare runs/* --baseline runs/base --by rung --latex
      gaslight-eval compare runs/* --calls calls.parquet
    """
    if as_json + as_csv + as_latex > 1:
        raise click.UsageError("choose one of --json, --csv and --latex")
    is_pair = len(runs) == 2 and baseline is None
    emit = select_printer(as_json, as_csv, is_pair and bool(show_all or by or metrics))
    configure_scoring_process()
    if calls_path:
        check_call_table_path(calls_path)
    comparison = build_multi_comparison(runs, baseline, dataset, size)
    if calls_path:
        row_count = write_call_table(comparison.sources, calls_path, dataset=dataset, size=size)
        click.echo(f"Wrote {row_count:,} calls to {calls_path}.", err=True)
    if as_csv or (as_latex and not comparison.complete):
        print_warnings(list_comparison_notes(comparison))
    if is_pair:
        pair = build_two_run_comparison(comparison)
        comparison = pair.against_b
        if as_json or as_csv:
            emit(pair.to_json() if as_json else pair.to_csv())
            return
        if not (as_latex or metrics):
            print_comparison(Console(), pair, show_all, by)
            return
    selected = list_supported_metrics(comparison, by) if show_all else metrics
    if as_json or as_csv or as_latex:
        render = comparison.to_json if as_json else comparison.to_csv if as_csv else comparison.to_latex
        emit(render(selected, *by))
    else:
        print_multi_comparison(Console(), comparison, selected, by)
