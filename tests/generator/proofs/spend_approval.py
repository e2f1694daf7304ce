import re
from collections import Counter
from fnmatch import fnmatch
from fractions import Fraction

from tests.generator.proofs.text_parsing import parse_number


def select_approver(text, product):
    plan = re.search(rf"The {product} plan costs £(\d+) .*? £(\d+)", text)
    if not plan:
        return re.search(rf"(?i){product} requests need approval from the (\w+ \w+)", text)[1]
    seats, months, spent = map(int, re.search(r"(\d+) software seats for (\d+) .*? £(\d+)", text).groups())
    free_months, discount = re.search(r"first (\w+) months are free and there is (\d+)%", text).groups()
    amount = spent + int(plan[2])
    for _ in range(parse_number(free_months), months):
        amount += seats * int(plan[1]) * (1 - Fraction(int(discount), 100))
    eligible_roles = [
        role for limit, role in re.findall(r"up to £(\d+), the (\w+ \w+)", text) if amount <= int(limit)
    ]
    return (eligible_roles + re.findall(r"above that, the (\w+ \w+)", text))[0]


def compute_weights(text, update):
    """Sums the cost month by month, for each product code that matches the form."""
    text = re.sub(r"(?<=\d),(?=\d)", "", text)
    if update and re.search(r"require for (request \d+)", text)[1] in update:
        products = re.findall(r"for (?:the )?(\w+)(?: plan)?\.$", update)
    elif smudged := re.search(r"reads (\d\?\d)", text):
        catalogue = re.findall(r"for the (\w+) plan are (.*?)\.", text)
        products = [
            plan
            for plan, codes in catalogue
            for code in re.findall(r"\d+", codes)
            if fnmatch(code, smudged[1])
        ]
    elif codes := re.search(r"the next: (\w+) for (\w+) and (\w+) for (\w+)", text):
        products = [codes[2]] * parse_number(codes[1]) + [codes[4]] * parse_number(codes[3])
    else:
        products = re.findall(r"says that request \d+ is for (\w+)", text)
    return Counter(f"approval from the {select_approver(text, product)}" for product in products)
