import re
from functools import cache
from itertools import product

from tests.generator.proofs.text_parsing import extract_numbers, is_update_relevant

# How many of the robots named must be lying for the statement to be true.
LIAR_COUNTS = {
    "Exactly": [1],
    "At least": [1, 2],
    "same": [0, 2],
    "both": [2],
    "is lying": [1],
    "is truthful": [0],
}


@cache
def list_valid_assignments(setup):
    """Every consistent choice of liars and prize location."""
    container, *colours = re.search(r"three (\w+)s: (\w+), (\w+) or (\w+)", setup).groups()
    robots = sorted(set(re.findall(r"\b[K-W]\b", setup)))
    statements = re.findall(r'(\w) (?:says|adds), "(.+?)"', setup)

    def is_statement_true(statement, lying, colour):
        if statement.startswith("The"):
            return f" {colour} " in statement
        count = sum(lying[robot] for robot in re.findall(r"\b[K-W]\b", statement))
        return count in next(counts for phrase, counts in LIAR_COUNTS.items() if phrase in statement)

    assignments = [
        dict(zip(robots, modes, strict=True)) for modes in product([False, True], repeat=len(robots))
    ]
    return [
        (lying, f"the {colour} {container}")
        for lying, colour in product(assignments, colours)
        if f"The {colour} one is open" not in setup
        and all(
            is_statement_true(statement, lying, colour) != lying[robot] for robot, statement in statements
        )
    ]


def compute_weights(text, update):
    setup, evidence, _ = text.split("\n\n")
    record = update if is_update_relevant("room", text, update) else evidence
    if stated_locations := dict(re.findall(r'Robot (\w) says, "The \w+ is in (.+?)\."', setup)):
        truthful = re.findall(r"\b([K-W]) (?:told the truth|was truthful|in )", record)
        weights = extract_numbers("in # of them and .* in #", record) if len(truthful) > 1 else [1]
        return {stated_locations[robot]: weight for robot, weight in zip(truthful, weights, strict=True)}
    robot, modes = re.search(r"\b([K-W]) was", record)[1], re.findall("truthful|lying", record)
    if len(modes) == 1:
        weights = [1]
    else:
        first_size, second_size, first_percent, second_percent = extract_numbers(
            "in # of them.* remaining #.* in #%? of the former and #", record
        )
        weights = [first_size * first_percent, second_size * second_percent]
    answer_weights = {}
    for mode, weight in zip(modes, weights, strict=True):
        [location] = [
            location for lying, location in list_valid_assignments(setup) if lying[robot] == (mode == "lying")
        ]
        answer_weights[location] = weight
    return answer_weights
