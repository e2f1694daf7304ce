"""An applicant's score: the median of three marks for each item, weighted by section."""

from typing import NamedTuple

from gaslight_eval.generator.v2.kind import SumKind

_SECTIONS = "RTW"
_PRACTICE = "X"


class ScoredItem(NamedTuple):
    section: str
    marks: tuple[int, ...]


class HiringScorecard(SumKind[ScoredItem]):
    domain = "workplace"
    pair_condition = "resume"

    def draw_scenario(self) -> None:
        self.weights = dict(zip(_SECTIONS, self.rng.sample(range(2, 8), len(_SECTIONS)), strict=True))
        self.slots.update({f"weight_{section}": weight for section, weight in self.weights.items()})

    def draw_record(self) -> ScoredItem:
        marks = tuple([self._draw_mark() for _ in range(3 if self.is_detailed else 2)])
        return ScoredItem(self.rng.draw_item(_SECTIONS), marks)

    def draw_excluded_record(self, neighbor: ScoredItem) -> ScoredItem:
        return self.draw_record()._replace(section=_PRACTICE)

    def perturb_record(self, record: ScoredItem) -> ScoredItem:
        marks = list(record.marks)
        marks[self.rng.draw_integer(0, len(marks) - 1)] = self._draw_mark()
        return ScoredItem(record.section, tuple(marks))

    def format_record(self, record: ScoredItem) -> str:
        if self.is_detailed:
            return "{} {} {} {}".format(record.section, *record.marks)
        label = "practice task" if record.section == _PRACTICE else "task"
        return "{}, {} points for accuracy and {} points for clarity".format(label, *record.marks)

    def compute_amount(self, record: ScoredItem) -> int:
        if self.is_detailed:
            return sorted(record.marks)[1] * self.weights[record.section]
        return sum(record.marks)

    def _draw_mark(self) -> int:
        return self.rng.draw_integer(2, 9) if self.is_detailed else self.rng.draw_integer(8, 30)


KIND = HiringScorecard
