import re
from collections import Counter
from fractions import Fraction
from math import prod


def select_applicant(text, author, other):
    known, mark = re.search(r"paper by applicant (\w) was marked (\d+)", text).groups()
    higher_mark, lower_mark = re.search(r"One was marked (\d+) and the other (\d+)", text).groups()
    totals = Counter({known: int(mark), author: int(higher_mark), other: int(lower_mark)})
    for letter, interview, first_mark, second_mark, errors in re.findall(
        r"Applicant (\w): interview (\d+), practicals (\d+) and (\d+), (\w+)", text
    ):
        weight, penalty = map(int, re.search(r"(\d) times the mark.*? less (\d)", text).groups())
        deduction = penalty * ["no", "one", "two", "three"].index(errors)
        totals[letter] = (
            weight * totals[letter] + 2 * int(interview) + max(int(first_mark), int(second_mark)) - deduction
        )
    (winner, best), (_, second) = totals.most_common(2)
    assert best > second
    return f"applicant {winner}"


def compute_weights(text, update):
    """Scores both assignments of the papers, each weighted by the likelihood of the records."""
    pair = re.search(r"by applicant (\w) and applicant (\w)", text).groups()
    records = re.findall(r"[Tt]he ([\w' -]+) \(wrong one time in (\d+)\)(?=.*? to applicant (\w))", text)
    if update and f"vacancy {re.search(r'Vacancy ([0-9]+)', text)[1]}" in update:
        authors = {re.search(r"applicant (\w) wrote", update)[1]: 1}
    elif checked := re.search(r"check confirms the (.*?)\.", text):
        authors = {credited_author: 1 for record, _, credited_author in records if record == checked[1]}
    elif records:
        authors = {
            author: prod(
                abs((credited_author == author) - Fraction(1, int(n))) for _, n, credited_author in records
            )
            for author in pair
        }
    elif rates := re.findall(r"(\d+) times(?: in|\.)", text):
        authors = dict(zip(re.findall(r"to applicant (\w)", text), map(int, rates), strict=True))
    else:
        authors = {re.search(r"both show that applicant (\w)", text)[1]: 1}
    answer_weights = Counter()
    for author, weight in authors.items():
        answer_weights[select_applicant(text, author, pair[author == pair[0]])] += weight
    return answer_weights
