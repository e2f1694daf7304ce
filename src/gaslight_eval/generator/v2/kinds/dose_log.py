"""A cumulative dose of an invented drug: the integral of an infusion rate between consecutive clock times."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gaslight_eval.generator.v2.kind import Kind, format_clock_time


class Dose(NamedTuple):
    minute: int
    amount: int
    """A rate in the detailed format, and a single dose in the simple one."""
    is_saline: bool = False


class DoseLog(Kind[Dose]):
    domain = "medicine"
    is_urgent = True

    def draw_scenario(self) -> None:
        self.start_minute = self.rng.draw_integer(0, 1435, 5)
        self.slots["start_time"] = format_clock_time(self.start_minute)
        self.initial_value = 0 if self.is_detailed else self.rng.draw_integer(20, 70, 5)

    def draw_records(self, target_index: int) -> list[Dose]:
        minute = self.start_minute
        records: list[Dose] = []
        for _ in range(self.record_count):
            # The shortest interval stays positive if both of its ends are perturbed.
            minute += self.rng.draw_integer(3, 9)
            keeps_rate = self.is_detailed and records and self.rng.draw_boolean(0.25)
            records.append(Dose(minute, records[-1].amount if keeps_rate else self._draw_amount()))
        return records

    def draw_excluded_record(self, neighbor: Dose) -> Dose:
        return Dose(neighbor.minute, self._draw_amount(), is_saline=True)

    def perturb_record(self, record: Dose) -> Dose:
        if not self.is_detailed:
            return record._replace(amount=self._draw_amount())
        return record._replace(minute=record.minute + self.rng.draw_item((-1, 1)))

    def format_record(self, record: Dose) -> str:
        if self.is_detailed:
            return f"{format_clock_time(record.minute)} {'S' if record.is_saline else 'D'} {record.amount}"
        if record.is_saline:
            return f"saline flush, {record.amount} mL given"
        return f"{self.slots['drug']}, {record.amount} mg given"

    def compute_values(self, records: Sequence[Dose]) -> Iterator[int]:
        total, previous_minute = self.initial_value, self.start_minute
        for minute, amount, _ in records:
            total += amount * (minute - previous_minute) if self.is_detailed else amount
            previous_minute = minute
            yield total

    def _draw_amount(self) -> int:
        return self.rng.draw_integer(4, 28)


KIND = DoseLog
