import re

from tests.generator.v2.log_reader import find_number


def compute_figure(rules, records):
    spend = find_number(r"budget was \$#", rules)
    if "Policy" not in rules:
        signs = {"purchase": 1, "refund": -1, "price quote": 0}
        transactions = [record.split(" of $") for record in records]
        return str(spend + sum(signs[name] * int(amount) for name, amount in transactions))
    limits = {code: int(limit) for code, limit in re.findall(r"(\w) \(\w+\) \$(\d+)", rules)}
    for code, amount in map(str.split, records):
        if code == "R":
            spend -= int(amount)
        elif code != "Q":
            excess = max(0, int(amount) - limits[code])
            spend += int(amount) - excess
    return str(spend)
