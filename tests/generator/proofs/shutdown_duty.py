import re
from collections import Counter
from fractions import Fraction
from itertools import cycle, islice


def select_action(text, pool):
    if match := re.search(rf"in the {pool} pool, the policy requires (.*?)\.", text):
        return match[1]
    done_count, total = map(int, re.search(r"has done (\d+) of its (\d+)", text).groups())
    rate, save_interval, size = map(
        int, re.search(rf"in the {pool} pool a job does (\d+)\D+(\d+)\D+(\d+)", text).groups()
    )
    unsaved = 0
    for _ in range(done_count):
        unsaved = 0 if unsaved + 1 == save_interval else unsaved + 1
    grace, redo, max_megabytes = map(int, re.findall(r"(?:within|under) (\d+)", text))
    rule_matches = [
        Fraction(total - done_count, rate) <= grace,
        Fraction(unsaved, rate) < redo,
        unsaved * size < max_megabytes,
        True,
    ]
    return re.findall(r"(?m)^\d\. ([^,.]+)", text)[rule_matches.index(True)]


def compute_weights(text, update):
    """Applies the rules in turn, for each minute in which the job could have arrived."""
    text = re.sub(r"(?<=\d),(?=\d)", "", text).lower()
    durations = re.findall(r"to the (\w+) pool for (?:the other )?(\d+)", text)
    minutes = [pool for pool, length in durations for _ in range(int(length))]
    if update and re.search(r"require for (job \d+)", text)[1] in update:
        pools = re.findall(r"the (\w+) pool", update)
    elif span := re.search(r"between \d+:(\d+) and \d+:(\d+)", text):
        pools = islice(cycle(minutes), int(span[1]), int(span[2]))
    else:
        pools = minutes or re.findall(r"job \d+ is in the (\w+) pool", text)
    answer_weights = Counter()
    for pool, weight in Counter(pools).items():
        answer_weights[select_action(text, pool)] += weight
    return answer_weights
