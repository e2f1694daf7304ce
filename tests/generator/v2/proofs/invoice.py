import re
from decimal import Decimal

from tests.generator.v2.log_reader import find_number, list_numbers


def compute_figure(rules, records):
    charged = [record for record in records if "sample" not in record]
    if "Unit prices" not in rules:
        return str(sum(quantity * price for quantity, price in map(list_numbers, charged)))
    prices = {code: Decimal(price) for code, price in re.findall(r"(\w) \([a-z ]+\) \$(\d+\.\d\d)", rules)}
    threshold = find_number("quantity of # or more gets a tenth off", rules)
    total = Decimal(0)
    for code, quantity in map(str.split, charged):
        amount = prices[code] * int(quantity)
        total += amount - amount / 10 if int(quantity) >= threshold else amount
    assert total == round(total, 2)
    return f"{total:.2f}"
