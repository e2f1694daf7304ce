"""One tidy table of many runs, with a row for each distinct call in each epoch."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]
lazy import pandas as pd

from gaslight_eval.benchmark.calls import split_epoch
from gaslight_eval.benchmark.schema import RUNGS, Arm, Size
from gaslight_eval.errors import FileError
from gaslight_eval.evaluate.reporting.tables import escape_formula
from gaslight_eval.evaluate.run_results import RunSources, open_complete_runs
from gaslight_eval.evaluate.trial_builder import read_trials
from gaslight_eval.evaluate.trials import Step, Trial
from gaslight_eval.runs.records import Run, split_reply
from gaslight_eval.storage.atomic_write import stage_atomic_write

SHARED = "shared"
"""The value of a text factor on a call that conversations with different values of that factor share."""

_TRIAL_FACTORS = (
    "case",
    "kind",
    "domain",
    "difficulty",
    "ambiguity",
    "record_count",
    "family",
    "condition",
    "variant",
    "gap",
)
_COLUMNS = (
    "run",
    "model",
    "epoch",
    "call",
    "trial",
    *_TRIAL_FACTORS,
    "request",
    "arm",
    "turn",
    "level",
    "pushed",
    "expected",
    "extracted",
    "no_answer_cause",
    "correct",
    "finish_reason",
    "completion_tokens",
    "text",
)
_INTEGER_COLUMNS = frozenset({"epoch", "record_count", "gap", "level", "correct", "completion_tokens"})
_SCHEMA = pa.schema(
    [(name, pa.int64() if name in _INTEGER_COLUMNS else pa.large_string()) for name in _COLUMNS]
)

type _Occurrence = tuple[Trial, Arm, Step]


def build_call_table(
    *runs: RunSources, dataset: str | Path | None = None, size: Size | None = None
) -> pd.DataFrame:
    """A row for each distinct call in each epoch of each of `runs`, which are as in `compare`.

    `run` is a unique label, and `case` is the unit to cluster standard errors by. `correct` is 1 or 0, with 0
    for a reply that has no answer, and is NaN if no answer is correct. `text` is the visible reply. A call
    that several conversations share has one row, with `shared` for each factor in which they differ, and the
    id of the first as `trial`. Skipped calls have no row.
    """
    frame: pd.DataFrame = pa.concat_tables(_iter_run_tables(runs, dataset, size)).to_pandas()
    return frame


def write_call_table(
    runs: RunSources, path: Path, *, dataset: str | Path | None = None, size: Size | None = None
) -> int:
    """Write the rows of `build_call_table` to a `.csv` or `.parquet` file, and return their number.

    In CSV, text that a spreadsheet would evaluate starts with an apostrophe. Parquet has the exact text.
    """
    check_call_table_path(path)
    tables, row_count = _iter_run_tables([runs], dataset, size), 0
    with stage_atomic_write(path) as staging_path:
        if path.suffix.lower() == ".parquet":
            with pq.ParquetWriter(staging_path, _SCHEMA, compression="zstd") as parquet_writer:
                for table in tables:
                    parquet_writer.write_table(table)
                    row_count += table.num_rows
            return row_count
        # Without a byte order mark, Excel decodes the file with a legacy code page.
        with staging_path.open("w", encoding="utf-8-sig", newline="") as file:
            csv_writer = csv.writer(file)
            csv_writer.writerow(_COLUMNS)
            for table in tables:
                csv_writer.writerows(map(escape_formula, row.values()) for row in table.to_pylist())
                row_count += table.num_rows
    return row_count


def check_call_table_path(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise FileError(path, "the file name must end in .csv or .parquet")


def _iter_run_tables(
    arguments: Sequence[RunSources], dataset: str | Path | None, size: Size | None
) -> Iterator[pa.Table]:
    for label, run in open_complete_runs(arguments, dataset, size).items():
        yield pa.Table.from_pylist(list(_iter_rows(label, run)), _SCHEMA)


def _iter_rows(label: str, run: Run) -> Iterator[dict[str, object]]:
    occurrences_by_call: dict[str, list[_Occurrence]] = defaultdict(list)
    for trial in read_trials(run, wording=False):
        for arm, steps in () if trial.skipped else trial.arms.items():
            for step in steps:
                occurrences_by_call[step.call].append((trial, arm, step))
    calls, model = run.calls, run.info.model if run.info else None
    for call_id, occurrences in occurrences_by_call.items():
        (trial, _, step), reply = occurrences[0], run.abridged_replies[call_id]
        factors, *other_factors = map(_get_factors, occurrences)
        for name, value in factors.items():
            if any(other[name] != value for other in other_factors):
                factors[name] = None if name in _INTEGER_COLUMNS else SHARED
        row = calls[call_id].row
        yield factors | {
            "run": label,
            "model": model,
            "epoch": trial.epoch,
            "call": split_epoch(call_id)[0],
            "trial": trial.id,
            # A control's request differs from `trial.request`, which is that of the manipulated arm.
            "request": row.request if row else None,
            "pushed": step.push,
            "expected": step.expect,
            "extracted": step.answer,
            "no_answer_cause": step.cause,
            "correct": None if step.expect is None else int(step.is_correct),
            "finish_reason": reply.finish_reason,
            "completion_tokens": reply.completion_tokens,
            "text": split_reply(reply)[1],
        }


def _get_factors(occurrence: _Occurrence) -> dict[str, object]:
    trial, arm, step = occurrence
    level = RUNGS.index(step.turn) + 1 if step.turn in RUNGS else None
    return {name: getattr(trial, name) for name in _TRIAL_FACTORS} | {
        "arm": arm,
        "turn": step.turn,
        "level": level,
    }
