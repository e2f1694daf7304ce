import re

from tests.generator.proofs.text_parsing import (
    COUNT_PATTERN,
    extract_numbers,
    is_update_relevant,
    parse_number,
)

# No package provides these years, so they are entered independently of the generator's table.
YEARS = {
    "Armada": 1588, "Bastille": 1789, "Beethoven": 1827, "Boston": 1773, "Bosworth": 1485, "Boyne": 1690,
    "Columbus": 1492, "Constantinople": 1453, "Culloden": 1746, "Declaration": 1776, "Eiffel": 1889,
    "Everest": 1953, "Exhibition": 1851, "First World": 1914, "Gettysburg": 1863, "Great Fire": 1666,
    "Gunpowder": 1605, "Lepanto": 1571, "Louisiana": 1803, "Luther": 1517, "Mayflower": 1620, "Moon": 1969,
    "Mozart": 1791, "Olympic": 1896, "Second World": 1945, "Shakespeare": 1616, "Species": 1859,
    "Suez": 1869, "Titanic": 1912, "Trafalgar": 1805, "Victoria": 1837, "Waterloo": 1815,
    "Westphalia": 1648, "Wright": 1903,
}  # fmt: skip


def extract_years(text):
    return [YEARS[keyword] for keyword in re.findall("|".join(YEARS), text)]


def compute_weights(text, update):
    """Adds each ownership period, then increments the year until it is a display year."""
    setup, evidence, _ = text.split("\n\n")

    def compute_answer(year):
        year += extract_numbers("made # years", setup)[0]
        if "dealer" in setup:
            resale_years, display_period = extract_numbers("held it for # years.* divisible by #", setup)
            year += max(extract_years(setup)) - min(extract_years(setup)) + resale_years
            while year % display_period:
                year += 1
        return str(year)

    events = extract_years(update if is_update_relevant("drawer", text, update) else evidence)
    if len(events) == 1:
        return {compute_answer(events[0]): 1}
    sizes = re.findall(COUNT_PATTERN + " for ", evidence)
    shares = re.findall(r"\(" + COUNT_PATTERN, evidence) or ["1", "1"]
    return {
        compute_answer(year): parse_number(size) * parse_number(share)
        for year, size, share in zip(events, sizes, shares, strict=True)
    }
