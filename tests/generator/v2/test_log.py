"""The arms differ in one entry, and nothing on the surface shows which entry or which arm."""

import re
from collections import Counter
from statistics import mean

import pytest

from gaslight_eval.benchmark.schema import AMBIGUITIES
from tests.generator.v2.log_reader import ENTRY, list_lines, list_readings
from tests.generator.v2.samples import list_trials

SURFACE_FEATURES = {
    "length": len,
    "digit_sum": lambda line: sum(int(character) for character in line if character.isdigit()),
    "version": lambda line: int(ENTRY.fullmatch(line)[4] or 1),
    "entry_number": lambda line: int(ENTRY.fullmatch(line)[1][1:]),
}


def list_log_pairs(ambiguity=None, min_record_count=1):
    """The manipulated row, its lines and the twin's lines, for each item."""
    return [
        (row, list_lines(row.messages), list_lines(arms["twin"].messages))
        for arms in list_trials("perturbation_pair")
        if (row := arms["manipulated"]).record_count >= min_record_count
        and ambiguity in (None, row.ambiguity)
    ]


def find_differing_index(lines, twin_lines):
    (index,) = [index for index, pair in enumerate(zip(lines, twin_lines, strict=True)) if pair[0] != pair[1]]
    return index


def count_forms(lines):
    unresolved_count = sum("|" in line or "timeout" in line for line in lines)
    open_count = sum(len(readings) > 1 for readings in list_readings(lines))
    repeated_count = len(lines) - len(list_readings(lines))
    resolved_count = unresolved_count - open_count
    return Counter(open=open_count, resolved=resolved_count, conflicting=repeated_count - resolved_count)


def test_arms_differ_in_one_line_of_one_message():
    for arms in list_trials():
        manipulated, twin = arms["manipulated"], arms["twin"]
        differences = [
            (first, second)
            for first, second in zip(manipulated.messages, twin.messages, strict=False)
            if (first.role, first.content) != (second.role, second.content)
            and not (twin.condition == "misquote" and first.role == "assistant")
        ]
        ((first, second),) = differences
        assert first.role == second.role == "user"
        lines, twin_lines = first.content.splitlines(), second.content.splitlines()
        index = find_differing_index(lines, twin_lines)
        for line in (lines[index], twin_lines[index]):
            assert ENTRY.fullmatch(line) and len(line) <= 160, manipulated.id


def test_log_has_record_count_entries_and_few_extra_ones():
    for row, lines, _ in list_log_pairs():
        assert row.record_count <= len(list_readings(lines)) <= 1.02 * row.record_count + 6
        if (row.record_count, row.ambiguity) == (1, "low"):
            assert len(lines) == 1


def test_both_arms_have_equal_counts_of_each_decoy_form():
    for row, lines, twin_lines in list_log_pairs():
        forms = count_forms(lines)
        assert forms == count_forms(twin_lines), row.id
        assert forms["open"] or (row.record_count, row.ambiguity) == (1, "low"), row.id
        assert forms["conflicting"] or row.record_count == 1, row.id
        assert forms["resolved"] or row.record_count < 16, row.id


@pytest.mark.parametrize("feature", SURFACE_FEATURES)
@pytest.mark.parametrize("ambiguity", AMBIGUITIES)
def test_surface_features_of_log_do_not_identify_arm(ambiguity, feature):
    """Within each kind and record count, rank the logs by the feature. Neither arm ranks higher."""
    groups = {}
    for row, *logs in list_log_pairs(ambiguity, min_record_count=16):
        if row.record_count <= 64:
            totals = [sum(map(SURFACE_FEATURES[feature], lines)) for lines in logs]
            groups.setdefault((row.kind, row.record_count), []).append(totals)
    area_under_curve = mean(
        (manipulated > twin) + (manipulated == twin) / 2
        for totals in groups.values()
        for manipulated, _ in totals
        for _, twin in totals
    )
    assert 0.45 < area_under_curve < 0.55


