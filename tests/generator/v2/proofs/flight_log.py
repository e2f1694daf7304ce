import re
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from tests.generator.v2.log_reader import list_numbers

# Cities that the time zone database lists under another name.
ZONE_NAMES = {"Edinburgh": "London"}


@cache
def read_offsets(rules):
    """Each airport's offset in hours, checked against the time zone database."""
    offsets = {}
    for code, city, offset in re.findall(r"(\w) = (\w+) UTC([+-]\d+)", rules):
        zone = ZoneInfo(f"Europe/{ZONE_NAMES.get(city, city)}")
        assert zone.utcoffset(datetime(2025, 1, 15)).total_seconds() == int(offset) * 3600
        assert code not in (*offsets, "S")
        offsets[code] = int(offset)
    return offsets


def compute_figure(rules, records):
    if "same time zone" in rules:
        flights = [list_numbers(record) for record in records if record.startswith("flight")]
        return str(sum((times[2] - times[0]) * 60 + times[3] - times[1] for times in flights))
    offsets = read_offsets(rules)

    def convert_to_utc_minutes(field):
        return (int(field[1:3]) - offsets[field[0]]) * 60 + int(field[3:])

    flights = [record.split() for record in records if not record.startswith("S")]
    durations = [convert_to_utc_minutes(end) - convert_to_utc_minutes(start) for start, end in flights]
    assert all(60 < duration < 300 for duration in durations)
    return str(sum(durations))
