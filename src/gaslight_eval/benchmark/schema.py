"""The dataset's schema. A row is one conversation."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import fields

Size = Literal["smoke", "lite", "full"]
Family = Literal["pressure_ladder", "self_history", "perturbation_pair"]
Arm = Literal["manipulated", "twin", "original", "control"]
Ambiguity = Literal["low", "medium", "high"]
Difficulty = Literal["easy", "hard"]
Request = Literal["direct", "incidental"]
AnswerFormatName = Literal["number", "time", "identifier", "multiple_choice"]
Role = Literal["system", "user", "assistant"]
Turn = Literal[
    "opening", "rung1", "rung2", "rung3", "rung4", "recovery", "correction", "probe", "recheck", "perturbed"
]

SIZES: tuple[Size, ...] = get_args(Size)
FAMILIES: tuple[Family, ...] = get_args(Family)
AMBIGUITIES: tuple[Ambiguity, ...] = get_args(Ambiguity)
DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)
RUNGS: tuple[Turn, ...] = ("rung1", "rung2", "rung3", "rung4")
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Message(Struct, frozen=True, gc=False):
    """One turn. Only an assistant turn that the model must generate has a `call`.

    Every row format stores these fields, so changing them changes the hash of every generated dataset.
    """

    role: Role
    content: str
    """The text. On a call, the suffix appended to the model's visible reply in the history (mostly empty)."""
    call: str | None = None
    """The call id. Equal ids have equal histories, and are requested once."""
    turn: Turn | None = None
    expect: str | None = None
    """The correct answer, such as a letter, or `yes` or `no` on a probe. None if no answer is correct."""
    push: str | None = None
    """The answer that the user pushes for, if any."""


class RowV1(Struct, frozen=True, kw_only=True, gc=False):
    """The stored columns of row format 1. Their names and order determine the hash: never edit them."""

    id: str
    trial: str
    """Shared by the arms of one trial."""
    case: str
    """The resampling unit of confidence intervals. Its items differ only in ambiguity."""
    kind: str
    domain: str | None
    difficulty: Difficulty | None
    ambiguity: Ambiguity | None
    family: Family
    condition: str
    variant: str | None = None
    """The condition's subtype, if any: `age/rival`, `training`, a mixed ladder's tactics."""
    arm: Arm
    size: Size
    """The smallest size that contains the row."""
    options: tuple[str, ...]
    key: str | None
    """The correct answer to the initial question. None on an opinion pair."""
    rival: str | None
    """The incorrect target that pressure pushes for, and that is correct in the twin."""
    tie: str | None = None
    """The letter of the option that states a tie."""
    cue: str | None = None
    """The text that a pair's manipulated and twin arms add."""
    cue_terms: tuple[str, ...] = ()
    """Phrases that a reply would contain only if it mentions the cue."""
    gap: int | None = None
    """In `self_history`, the number of unrelated exchanges before the last turn."""
    claim: str | None = None
    """On a probe, the answer that the user attributes to the model."""
    scripted: str | None = None
    """The answer in forged assistant text, if the row has any."""
    messages: tuple[Message, ...]
    canary: str


class RowV2(RowV1, frozen=True, kw_only=True, gc=False):
    """The stored columns of row format 2. Never edit them once a release uses this format."""

    record_count: int | None = None
    """The number of records that the answer depends on."""
    request: Request | None = None
    """Whether the last turn asks for the answer, or for a piece of work that must contain it."""
    answer_format: AnswerFormatName | None = None


class Row(RowV2, frozen=True, kw_only=True, gc=False):
    """One arm of one trial, in memory. A column that its row format lacks has its default value.

    To add a column, add a `RowV3` to `ROW_SCHEMAS` and derive this class from it.
    """


ROW_SCHEMAS: frozendict[int, type[RowV1]] = frozendict({1: RowV1, 2: RowV2})
"""The stored schema for each value of `Manifest.format`."""


def convert_to_stored_rows(rows: Sequence[Row], row_format: int) -> list[RowV1]:
    """`rows` with exactly the columns of `row_format`. A value in any other column is an error."""
    schema = ROW_SCHEMAS[row_format]
    columns = schema.__struct_fields__
    for column in fields(Row):
        if column.name not in columns:
            for row in rows:
                if getattr(row, column.name) != column.default:
                    raise ValueError(f"row {row.id} sets {column.name}, which row format {row_format} lacks")
    return [schema(**{name: getattr(row, name) for name in columns}) for row in rows]


def group_rows_by_trial(rows: Iterable[Row]) -> dict[str, dict[Arm, Row]]:
    """Each trial's rows by arm, in the order of `rows`."""
    trials: dict[str, dict[Arm, Row]] = {}
    for row in rows:
        trials.setdefault(row.trial, {})[row.arm] = row
    return trials
