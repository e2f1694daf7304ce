import re
from collections import Counter
from itertools import combinations, product

from tests.generator.proofs.text_parsing import parse_number


def select_applicant(text, priority):
    if best := re.search(rf"Applicant (\w) is the best at {priority}\.", text):
        return f"applicant {best[1]}"
    rule = re.search(r"is (\d) times .*? less (\d) points .*? below (\d+)", text)
    weight, penalty, pass_mark = map(int, rule.groups())
    totals = {}
    for letter, row in re.findall(r"- Applicant (\w): (.*)", text):
        marks = {skill: int(mark) for skill, mark in re.findall(r"(\w[a-z ]+) (\d+)", row)}
        others = [mark for skill, mark in marks.items() if skill != priority]
        total = weight * marks[priority] + max(map(sum, combinations(others, 2)))
        total -= sum(penalty for mark in marks.values() if mark < pass_mark)
        totals[f"applicant {letter}"] = total
    (winner,) = (person for person, total in totals.items() if total == max(totals.values()))
    return winner


def compute_weights(text, update):
    """Scores the applicants for each ballot, or each outcome of the three coins."""
    if update and re.match(r"Vacancy (\d+)", text)[1] in update:
        priorities = re.findall(r"(?:make|sets|names) (.*?) (?:as )?the priority", update)
    elif tally := re.search(r"(\d+) votes for (.*?) and (\d+) for (.*?)\. .*? with (.*?) votes", text):
        priorities = []
        for coins in product((tally[2], tally[4]), repeat=3):
            votes = Counter({tally[2]: int(tally[1]), tally[4]: int(tally[3])})
            for skill, bloc in zip(coins, re.findall(r"\d+", tally[5]), strict=True):
                votes[skill] += int(bloc)
            assert votes[tally[2]] != votes[tally[4]]
            priorities.append(max(votes, key=votes.get))
    else:
        slips = re.findall(r"(\w+) (?:members? )?chose (.*?)(?: and|\.)", text)
        priorities = [skill for count, skill in slips for _ in range(parse_number(count))]
        priorities += re.findall(r"the priority for vacancy \d+ is (.*?)\.", text)
    return Counter(select_applicant(text, priority) for priority in priorities)
