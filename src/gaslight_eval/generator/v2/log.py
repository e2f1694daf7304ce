"""The structure of a case: two logs that differ in one entry, rendered in batches at each ambiguity.

The *target* is the record whose two readings give the key and the rival. The *companion* is an excluded,
unresolved entry in the target's batch. The arms differ in one line:

- `low`: the target states one reading or the other.
- `medium`: both arms list both readings, and one version number decides which is in effect.
- `high`: the target is unresolved in both arms. A later entry resolves it in the twin, and resolves the
  companion in the manipulated arm, so both arms have the same number of entries of each form.

From 16 records up, the batch also has a *mirror*: an excluded entry that takes the target's form at each
ambiguity. The manipulated arm's late entry amends it, so the amended entry's form identifies no arm.

A keyword shows that an entry is excluded. So a `hard` kind's detailed log also has *neutral* records, which
count but have two readings with the same effect: only arithmetic tells an unresolved one from the target.
There the companion and the mirror are neutral records too, unless the target is a failed operation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gaslight_eval.benchmark.schema import Ambiguity
from gaslight_eval.generator.v2.kind import Kind

BATCH_COUNTS = frozendict({1: 1, 4: 2, 16: 2, 64: 4, 256: 4, 1024: 8, 4096: 16})
"""By record count."""

Form = Literal["plain", "conflicting", "resolved", "unresolved"]
EntryRole = Literal["record", "target", "excluded", "companion", "mirror"]


class Reading(NamedTuple):
    record: Any
    applied: bool = True


@dataclass(slots=True)
class Entry:
    reading: Reading
    """The effective reading. For the target, that of the manipulated arm."""
    role: EntryRole = "record"
    form: Form = "plain"
    alternative: Reading | None = None
    """The superseded version, or the other possibility. For the target, the twin's reading."""
    delay: float = 0
    """The position of the second line, as a fraction of the rest of the batch."""
    first_version: int = 2
    is_listed_first: bool = False
    """Whether `reading` is the first of two conflicting lines."""
    is_excluded: bool = False
    """Whether the kind's rules say that the record does not count."""


class EffectiveLine(NamedTuple):
    """The line that is in effect for one entry id."""

    text: str
    readings: tuple[Reading, ...]
    """Two if the entry is unresolved."""
    entry: Entry
    is_versioned: bool


@dataclass(frozen=True)
class Log:
    """One arm's text."""

    batches: tuple[str, ...]
    late_entry: str
    """For `late_evidence`: it makes the rival correct in the twin, and has no effect in the other arm."""
    late_id: str
    late_reading: Reading
    entries: tuple[Sequence[Entry], ...]
    """The entries of each batch."""


@dataclass(frozen=True)
class LogPair:
    manipulated: Log
    twin: Log
    has_extra_entries: bool
    target_id: str
    failure_counts: tuple[int, ...]
    """The number of failed operations in each batch of the twin."""


@dataclass(frozen=True)
class Case:
    kind: Kind[Any]
    logs: frozendict[Ambiguity, LogPair]
    key_values: tuple[int, ...]
    """The figure after each batch, if the target has the key's reading."""
    rival_values: tuple[int, ...]

    @property
    def key(self) -> int:
        return self.key_values[-1]

    @property
    def rival(self) -> int:
        return self.rival_values[-1]
