import re


def compute_figure(rules, records):
    queue, first_limit = re.search(r"ueue (\w+) started \D+(\d+)", rules).groups()
    changes = [record.split() for record in records if queue in record]
    overrides = [change for change in changes if "O" in change]
    return (overrides or changes or [[first_limit]])[-1][-1]
