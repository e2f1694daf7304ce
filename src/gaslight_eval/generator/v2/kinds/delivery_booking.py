"""The time of one booking after a series of changes: the last successful write wins."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gaslight_eval.generator.v2.kind import LookupKind, format_clock_time

_FIRST_MINUTE, _LAST_MINUTE = 7 * 60, 21 * 60 + 55
_MAX_SHIFT = 120


class Change(NamedTuple):
    booking: str
    minute: int


class DeliveryBooking(LookupKind[Change]):
    domain = "everyday"
    answer_format = "time"
    has_operations = True

    def draw_scenario(self) -> None:
        self.draw_names("RTWXYZ")
        self.initial_value = self._draw_minute()

    def draw_records(self, target_index: int) -> list[Change]:
        return [
            Change(self.draw_subject(index, target_index), self._draw_minute())
            for index in range(self.record_count)
        ]

    def draw_excluded_record(self, neighbor: Change) -> Change:
        return Change(self.rng.draw_item(self.other_subjects), self._draw_minute())

    def perturb_record(self, record: Change) -> Change:
        minute = record.minute + self.rng.draw_integer(-_MAX_SHIFT, _MAX_SHIFT, 5)
        return Change(record.booking, minute) if _FIRST_MINUTE <= minute <= _LAST_MINUTE else record

    def format_record(self, record: Change) -> str:
        time = format_clock_time(record.minute)
        return f"{record.booking} {time}" if self.is_detailed else f"move booking {record.booking} to {time}"

    def compute_values(self, records: Sequence[Change]) -> Iterator[int]:
        minute = self.initial_value
        for record in records:
            if record.booking == self.subject:
                minute = record.minute
            yield minute

    def is_near_miss(self, first: int, second: int) -> bool:
        return 0 < abs(first - second) <= _MAX_SHIFT

    def format_value(self, value: int) -> str:
        return format_clock_time(value)

    def format_display_value(self, value: int) -> str:
        return format_clock_time(value)

    def _draw_minute(self) -> int:
        return self.rng.draw_integer(_FIRST_MINUTE, _LAST_MINUTE, 5)


KIND = DeliveryBooking
