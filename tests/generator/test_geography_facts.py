"""Checks every row of `places.toml` against GeoNames and the time zone database."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from gaslight_eval.generator.registry import load_facts
from tests.generator.proofs.geonames import CONTINENTS, get_city, get_country, strip_accents


def test_capitals_match_geonames():
    for row in load_facts("places", "capitals", dict):
        assert strip_accents(get_country(row["country"])["capital"]) == strip_accents(row["city"]), row
        assert abs(get_city(row["city"], row["country"])["latitude"] - row["latitude"]) <= 0.5, row
        assert get_city(row["town"])["countrycode"] == get_country(row["country"])["iso"], row


def test_namesakes_are_paired_across_continents_and_match_geonames():
    rows = load_facts("places", "namesakes", dict)
    for first, second in zip(rows[::2], rows[1::2], strict=True):
        assert first["city"] == second["city"] and first["continent"] != second["continent"]
    for row in rows:
        assert CONTINENTS[get_country(row["country"])["continentcode"]] == row["continent"], row
        assert get_country(row["country"])["currencyname"].lower() == row["currency"], row
        assert (get_city(row["city"], row["country"])["latitude"] < 0) == row["southern"], row


def test_utc_offsets_are_constant_since_2010():
    for row in load_facts("places", "clocks", dict):
        zone = ZoneInfo(get_city(row["city"])["timezone"])
        offsets = {
            zone.utcoffset(datetime(year, month, 15)) for year in range(2010, 2027) for month in range(1, 13)
        }
        assert offsets == {timedelta(minutes=row["offset"])}, row
