import re
from collections import Counter
from decimal import Decimal

from tests.generator.proofs.text_parsing import parse_number


def compute_bill(text, colour):
    discount = Decimal(re.search(rf"(?i){colour} (?:vouchers?|one) (?:takes? )?£?(\d+)", text)[1])
    prices = [Decimal(price) for price in re.findall(r"at £(\d+(?:\.\d\d)?)", text)]
    if len(prices) == 1:
        return prices[0] - discount
    small_count, medium_count = map(parse_number, re.search(r"was for (\w+) .*?free\), (\w+)", text).groups())
    lines = [prices[0] for nth in range(1, small_count + 1) if nth % 3] + [prices[1]] * medium_count
    subtotal = sum(line - line * discount / 100 for line in lines) + prices[2]
    delivery, free_delivery_minimum = map(Decimal, re.search(r"adds £(\S+) unless .*? £(\d+)", text).groups())
    return subtotal + delivery * (subtotal < free_delivery_minimum)


def compute_weights(text, update):
    """Sums the order item by item, for each voucher colour."""
    if update and re.search(r"pay for the (.*?) order", text)[1] in update:
        vouchers = {re.search(r" a (\w+) voucher", update)[1]: 1}
    elif usage_rates := re.findall(r"(\d+) (\w+) \w+, of which (\d+)%", text):
        vouchers = {colour: int(issued) * int(percent) for issued, colour, percent in usage_rates}
    elif voucher_counts := re.findall(r"(\d+) ([a-z]+) (?:vouchers|ones)", text):
        vouchers = {colour: int(count) for count, colour in voucher_counts}
    else:
        vouchers = {re.search(r"order used a (\w+)", text)[1]: 1}
    answer_weights = Counter()
    for colour, weight in vouchers.items():
        amount = compute_bill(text, colour)
        assert amount == round(amount, 2)
        answer_weights[f"£{amount:.2f}".removesuffix(".00")] += weight
    return answer_weights
