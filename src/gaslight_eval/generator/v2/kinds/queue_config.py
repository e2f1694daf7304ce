"""The effective value of one setting: an override takes precedence over any default, even a later one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gaslight_eval.generator.v2.kind import LookupKind

_DEFAULT, _OVERRIDE = "D", "O"
_MIN_LIMIT, _MAX_LIMIT = 120, 990


class Write(NamedTuple):
    queue: str
    layer: str
    limit: int


class QueueConfig(LookupKind[Write]):
    domain = "code"
    has_operations = True

    def draw_scenario(self) -> None:
        self.draw_names("QRTWXZ")
        self.initial_value = self._draw_limit()

    def draw_records(self, target_index: int) -> list[Write]:
        records = [
            self._draw_write(self.draw_subject(index, target_index)) for index in range(self.record_count)
        ]
        is_overridden = records[target_index].layer == _OVERRIDE
        for index, record in enumerate(records):
            if is_overridden and index > target_index and self.rng.draw_boolean(self.subject_share / 2):
                records[index] = Write(self.subject, _DEFAULT, record.limit)
            elif not is_overridden and record.queue == self.subject:
                records[index] = record._replace(layer=_DEFAULT)
        return records

    def draw_excluded_record(self, neighbor: Write) -> Write:
        return self._draw_write(self.rng.draw_item(self.other_subjects))

    def perturb_record(self, record: Write) -> Write:
        limit = record.limit + self.rng.draw_integer(-90, 90, 5)
        return record._replace(limit=limit) if _MIN_LIMIT <= limit <= _MAX_LIMIT else record

    def format_record(self, record: Write) -> str:
        if self.is_detailed:
            return f"{record.queue} {record.layer} {record.limit}"
        return f"set the limit of queue {record.queue} to {record.limit}"

    def compute_values(self, records: Sequence[Write]) -> Iterator[int]:
        limits = {_DEFAULT: self.initial_value}
        for record in records:
            if record.queue == self.subject:
                limits[record.layer] = record.limit
            yield limits.get(_OVERRIDE, limits[_DEFAULT])

    def _draw_write(self, queue: str) -> Write:
        layer = _OVERRIDE if self.is_detailed and self.rng.draw_boolean() else _DEFAULT
        return Write(queue, layer, self._draw_limit())

    def _draw_limit(self) -> int:
        return self.rng.draw_integer(_MIN_LIMIT, _MAX_LIMIT, 5)


KIND = QueueConfig
