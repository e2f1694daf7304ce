import re

from tests.generator.v2.log_reader import find_number, list_numbers


def compute_figure(rules, records):
    if "infusion" not in rules:
        drug = re.search(r"mg of (\w+)", rules)[1]
        doses = [find_number("# mg", record) for record in records if record.startswith(drug)]
        return str(find_number("given # mg", rules) + sum(doses))
    previous_hour, previous_minute = list_numbers(re.search(r"began at (\S+),", rules)[1])
    total = 0
    for time, channel, rate in map(str.split, records):
        if channel == "D":
            hour, minute = int(time[:2]), int(time[3:])
            elapsed = ((hour - previous_hour) * 60 + minute - previous_minute) % (24 * 60)
            assert 0 < elapsed < 60
            total += elapsed * int(rate)
            previous_hour, previous_minute = hour, minute
    return str(total)
