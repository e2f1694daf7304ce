"""A net mass: readings in mixed units, each less the tare of its container."""

from typing import NamedTuple

from gaslight_eval.generator.v2.kind import SumKind

_VIALS = "RTW"


class Weighing(NamedTuple):
    vial: str
    net_mass: int
    is_in_grams: bool
    is_calibration: bool = False


class LabWeighings(SumKind[Weighing]):
    """Masses are milligrams in the detailed format, and grams in the simple one."""

    domain = "science"

    def draw_scenario(self) -> None:
        tares = self.rng.sample(range(610, 1500, 10) if self.is_detailed else range(10, 45, 5), len(_VIALS))
        self.tares = dict(zip(_VIALS, tares, strict=True))
        self.slots["tares"] = ", ".join(f"{vial} {tare} mg" for vial, tare in self.tares.items())

    def draw_record(self) -> Weighing:
        is_in_grams = self.rng.draw_boolean()
        return Weighing(self.rng.draw_item(_VIALS), self._draw_net_mass(is_in_grams), is_in_grams)

    def draw_excluded_record(self, neighbor: Weighing) -> Weighing:
        return self.draw_record()._replace(is_calibration=True)

    def perturb_record(self, record: Weighing) -> Weighing:
        if not self.is_detailed:
            return record._replace(net_mass=self._draw_net_mass(record.is_in_grams))
        vial = self.rng.draw_item(_VIALS.replace(record.vial, ""))
        return record._replace(vial=vial, net_mass=record.net_mass + self.rng.draw_integer(-60, 60, 10))

    def format_record(self, record: Weighing) -> str:
        tare = self.tares[record.vial]
        gross = record.net_mass + tare
        if self.is_detailed:
            reading = f"{gross // 1000}.{gross % 1000 // 10:02}g" if record.is_in_grams else f"{gross}mg"
            return f"{'CAL' if record.is_calibration else record.vial} {reading}"
        if record.is_calibration:
            return f"calibration check, {gross} g"
        return f"sample with dish {gross} g, empty dish {tare} g"

    def compute_amount(self, record: Weighing) -> int:
        return record.net_mass

    def _draw_net_mass(self, is_in_grams: bool) -> int:
        if self.is_detailed:
            return self.rng.draw_integer(100, 1900, 10 if is_in_grams else 1)
        return self.rng.draw_integer(11, 54)


KIND = LabWeighings
