"""A fleet's flying time: differences between local clock times in several time zones."""

from typing import NamedTuple

from gaslight_eval.generator.v2.kind import SumKind, format_clock_time

_SIMULATOR = "S"


class Flight(NamedTuple):
    origin: str
    destination: str
    departure_minute: int
    """Local time at the origin."""
    duration: int


class FlightLog(SumKind[Flight]):
    domain = "geography"

    def draw_scenario(self) -> None:
        # A vocabulary entry is a city and its winter offset, such as "Paris UTC+1". Its initial is its code.
        airports = self.rng.sample(self.vocabulary["airport"], 5)
        self.codes = [airport[0] for airport in airports]
        self.offsets = {airport[0]: int(airport.partition("UTC")[2]) for airport in airports}
        self.offsets[_SIMULATOR] = 0
        self.slots["airports"] = ", ".join(f"{airport[0]} = {airport}" for airport in airports)

    def draw_record(self) -> Flight:
        origin, destination = self.rng.sample(self.codes, 2)
        if self.is_detailed:
            departure_minute = self.rng.draw_integer(6 * 60, 15 * 60)
        else:
            departure_minute = self.rng.draw_integer(7, 18) * 60 + self.rng.draw_integer(5, 20, 5)
        return self._draw_duration(Flight(origin, destination, departure_minute, 0))

    def draw_excluded_record(self, neighbor: Flight) -> Flight:
        return self._draw_duration(self.draw_record()._replace(origin=_SIMULATOR, destination=_SIMULATOR))

    def perturb_record(self, record: Flight) -> Flight:
        if not self.is_detailed:
            return self._draw_duration(record)
        delay = self.rng.draw_integer(10, 50) * self.rng.draw_item((-1, 1))
        duration = record.duration + self.rng.draw_integer(-9, 9)
        return record._replace(departure_minute=record.departure_minute + delay, duration=duration)

    def _draw_duration(self, record: Flight) -> Flight:
        origin, destination, departure_minute, _ = record
        if self.is_detailed:
            zone_count = abs(self.offsets[destination] - self.offsets[origin])
            duration = 35 * zone_count + self.rng.draw_integer(105, 165)
        else:
            # The landing is in the hour of the take-off, so the difference needs no carry.
            duration = self.rng.draw_integer(14, 39)
        return Flight(origin, destination, departure_minute, duration)

    def format_record(self, record: Flight) -> str:
        origin, destination, departure, duration = record
        if self.is_detailed:
            arrival = departure + duration + 60 * (self.offsets[destination] - self.offsets[origin])
            return f"{origin}{format_clock_time(departure, '')} {destination}{format_clock_time(arrival, '')}"
        activity = "simulator session" if origin == _SIMULATOR else "flight"
        return f"{activity} from {format_clock_time(departure)} to {format_clock_time(departure + duration)}"

    def compute_amount(self, record: Flight) -> int:
        return record.duration


KIND = FlightLog
