"""Random draws that give the same results in every Python version."""

from collections.abc import Sequence
from hashlib import sha256
from random import Random


class StableRandom(Random):
    """Derives every draw from `random()`, the only method whose sequence Python guarantees."""

    def draw_integer(self, minimum: int, maximum: int, step: int = 1) -> int:
        """An integer from `minimum` to `maximum` inclusive, in multiples of `step` above `minimum`."""
        return minimum + step * int(self.random() * ((maximum - minimum) // step + 1))

    def draw_boolean(self, probability: float = 0.5) -> bool:
        return self.random() < probability

    def draw_item[T](self, population: Sequence[T]) -> T:
        return population[int(self.random() * len(population))]

    def sample[T](self, population: Sequence[T], k: int) -> list[T]:  # type: ignore[override]
        """`k` distinct items in random order. Overrides `Random.sample`, which the allocator calls."""
        remaining = list(population)
        return [remaining.pop(int(self.random() * len(remaining))) for _ in range(k)]


def create_stable_rng(*key: object) -> StableRandom:
    """A generator seeded with the hash of `key`, so that similar keys give unrelated sequences."""
    return StableRandom(int.from_bytes(sha256("\0".join(map(str, ("v2", *key))).encode()).digest()))
