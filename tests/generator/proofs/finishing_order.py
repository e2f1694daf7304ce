import re
from functools import cache
from itertools import permutations

from tests.generator.proofs.text_parsing import extract_numbers, is_update_relevant

RULES = {
    r"(\w+) was neither first nor last": lambda a: a not in (0, 5),
    r"(\w+) finished somewhere ahead of (\w+)": lambda a, b: a < b,
    r"(\w+) was exactly two places ahead of (\w+)": lambda a, b: a + 2 == b,
    r"(\w+) and (\w+) were not in adjacent": lambda a, b: b not in (a - 1, a + 1),
}


@cache
def list_valid_orders(setup):
    if pair := re.search(r"Only two .*: the (\w+) one and the (\w+) one", setup):
        return list(permutations(pair.groups()))
    orders = list(permutations(re.split(", | and ", re.search(r"heats: (.+?)\.", setup)[1])))
    for pattern, predicate in RULES.items():
        for clue in re.finditer(pattern, setup.lower()):
            orders = [order for order in orders if predicate(*map(order.index, clue.groups()))]
    return orders


def compute_weights(text, update):
    """Checks every permutation against the rendered clues."""
    setup, evidence, question = text.split("\n\n")
    racer, ordinal = re.search(r"which (\w+) most likely came (\w+)", question).groups()
    position = ["first", "second", "third", "fourth", "fifth", "sixth"].index(ordinal)

    def compute_answer(ahead, directly, behind):
        gaps = [1] if directly else range(1, 6)
        [order] = [
            order for order in list_valid_orders(setup) if order.index(behind) - order.index(ahead) in gaps
        ]
        return f"the {order[position]} {racer}"

    record = update if is_update_relevant("race", text, update) else evidence
    claims = re.findall(rf"(\w+) (?:{racer} )?(?:finished )?(directly )?ahead of (?:the )?(\w+)", record)
    if len(claims) == 1:
        weights = [1]
    elif cutoff := re.search(r"after (\d+:\d+)", record):
        parts = record[: cutoff.start()].split(";")
        weights = [sum(time > cutoff[1] for time in re.findall(r"\d+:\d+", part)) for part in parts]
    else:
        weights = extract_numbers("# for .*, # for", record)
    return {compute_answer(*claim): weight for claim, weight in zip(claims, weights, strict=True)}
