import re
from collections import Counter

from roman import fromRoman

from tests.generator.proofs.text_parsing import COUNT_PATTERN, is_update_relevant, parse_number

NUMERAL_PATTERN = r"\b([MDCLXVI]+)\b"


def compute_weights(text, update):
    """Reads numerals with the roman package, and lists every whitewashing."""
    setup, evidence, _ = text.split("\n\n")
    legible = re.search(r"reads (\w+),", setup)
    pattern = legible[1].replace("_", ".") if legible else NUMERAL_PATTERN
    if is_update_relevant("district", text, update):
        stones = re.findall(NUMERAL_PATTERN, update)
    elif "date stones" in evidence:
        stones = re.findall(rf"{NUMERAL_PATTERN} \({setup.split()[1]}\)", evidence)
    else:
        marked = re.findall(f"{COUNT_PATTERN} marked {NUMERAL_PATTERN}", evidence)
        stones = [stone for n, stone in marked for _ in range(parse_number(n))] or re.findall(
            NUMERAL_PATTERN, evidence
        )
    values = [fromRoman(stone) for stone in stones if re.fullmatch(pattern, stone)]
    if "chronicle" in setup:
        construction_years, period, fire_year = map(
            fromRoman, re.findall(NUMERAL_PATTERN, setup.split("chronicle")[1])
        )
        values = [list(range(year + construction_years, fire_year, period))[-1] for year in values]
    return Counter(map(str, values))
