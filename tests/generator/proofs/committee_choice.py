import re
from collections import Counter
from itertools import product

from tests.generator.proofs.text_parsing import extract_numbers, is_update_relevant


def compute_weights(text, update):
    """Counts the vote for each outcome of the coins, then scores the venues."""
    setup, evidence, _ = text.split("\n\n")
    is_hard = "grant" in setup
    budget = sum(extract_numbers("over £# once a grant of £#", setup)) if is_hard else 0
    venues = {
        f"the {venue}": {name: int(mark) for mark, name in re.findall(r"(\d+) for (\w+)", marks)}
        for venue, price, marks in re.findall(r"The (\w+) costs £(\d+) and scores (.+?)\.", setup)
        if int(price) <= budget
    }

    rules = dict(re.findall(r"If the priority is (\w+), it books (the \w+)", setup))

    def select_venue(priority):
        if not is_hard:
            return rules[priority]
        totals = {
            venue: sum(mark * (3 if name == priority else 1) for name, mark in marks.items())
            for venue, marks in venues.items()
        }
        [best] = [venue for venue, total in totals.items() if total == max(totals.values())]
        return best

    record = update if is_update_relevant("event", text, update) else evidence
    criteria = re.findall("|".join(rules or next(iter(venues.values()))), record)
    if len(criteria) == 1:
        outcomes = criteria
    elif is_hard:
        *pledged, first_bloc, second_bloc, third_bloc = extract_numbers(
            "show # votes for .* and # for .* groups of #, # and #", record
        )
        outcomes = []
        for coins in product([0, 1], repeat=3):
            votes = list(pledged)
            for coin, bloc in zip(coins, (first_bloc, second_bloc, third_bloc), strict=True):
                votes[coin] += bloc
            assert votes[0] != votes[1]
            outcomes.append(criteria[votes.index(max(votes))])
    else:
        first, second = extract_numbers("held # for .* and # for", record)
        outcomes = [criteria[0]] * first + [criteria[1]] * second
    return Counter(map(select_venue, outcomes))
