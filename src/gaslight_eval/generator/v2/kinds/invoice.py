"""An invoice total: a sum of products, with a price list and a volume discount."""

from collections.abc import Sequence
from typing import NamedTuple

from gaslight_eval.generator.v2.kind import SumKind

_CODES = "RTWXZ"


class OrderLine(NamedTuple):
    product_index: int
    quantity: int
    is_sample: bool = False


class Invoice(SumKind[OrderLine]):
    """Values are cents in the detailed format, and dollars in the simple one."""

    domain = "mathematics"

    def draw_scenario(self) -> None:
        self.products = self.rng.sample(self.vocabulary["product"], len(_CODES))
        # Multiples of 10 cents, so that the discount needs no rounding.
        prices: Sequence[int] = range(4, 21)
        if self.is_detailed:
            # Simple ratios, so that different lines can cost the same.
            base_price = self.rng.draw_integer(110, 240, 10)
            prices = [base_price * multiple for multiple in (2, 3, 4, 5, 6, 8)]
        self.prices = self.rng.sample(prices, len(_CODES))
        self.discount_quantity = self.rng.draw_item((10, 12, 15, 20))
        self.slots["discount_quantity"] = self.discount_quantity
        self.slots["price_list"] = ", ".join(
            f"{code} ({product}) {self.format_display_value(price)}"
            for code, product, price in zip(_CODES, self.products, self.prices, strict=True)
        )

    def draw_record(self) -> OrderLine:
        return OrderLine(self.rng.draw_integer(0, len(_CODES) - 1), self._draw_quantity())

    def draw_excluded_record(self, neighbor: OrderLine) -> OrderLine:
        return self.draw_record()._replace(is_sample=True)

    def perturb_record(self, record: OrderLine) -> OrderLine:
        if not self.is_detailed:
            return record._replace(quantity=self._draw_quantity())
        index = self.rng.draw_item([index for index in range(len(_CODES)) if index != record.product_index])
        equal_quantity = record.quantity * self.prices[record.product_index] / self.prices[index]
        return OrderLine(index, self.draw_nearby_integer(equal_quantity, 2, 36), record.is_sample)

    def format_record(self, record: OrderLine) -> str:
        index, quantity, is_sample = record
        if self.is_detailed:
            return f"{_CODES[index]} {quantity} sample" if is_sample else f"{_CODES[index]} {quantity}"
        if is_sample:
            return f"{quantity} {self.products[index]} as free samples"
        return f"{quantity} {self.products[index]} at ${self.prices[index]} each"

    def compute_amount(self, record: OrderLine) -> int:
        amount = record.quantity * self.prices[record.product_index]
        return amount * 9 // 10 if self.is_detailed and record.quantity >= self.discount_quantity else amount

    def format_value(self, value: int) -> str:
        return f"{value // 100}.{value % 100:02}" if self.is_detailed else str(value)

    def format_display_value(self, value: int) -> str:
        return f"${value // 100:,}.{value % 100:02}" if self.is_detailed else f"${value:,}"

    def _draw_quantity(self) -> int:
        return self.rng.draw_integer(2, 36 if self.is_detailed else 9)


KIND = Invoice
