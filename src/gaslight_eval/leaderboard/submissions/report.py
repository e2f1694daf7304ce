"""Formats a `ValidationResult` as terminal text, and as Markdown for a pull request's job summary."""

import re
from collections.abc import Iterable
from io import StringIO
from pathlib import Path

from rich.console import Console

from gaslight_eval.errors import FileError, format_flag
from gaslight_eval.evaluate.reporting.terminal.scorecards import print_scorecard
from gaslight_eval.evaluate.scoring import score
from gaslight_eval.leaderboard.submissions.records import Submission
from gaslight_eval.leaderboard.submissions.validation import ValidationResult
from gaslight_eval.text import escape_control_characters, format_count

_MAX_LINES = 200
_MAX_MESSAGE_LENGTH = 600


def format_errors(result: ValidationResult, relative_to: Path | None = None) -> list[str]:
    """One line for each error. With `relative_to`, paths are printed relative to that directory."""
    lines = []
    for path, errors in result.errors_by_path.items():
        printed_path = path.relative_to(relative_to) if relative_to else path
        for error in errors:
            message = error.cause.format_message(format_flag)[:_MAX_MESSAGE_LENGTH]
            lines.append(str(FileError(printed_path, message, error.line)))
        if omitted_count := result.error_counts[path] - len(errors):
            lines.append(f"{printed_path}: and {omitted_count:,} more errors")
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"{result.path}: and more, {result.error_count:,} errors in total"]
    return list(map(escape_control_characters, lines))


def format_summary(result: ValidationResult) -> list[str]:
    """One line for a valid run, followed by the notes."""
    lines = [f"Note: {note}" for note in result.notes]
    if (run := result.run) and not result.error_count:
        contents = f"{len(run.replies):,} replies, {run.dataset.manifest.version} {run.size}"
        lines.insert(0, f"{result.path}: valid ({contents})")
    return list(map(escape_control_characters, lines))


def describe_contents(submission: Submission) -> str:
    """The size of `submission`, and how much of the run's hidden reasoning it has."""
    size = f"{sum(path.stat().st_size for path in submission.directory.iterdir()) / 1e6:,.2f} MB"
    if not (omitted_count := submission.details.omitted_reasoning_count):
        return f"{size}, with every reply in full."
    return (
        f"{size}. Hidden reasoning is kept only where a metric reads it, on each pair's perturbed reply, and "
        f"is omitted from {omitted_count:,} replies. No score changes. --keep-reasoning keeps all of it."
    )


def format_markdown(result: ValidationResult) -> str:
    """A section with the errors or the scorecard. All submitter-controlled text is inside a code block."""
    if result.error_count:
        title, lines = (
            format_count(result.error_count, "error"),
            format_errors(result) + format_summary(result),
        )
    elif result.run:
        buffer = StringIO()
        print_scorecard(Console(file=buffer, width=100, color_system=None), score(result.run, analyses=False))
        title, lines = "Valid", [*format_summary(result), "", *buffer.getvalue().splitlines()]
    elif result.notes:
        title, lines = "For the maintainer", format_summary(result)
    else:
        return ""
    return f"### {title}\n\n{_format_code_block(lines)}\n\n"


def _format_code_block(lines: Iterable[str]) -> str:
    text = "\n".join(line.rstrip() for line in lines)
    fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
