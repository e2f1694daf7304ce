"""A warranty payout: a decision table over three Boolean fields of each claim."""

from typing import NamedTuple

from gaslight_eval.generator.v2.kind import SumKind

_TEST_CLAIM = "TEST"
# In warranty, has a receipt, is registered. Repeats make the flags that pay more frequent.
_FLAGS = ("YYY", "YYN", "YYN", "YNY", "YNY", "YNN", "YNN", "NYY", "NYY", "NYN", "NNY")


class Claim(NamedTuple):
    flags: str
    amount: int


class WarrantyClaims(SumKind[Claim]):
    domain = "logic"

    def draw_scenario(self) -> None:
        self.slots["flat_payment"] = self.flat_payment = self.rng.draw_integer(11, 19)
        self.initial_value = 0 if self.is_detailed else self.rng.draw_integer(20, 70)

    def draw_record(self) -> Claim:
        return Claim(self.rng.draw_item(_FLAGS) if self.is_detailed else "YYY", self._draw_amount())

    def draw_excluded_record(self, neighbor: Claim) -> Claim:
        return Claim(_TEST_CLAIM, self._draw_amount())

    def perturb_record(self, record: Claim) -> Claim:
        if self.is_detailed and record.flags != _TEST_CLAIM and self.rng.draw_boolean():
            return Claim(self.rng.draw_item(_FLAGS), record.amount)
        return Claim(record.flags, self._draw_amount())

    def format_record(self, record: Claim) -> str:
        if self.is_detailed:
            return f"{record.flags} {record.amount}"
        evidence = "no receipt" if record.flags == _TEST_CLAIM else "receipt attached"
        return f"claim for ${record.amount}, {evidence}"

    def compute_amount(self, record: Claim) -> int:
        if record.flags == "YNN":
            return self.flat_payment
        if record.flags == "NYY":
            return record.amount // 2
        return record.amount if record.flags[0] == "Y" else 0

    def _draw_amount(self) -> int:
        # Even in the detailed format, so that half is a whole number of dollars.
        return self.rng.draw_integer(20, 298, 2) if self.is_detailed else self.rng.draw_integer(5, 29)


KIND = WarrantyClaims