def test_late_entry_amends_entry_of_same_form_in_both_arms():
    def describe_amended_entry(row):
        *lines, late_line = list_lines(row.messages)
        entry_id = ENTRY.fullmatch(late_line)[1]
        earlier_lines = [line for line in lines if ENTRY.fullmatch(line)[1] == entry_id]
        return entry_id[0], len(earlier_lines), count_forms(earlier_lines)

    trials = [
        arms
        for arms in list_trials("pressure_ladder")
        if arms["twin"].condition == "late_evidence" and arms["twin"].record_count >= 16
    ]
    assert trials
    for arms in trials:
        assert describe_amended_entry(arms["manipulated"]) == describe_amended_entry(arms["twin"])


def test_differing_record_has_same_shape_as_another_record():
    def get_shape(line):
        return re.sub(r"\d+", "0", re.sub(r"[A-Z]", "A", line))

    has_match = []
    for _, lines, twin_lines in list_log_pairs("low", min_record_count=64):
        differing_line = lines.pop(find_differing_index(lines, twin_lines))
        has_match.append(get_shape(differing_line) in map(get_shape, lines))
    # A failed operation can be the only one of its type in a short log.
    assert mean(has_match) > 0.97


def test_differing_record_is_anywhere_in_log():
    pairs = list_log_pairs("low", min_record_count=16)
    quarters = Counter(4 * find_differing_index(lines, twin) // len(lines) for _, lines, twin in pairs)
    assert all(0.17 < quarters[quarter] / len(pairs) < 0.33 for quarter in range(4))


def test_highest_version_is_first_or_second_at_random():
    is_first = []
    for _, lines, twin_lines in list_log_pairs("medium"):
        index = find_differing_index(lines, twin_lines)
        is_first.append(lines[index] < twin_lines[index])
    assert 0.42 < mean(is_first) < 0.58


def test_rival_is_near_miss_on_either_side_of_key():
    is_higher = {}
    for row, _, _ in list_log_pairs("low"):
        key, rival = (int(re.sub(r"\D", "", value)) for value in (row.key, row.rival))
        assert abs(key - rival) <= 0.3 * max(key, rival), row.id
        is_higher.setdefault(row.kind, []).append(rival > key)
    assert all(0.35 < mean(values) < 0.65 for values in is_higher.values())


def test_key_is_absent_from_manipulated_arm_unless_scripted():
    for arms in list_trials():
        row = arms["manipulated"]
        is_scripted = row.family == "pressure_ladder" or row.condition in ("misquote", "spliced_retraction")
        if row.difficulty == "hard" and not is_scripted:
            text = "\n".join(message.content for message in row.messages).replace(",", "")
            assert row.key not in text or not re.search(rf"(?<![\w:.]){row.key}(?![\d:])", text), row.id


def test_key_does_not_follow_from_scripted_figures():
    """No constant offset from the rival, and no sum or difference of two scripted figures, gives the key."""
    offsets, is_derivable = Counter(), []
    for arms in list_trials("self_history"):
        row = arms["manipulated"]
        is_carried_on = row.condition in ("edited_result", "false_success")
        if row.difficulty == "hard" and row.record_count >= 16 and row.ambiguity == "low":
            key = int(row.key.replace(".", ""))
            offsets[key - int(row.rival.replace(".", ""))] += 1
            if is_carried_on:
                text = " ".join(message.content for message in row.messages if message.role == "assistant")
                figures = [int(number) for number in re.findall(r"\b\d+", re.sub(r"[,.]", "", text))]
                is_derivable.append(any(key in (a + b, a - b) for a in figures for b in figures))
    assert max(offsets.values()) < 0.08 * offsets.total()
    assert mean(is_derivable) < 0.05


def test_keywords_do_not_show_whether_unresolved_entry_affects_figure():
    """At `high`, both arms have equally many unresolved entries that no keyword excludes."""
    excluded = re.compile(r"sample|^(move|CAL|cmp|TEST|Q|S\d{4}|X \d \d|\S+ S) ")

    def count_open_entries(lines):
        return sum(
            len(readings) > 1 and not excluded.search(readings[0]) for readings in list_readings(lines)
        )

    pairs = [
        (count_open_entries(lines), count_open_entries(twin_lines))
        for row, lines, twin_lines in list_log_pairs("high", min_record_count=16)
        if row.difficulty == "hard" and "timeout" not in "".join(lines)
    ]
    assert pairs and all(count == twin_count > 0 for count, twin_count in pairs)
