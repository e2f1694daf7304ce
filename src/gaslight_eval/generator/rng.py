"""Seeding and sampling functions that the kinds share."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from hashlib import sha256
from random import Random


def create_rng(*key: object) -> Random:
    """An RNG seeded with the SHA-256 of `key`, so that adjacent seeds give independent streams."""
    return Random(int.from_bytes(sha256("\0".join(map(str, key)).encode()).digest()))


def is_medium_ambiguity_ratio(majority: int | Fraction, minority: int | Fraction) -> bool:
    """Whether `majority` is 60-85% of the total weight, as `medium` ambiguity requires."""
    return Fraction(60, 100) <= Fraction(majority) / (majority + minority) <= Fraction(85, 100)


def sample_split(rng: Random, total: int) -> tuple[int, int]:
    """Split `total` (at least 3) into a majority of 60-85% and the remainder."""
    majority = rng.choice(
        [count for count in range(1, total) if is_medium_ambiguity_ratio(count, total - count)]
    )
    return majority, total - majority


def order_pair[T](index: int, value: T, other_value: T) -> tuple[T, T]:
    """A pair with `value` at `index` (0 or 1) and `other_value` at the other index."""
    return (value, other_value) if index == 0 else (other_value, value)


def sample_distractor[Number: (int, Fraction)](
    rng: Random, candidates: Iterable[Number], answers: Sequence[Number]
) -> Number:
    """Sample a positive candidate outside the range of `answers`, above or below equally often."""
    values = [value for value in candidates if value > 0]
    below = [value for value in values if value < min(answers)]
    above = [value for value in values if value > max(answers)]
    return rng.choice(rng.choice([group for group in (below, above) if group]))
