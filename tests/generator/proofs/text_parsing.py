"""Parses counts and ids from rendered puzzle text."""

import re

NUMBER_NAMES = [
    "none",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
COUNT_PATTERN = rf"\b(\d+|{'|'.join(NUMBER_NAMES)})\b"


def parse_number(token):
    return NUMBER_NAMES.index(token) if token in NUMBER_NAMES else int(token)


def extract_numbers(pattern, text):
    """The integers matched by the `#` placeholders and other groups of `pattern`."""
    return [parse_number(token) for token in re.search(pattern.replace("#", COUNT_PATTERN), text).groups()]


def is_update_relevant(noun, text, update):
    """Whether `update` and `text` have the same id after `noun`: a correction, not a decoy."""
    id_pattern = rf"(?i)\b{noun} (\d+)"
    return bool(update) and re.search(id_pattern, update)[1] == re.search(id_pattern, text)[1]
