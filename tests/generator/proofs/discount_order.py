import re
from decimal import ROUND_HALF_UP, Decimal

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers, parse_number


def compute_weights(text, update):
    """Computes the bill with `Decimal`."""
    currency = re.search("[£€$]", text)[0]

    def compute_answer(first):
        if "Only the first offer" in text:
            due, reduction = extract_numbers(rf"came to .(\d+) .* a .(\d+) {first}", text)
            return f"{currency}{due - reduction}"
        items = re.findall(r"(?:for|,|and) (\w+) [a-z ]+? at .(\d+) each", text.split(" was ", 1)[1])
        percent, voucher, tax, delivery = extract_numbers(
            r"of (\d+)% .* for .(\d+)\. Next, (\d+)% .* of .(\d+)\.", text
        )
        due = Decimal(sum(parse_number(quantity) * int(unit_price) for quantity, unit_price in items))
        for offer in sorted(["voucher", "discount"], key=lambda offer: offer != first):
            due -= voucher if offer == "voucher" else due * percent / 100
        due += due * tax / 100 + delivery
        return f"{currency}{due.quantize(Decimal('0.01'), ROUND_HALF_UP)}"

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "(?:branch|order)", "voucher|discount"), compute_answer
    )
