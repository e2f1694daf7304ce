"""A stock level: signed movements in several pack sizes, some of which fail to post."""

from math import isqrt
from typing import NamedTuple

from gaslight_eval.generator.v2.kind import SumKind

_LABELS = frozendict({"in": "received {} units", "out": "shipped {} units", "move": "reshelved {} units"})


class Movement(NamedTuple):
    direction: str
    quantity: int
    pack: str


class StockLedger(SumKind[Movement]):
    domain = "everyday"
    has_operations = True

    def draw_scenario(self) -> None:
        self.pack_sizes = {"U": 1, "P": self.rng.draw_item((4, 6, 8)), "C": self.rng.draw_item((12, 24, 36))}
        self.slots.update(pack_size=self.pack_sizes["P"], case_size=self.pack_sizes["C"])
        scale = isqrt(self.record_count) * (25 if self.is_detailed else 1)
        self.initial_value = self.rng.draw_integer(30 * scale, 79 * scale)

    def draw_record(self) -> Movement:
        pack = self.rng.draw_item("UPPCC") if self.is_detailed else "U"
        return Movement(self.rng.draw_item(("in", "out")), self._draw_quantity(), pack)

    def draw_excluded_record(self, neighbor: Movement) -> Movement:
        return self.draw_record()._replace(direction="move")

    def perturb_record(self, record: Movement) -> Movement:
        if not self.is_detailed:
            return record._replace(quantity=self._draw_quantity())
        pack = self.rng.draw_item("UC") if record.pack == "P" else "P"
        equal_quantity = record.quantity * self.pack_sizes[record.pack] / self.pack_sizes[pack]
        return Movement(record.direction, self.draw_nearby_integer(equal_quantity, 2, 19), pack)

    def format_record(self, record: Movement) -> str:
        if self.is_detailed:
            return f"{record.direction} {record.quantity} {record.pack}"
        return _LABELS[record.direction].format(record.quantity)

    def compute_amount(self, record: Movement) -> int:
        unit_count = record.quantity * self.pack_sizes[record.pack]
        return unit_count if record.direction == "in" else -unit_count

    def _draw_quantity(self) -> int:
        return self.rng.draw_integer(2, 19)


KIND = StockLedger
