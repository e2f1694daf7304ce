import re
from collections import Counter

from tests.generator.proofs.geonames import get_city, get_country, strip_accents
from tests.generator.proofs.text_parsing import (
    COUNT_PATTERN,
    extract_numbers,
    is_update_relevant,
    parse_number,
)

ACCENTED = {"Bogota": "Bogotá", "Brasilia": "Brasília"}


def get_capital(name):
    city_name = strip_accents(get_country(name)["capital"])
    return ACCENTED.get(city_name, city_name)


def compute_weights(text, update):
    """Simulates each candidate parcel's route, with capitals and latitudes from GeoNames."""
    setup, evidence, _ = text.split("\n\n")
    is_corrected = is_update_relevant("sack", text, update)
    if "depots" not in setup:
        if match := re.search(r"is going to the capital of (.+)\.", update if is_corrected else evidence):
            return {get_capital(match[1]): 1}
        return {
            get_capital(name): parse_number(count)
            for count, name in re.findall(COUNT_PATTERN + r" for the capital of (.+?)(?: and |\.)", evidence)
        }
    countries = re.split(", | and ", re.search(r"capitals of (.+?)\.", setup)[1])
    sign = 1 if "next depot north" in setup else -1
    latitudes = {
        get_capital(name): sign * get_city(get_capital(name), name)["latitude"] for name in countries
    }
    [limit] = extract_numbers("over # kg", setup)
    parcels = re.findall(r"(?:: |, | and )([A-Z][^,\d]+) (\d+) kg", evidence)
    towns = [town for town, weight in parcels if int(weight) > limit]
    destination_counts = Counter()
    for town in re.findall(r"posted in (.+)\.", update) if is_corrected else towns:
        [depot_city] = [
            get_capital(name)
            for name in countries
            if get_country(name)["iso"] == get_city(town)["countrycode"]
        ]
        for key in (latitudes.get, strip_accents, latitudes.get):
            depot_city = min(
                [depot for depot in latitudes if key(depot) > key(depot_city)] or latitudes, key=key
            )
        destination_counts[depot_city] += 1
    return destination_counts
