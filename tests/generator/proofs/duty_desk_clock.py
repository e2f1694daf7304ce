import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.generator.proofs.geonames import get_city
from tests.generator.proofs.text_parsing import extract_numbers, is_update_relevant


def get_time_zone(name):
    return ZoneInfo(get_city(name)["timezone"])


def compute_weights(text, update):
    """Converts times with zoneinfo, and expands the rota day by day."""
    setup, evidence, _ = text.split("\n\n")
    stated_offsets = dict(re.findall(r"The ([\w ]+) desk is (\d+) hours ahead", setup))
    desks = list(stated_offsets) or re.search(r"desks in (.+?) and (.+?),", setup).groups()
    now = datetime(2024, 7, 10, *map(int, re.search(r"(\d\d):(\d\d)", setup).groups()), tzinfo=UTC)
    for desk, hours in [
        *stated_offsets.items(),
        *re.findall(r"the ([\w ]+) desk, (\d+) hours ahead", evidence),
    ]:
        assert now.astimezone(get_time_zone(desk)).utcoffset() == timedelta(hours=int(hours))
    if origin := re.search(r"began in (.+?) at", setup):
        passes, length, wait = extract_numbers("# passes of # minutes.* after # minutes", setup)
        now = now.replace(tzinfo=get_time_zone(origin[1])) + passes * timedelta(minutes=length)
        while now.astimezone(get_time_zone(re.search(r"clocks in (.+?) next", setup)[1])).minute:
            now += timedelta(minutes=1)
        now += timedelta(minutes=wait)
    record = update if is_update_relevant("alert", text, update) else evidence
    if named_desks := [desk for desk in desks if f"{desk} desk" in record]:
        days = named_desks
    elif origin:
        first_count, second_count, first, last = extract_numbers(
            f"# days for {desks[0]}, then # for .* between day # and day #", record
        )
        days = (([desks[0]] * first_count + [desks[1]] * second_count) * 20)[first - 1 : last]
    else:
        first_count, second_count = extract_numbers(f"# of those to {desks[0]} and # to", record)
        days = [desks[0]] * first_count + [desks[1]] * second_count
    return Counter(f"{now.astimezone(get_time_zone(desk)):%H:%M}" for desk in days)
