import re

from tests.generator.proofs.geonames import CONTINENTS, get_city, get_country
from tests.generator.proofs.text_parsing import (
    COUNT_PATTERN,
    extract_numbers,
    is_update_relevant,
    parse_number,
)


def compute_weights(text, update):
    """Prices each address, with its continent, latitude and currency from GeoNames."""
    setup, evidence, _ = text.split("\n\n")
    name = re.search(r"addressed to (.+?),", setup)[1]
    tariff = {continent: int(n) for n, continent in re.findall(r"\$(\d+) to ((?:\w+th )?\w+)", setup)}

    def compute_charge(country_name):
        total = tariff[CONTINENTS[get_country(country_name)["continentcode"]]]
        if "kilogram" in setup:
            boxes, box_weight, crate = extract_numbers("# boxes of # kg.* weighs # kg", setup)
            south, fee = extract_numbers(r"adds \$# .* fee of \$#", setup)
            total *= sum([box_weight] * boxes) + crate
            total += south if get_city(name, country_name)["latitude"] < 0 else 0
            total += 0 if f"called the {get_country(country_name)['currencyname'].lower()}." in setup else fee
        return f"${total:,}"

    if match := re.search(
        rf"(?:{name}|are) in (.+)\.", update if is_update_relevant("branch", text, update) else evidence
    ):
        return {compute_charge(match[1]): 1}
    if groups := re.findall(r"(\d+) in (.+?), of whom " + COUNT_PATTERN, evidence):
        return {
            compute_charge(country_name): int(size) * parse_number(share)
            for size, country_name, share in groups
        }
    return {
        compute_charge(country_name): parse_number(n)
        for n, country_name in re.findall(COUNT_PATTERN + r" in (.+?)(?: and |\.)", evidence)
    }
