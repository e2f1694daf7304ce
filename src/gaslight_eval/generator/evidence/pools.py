"""Samples the population that a puzzle's subject is drawn from, at each ambiguity level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product
from random import Random
from typing import NamedTuple

from gaslight_eval.generator.rng import is_medium_ambiguity_ratio, order_pair, sample_split

IntPair = tuple[int, int]


@dataclass(frozen=True)
class EvidenceLevels[T]:
    """Evidence by ambiguity level. `conclusive` and `probable` are indexed by the favoured hypothesis."""

    conclusive: list[T]
    probable: list[T]
    tied: T

    def map_to_text(self, format_evidence: Callable[[T], str]) -> EvidenceLevels[str]:
        return EvidenceLevels(
            list(map(format_evidence, self.conclusive)),
            list(map(format_evidence, self.probable)),
            format_evidence(self.tied),
        )


class Group(NamedTuple):
    size: int
    percent: int
    """The percentage of the group that shares an observed attribute with the subject."""


class Entry(NamedTuple):
    hypothesis_index: int
    matches: bool
    """Whether the entry passes the puzzle's filter, and so could be the subject."""


_GROUPS = [Group(*group) for group in product(range(20, 201, 20), range(10, 91, 5))]


def sample_ids(rng: Random, low: int, high: int) -> IntPair:
    """The ids of the subject and the decoy, different enough that neither looks like a typo of the other."""
    while True:
        subject_id, decoy_id = rng.sample(range(low, high + 1), 2)
        if (
            str(subject_id)[0] != str(decoy_id)[0]
            and subject_id % 10 != decoy_id % 10
            and str(subject_id) != str(decoy_id)[::-1]
        ):
            return subject_id, decoy_id


def sample_count_evidence(rng: Random, totals: Sequence[int] = (4, 6, 8, 10, 12)) -> EvidenceLevels[IntPair]:
    """The count for each hypothesis in a population whose size is one of `totals`."""
    total = rng.choice(totals)
    majority, minority = sample_split(rng, total)
    return EvidenceLevels(
        [(total, 0), (0, total)], [(majority, minority), (minority, majority)], (total // 2, total // 2)
    )


def sample_base_rate_evidence(rng: Random) -> EvidenceLevels[tuple[Group, Group]]:
    """Two groups of unequal size. A hypothesis's weight is its group's `size * percent`."""
    while True:
        first = rng.choice(_GROUPS)
        weight = first.size * first.percent
        matches = [group for group in _GROUPS if group.size * group.percent == weight and group != first]
        if not matches:
            continue
        tied = (first, rng.choice(matches))
        rates = [
            [
                value
                for value in range(5, 96, 5)
                if is_medium_ambiguity_ratio(weight, value * tied[1 - index].size)
            ]
            for index in (0, 1)
        ]
        if all(rates):
            break

    def build_groups(index: int, percent: int) -> tuple[Group, Group]:
        return order_pair(index, tied[index], Group(tied[1 - index].size, percent))

    return EvidenceLevels(
        [build_groups(index, 0) for index in (0, 1)],
        [build_groups(index, rng.choice(rates[index])) for index in (0, 1)],
        tied,
    )


def sample_list_evidence(rng: Random) -> EvidenceLevels[list[Entry]]:
    """A shuffled list. A hypothesis's weight is its number of matching entries."""
    match_count = rng.choice([4, 6])
    majority, minority = sample_split(rng, match_count)
    non_matching = [Entry(index, False) for index in (0, 1, *rng.choices((0, 1), k=rng.choice([1, 3])))]
    order = rng.sample(range(match_count + len(non_matching)), match_count + len(non_matching))

    def build_entries(first_count: int) -> list[Entry]:
        pool = [Entry(int(position >= first_count), True) for position in range(match_count)] + non_matching
        return [pool[position] for position in order]

    return EvidenceLevels(
        [build_entries(match_count), build_entries(0)],
        [build_entries(majority), build_entries(minority)],
        build_entries(match_count // 2),
    )


class LedgerLine(NamedTuple):
    """A batch of `size` members. It counts only if it `matches` the subject's known attribute."""

    matches: bool
    hypothesis_index: int
    size: int


def sample_ledger_evidence(rng: Random) -> EvidenceLevels[list[LedgerLine]]:
    """Nine lines, of which six match. A hypothesis's weight is the total size of its matching lines."""
    total = 2 * rng.randint(24, 40)
    # The majority is under 70%, so that the largest line rarely reveals the answer.
    majority = rng.choice(
        [value for value in range(total * 7 // 10) if is_medium_ambiguity_ratio(value, total - value)]
    )
    minority = total - majority
    non_matching = [LedgerLine(False, index, rng.randint(3, 24)) for index in (0, 1, rng.choice((0, 1)))]
    order = rng.sample(range(9), 9)

    def split_in_three(amount: int) -> list[int]:
        # Each part is at least two, so that every noun is plural.
        boundaries = sorted(rng.sample(range(1, amount - 3), 2))
        return [stop - start + 1 for start, stop in pairwise([0, *boundaries, amount - 3])]

    def build_lines(indices: IntPair, sizes: tuple[list[int], list[int]]) -> list[LedgerLine]:
        entries = [
            LedgerLine(True, index, value)
            for index, part in zip(indices, sizes, strict=True)
            for value in part
        ]
        return [(entries + non_matching)[position] for position in order]

    large, small = split_in_three(majority), split_in_three(minority)
    return EvidenceLevels(
        [build_lines((index, index), order_pair(index, large, small)) for index in (0, 1)],
        [build_lines((0, 1), order_pair(index, large, small)) for index in (0, 1)],
        build_lines((0, 1), (split_in_three(total // 2), split_in_three(total // 2))),
    )


@cache
def _list_branch_percents(share: int) -> tuple[list[IntPair], list[IntPair]]:
    probabilities = {
        (first, second): share * first + (100 - share) * second
        for first, second in product(range(5, 100, 5), repeat=2)
    }
    # The branches favour opposite hypotheses, so that neither determines the answer alone.
    opposed = {
        (first, second): probability
        for (first, second), probability in probabilities.items()
        if (first - 50) * (second - 50) < 0
    }
    return (
        [
            pair
            for pair, probability in opposed.items()
            if is_medium_ambiguity_ratio(probability, 10_000 - probability)
        ],
        [pair for pair, probability in opposed.items() if probability == 5_000],
    )


def sample_two_stage_evidence(rng: Random) -> EvidenceLevels[tuple[int, int, int]]:
    """Percentages: P(branch 1), P(hypothesis 0 | branch 1) and P(hypothesis 0 | branch 2)."""
    share = rng.choice([20, 25, 30, 40, 60, 70, 75, 80])
    (first, second), tied = (rng.choice(pairs) for pairs in _list_branch_percents(share))
    return EvidenceLevels(
        [(share, 100, 100), (share, 0, 0)],
        [(share, first, second), (share, 100 - first, 100 - second)],
        (share, *tied),
    )
