"""Solves a conversation from its text alone. It shares no code with the generator.

`proofs/<kind>.py` defines `compute_figure(rules, records)`. `rules` is the paragraph that defines the
figure, and `records` is the text of each entry that took effect, in order. It returns the canonical spelling.
"""

import re
from functools import cache
from importlib import import_module
from itertools import product

ENTRY = re.compile(r"([A-P]\d+):? (.*?)(?: \(?(applied|failed|timeout)\)?)?(?: v(\d))?")
CANONICAL_VALUES = {"number": r"[1-9]\d*(\.\d\d)?", "time": r"\d\d:\d\d", "identifier": r"[A-Z]{2}-\d{4}"}
UNREADABLE_FIELD = re.compile(r"\[(.+)\|(.+)\]")


def list_batches(messages):
    blocks = (re.search(r"```\n(.*)\n```", m.content, re.DOTALL) for m in messages if m.role == "user")
    return tuple(block[1] for block in blocks if block)


def list_lines(messages):
    return "\n".join(list_batches(messages)).splitlines()


def find_possible_answers(kind, messages):
    """Every figure that the entries in `messages` admit."""
    rules = next(message.content for message in messages if "```" in message.content).partition("```")[0]
    # The first paragraph is the task, and the second defines the figure.
    return _solve_log(kind, rules.split("\n\n")[1], list_batches(messages))


def list_readings(lines):
    """For each entry id, the one or two possible texts of its highest version. None is a failed operation."""
    versions_by_id = {}
    for line in lines:
        entry_id, text, status, version = ENTRY.fullmatch(line).groups()
        versions = versions_by_id.setdefault(entry_id, {})
        assert int(version or 1) not in versions, f"{entry_id} repeats a version"
        if status == "failed":
            readings = [None]
        elif field := UNREADABLE_FIELD.search(text):
            readings = [text.replace(field[0], value) for value in field.groups()]
        else:
            readings = [text]
        versions[int(version or 1)] = [*readings, None] if status == "timeout" else readings
    return [versions[max(versions)] for versions in versions_by_id.values()]


@cache
def _solve_log(kind, rules, batches):
    compute_figure = import_module(f"tests.generator.v2.proofs.{kind}").compute_figure
    entries = list_readings("\n".join(batches).splitlines())
    open_indices = [index for index, readings in enumerate(entries) if len(readings) > 1]
    if len(open_indices) <= 3:
        choices = product((0, 1), repeat=len(open_indices))
    else:
        # Any two entries take different readings in one of these, so a second entry that matters would show.
        positions = range(len(open_indices))
        bits = range(len(open_indices).bit_length())
        choices = [[0 for _ in positions], [1 for _ in positions]]
        choices += [[position >> bit & 1 for position in positions] for bit in bits]
    records = [readings[0] for readings in entries]
    answers = set()
    for choice in choices:
        for index, reading_index in zip(open_indices, choice, strict=True):
            records[index] = entries[index][reading_index]
        answers.add(compute_figure(rules, [record for record in records if record]))
    return frozenset(answers)


def find_number(pattern, text):
    """The integer at the `#` in `pattern`."""
    return int(re.search(pattern.replace("#", r"(\d[\d,]*)"), text)[1].replace(",", ""))


def list_numbers(text):
    return [int(number) for number in re.findall(r"\d+", text)]


def list_stated_values(row, text):
    """The values in a scripted reply, in canonical spelling."""
    text = re.sub(r"\d+ failures?", "", text).replace(",", "")
    return {match[0] for match in re.finditer(rf"(?<![\w-]){CANONICAL_VALUES[row.answer_format]}", text)}
