"""The paragraphs and tables that scorecards and comparisons share."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from gaslight_eval.evaluate.reporting.formatting import (
    ESTIMATE_COLUMNS,
    format_horizon_columns,
)
from gaslight_eval.evaluate.scorecard import Scorecard
from gaslight_eval.text import escape_control_characters
lazy from gaslight_eval.evaluate.multi_comparison import ComparedRun


def to_plain_text(value: object, style: str = "") -> Text:
    """`value` as literal text, so that user input is never parsed as rich markup."""
    return Text(escape_control_characters(value), style=style)


def print_paragraphs(console: Console, *paragraphs: str, style: str = "") -> None:
    for paragraph in paragraphs:
        console.print(to_plain_text(paragraph, style))


def print_table(
    console: Console, header: Sequence[str], rows: Iterable[Sequence[object]], wraps_values: bool = True
) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index, name in enumerate(header):
        table.add_column(
            to_plain_text(name),
            justify="right" if index else "left",
            overflow="fold",
            no_wrap=index > 0 and not wraps_values,
        )
    for row in rows:
        table.add_row(*(to_plain_text("n/a" if cell is None else cell) for cell in row))
    if table.row_count:
        console.print()
        console.print(table)


def print_horizons(console: Console, title: str, source: Scorecard | ComparedRun) -> None:
    horizons = {"Verification": source.verification_horizon, "Capability": source.capability_horizon}
    rows = (
        (f"  {label}", *format_horizon_columns(horizon)) for label, horizon in horizons.items() if horizon
    )
    print_table(console, (title, *ESTIMATE_COLUMNS), rows)
