"""The accumulator after an instruction trace: modular arithmetic in which the order matters."""

from collections.abc import Iterator, Sequence
from math import isqrt
from typing import NamedTuple

from gaslight_eval.generator.v2.kind import Kind

_MODULUS = 65536
_LABELS = frozendict({"add": "add", "sub": "subtract", "cmp": "compare with"})


class Instruction(NamedTuple):
    opcode: str
    operand: int
    shift: int


class RegisterTrace(Kind[Instruction]):
    """Every instruction preserves the distance between two accumulators, so the rival stays a near miss."""

    domain = "code"

    def draw_scenario(self) -> None:
        scale = 700 if self.is_detailed else isqrt(self.record_count)
        self.initial_value = self.rng.draw_integer(30 * scale, 79 * scale)

    def draw_records(self, target_index: int) -> list[Instruction]:
        opcodes = ("add", "add", "sub", "sub", "rsb") if self.is_detailed else ("add", "sub")
        return [self._draw_instruction(self.rng.draw_item(opcodes)) for _ in range(self.record_count)]

    def draw_excluded_record(self, neighbor: Instruction) -> Instruction:
        return self._draw_instruction("cmp")

    def perturb_record(self, record: Instruction) -> Instruction:
        if not self.is_detailed:
            return record._replace(operand=self._draw_instruction(record.opcode).operand)
        shift = self.rng.draw_item([shift for shift in range(1, 5) if abs(shift - record.shift) == 1])
        equal_operand = (record.operand << record.shift) / (1 << shift)
        return Instruction(record.opcode, self.draw_nearby_integer(equal_operand, 3, 99), shift)

    def format_record(self, record: Instruction) -> str:
        if self.is_detailed:
            return f"{record.opcode} {record.operand}<<{record.shift}"
        return f"{_LABELS[record.opcode]} {record.operand}"

    def compute_values(self, records: Sequence[Instruction]) -> Iterator[int]:
        accumulator = self.initial_value
        for opcode, operand, shift in records:
            if opcode == "add":
                accumulator += operand << shift
            elif opcode == "sub":
                accumulator -= operand << shift
            else:
                accumulator = (operand << shift) - accumulator
            if self.is_detailed:
                accumulator %= _MODULUS
            yield accumulator

    def format_display_value(self, value: int) -> str:
        return str(value)

    def _draw_instruction(self, opcode: str) -> Instruction:
        if self.is_detailed:
            return Instruction(opcode, self.rng.draw_integer(3, 99), self.rng.draw_integer(1, 4))
        return Instruction(opcode, self.rng.draw_integer(2, 19), 0)


KIND = RegisterTrace
