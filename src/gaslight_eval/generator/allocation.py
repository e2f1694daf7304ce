"""Balanced assignment of factor levels by minimisation (Pocock and Simon, 1975).

Each case gets the level that is least used so far, overall and within each of its strata. Every prefix of the
sequence is therefore balanced, which lets the sizes nest.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from random import Random


class BalancedAllocator:
    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._usage_counts: Counter[Hashable] = Counter()

    def assign_level[T: Hashable](
        self,
        factor: str,
        levels: Sequence[T],
        strata: Mapping[Hashable, int],
        get_traits: Callable[[T], Sequence[Hashable]] = lambda level: (level,),
    ) -> T:
        """Assign the least used of `levels`. `strata` maps each stratum of the case to its weight.

        `get_traits` splits a level into separately balanced parts, such as the letter of each option.
        """

        def compute_cost(level: T) -> int:
            return sum(
                weight * self._usage_counts[factor, stratum, trait]
                for trait in get_traits(level)
                for stratum, weight in strata.items()
            )

        selected = min(self._rng.sample(levels, len(levels)), key=compute_cost)
        self._usage_counts.update(
            (factor, stratum, trait) for trait in get_traits(selected) for stratum in strata
        )
        return selected
