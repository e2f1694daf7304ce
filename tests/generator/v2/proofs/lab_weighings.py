import re
from decimal import Decimal

from tests.generator.v2.log_reader import list_numbers


def compute_figure(rules, records):
    if "vial" not in rules:
        samples = [list_numbers(record) for record in records if record.startswith("sample")]
        return str(sum(gross - dish for gross, dish in samples))
    tares = {vial: int(tare) for vial, tare in re.findall(r"\b([A-Z]) (\d+) mg", rules)}
    total = 0
    for vial, reading in map(str.split, records):
        if vial != "CAL":
            gross = int(reading[:-2]) if reading.endswith("mg") else int(Decimal(reading[:-1]) * 1000)
            assert gross > tares[vial]
            total += gross - tares[vial]
    return str(total)
