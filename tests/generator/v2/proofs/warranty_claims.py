from tests.generator.v2.log_reader import find_number


def compute_figure(rules, records):
    if "flags" not in rules:
        paid = [find_number(r"\$#", record) for record in records if record.endswith("receipt attached")]
        return str(find_number(r"payout was \$#", rules) + sum(paid))
    flat_payment = find_number(r"flat \$#", rules)
    total = 0
    for flags, amount in map(str.split, records):
        if flags == "TEST":
            continue
        in_warranty, has_receipt, is_registered = (flag == "Y" for flag in flags)
        if in_warranty:
            total += int(amount) if has_receipt or is_registered else flat_payment
        elif has_receipt and is_registered:
            total += int(amount) / 2
    assert total == int(total)
    return str(int(total))
