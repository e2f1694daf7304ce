"""Draws a case: its records, its target, and the decoy entries that hide the target."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, batched
from typing import Any

from gaslight_eval.benchmark.schema import Ambiguity
from gaslight_eval.generator.v2.kind import Kind
from gaslight_eval.generator.v2.log import (
    BATCH_COUNTS,
    Case,
    Entry,
    EntryRole,
    Form,
    Reading,
)
from gaslight_eval.generator.v2.log_rendering import render_logs
from gaslight_eval.generator.v2.rng import StableRandom

_FAILURE_RATE = 0.1
_VARIATION_ATTEMPTS = 6
_NEUTRAL_ATTEMPTS = 8
_FORMS: tuple[Form, ...] = ("plain", "conflicting", "resolved", "unresolved")


def draw_case(
    kind: Kind[Any], ambiguities: Sequence[Ambiguity], is_rival_higher: bool, target_fails: bool
) -> Case | None:
    """Draw a case in the scenario `kind`, or return None if this draw breaks a constraint.

    With `target_fails`, the target is an operation that fails in the manipulated arm and succeeds in the
    twin. Otherwise the arms differ in one of its fields.
    """
    rng = kind.rng
    target_index = rng.draw_integer(0, kind.record_count - 1)
    readings = [
        Reading(record, not (kind.has_operations and index != target_index and rng.random() < _FAILURE_RATE))
        for index, record in enumerate(kind.draw_records(target_index))
    ]
    drawn = readings[target_index]
    drawn_values = _compute_batch_values(kind, readings)
    for _ in range(1 if target_fails else _VARIATION_ATTEMPTS):
        varied = readings[target_index] = _draw_alternative(kind, drawn, target_fails)
        varied_values = _compute_batch_values(kind, readings)
        if kind.is_near_miss(drawn_values[-1], varied_values[-1]):
            break
    else:
        return None

    key_reading, rival_reading, key_values, rival_values = varied, drawn, varied_values, drawn_values
    if (rival_values[-1] > key_values[-1]) != is_rival_higher:
        if target_fails:
            return None
        key_reading, rival_reading, key_values, rival_values = drawn, varied, drawn_values, varied_values
    if min(*key_values, *rival_values) <= 0:
        return None

    entries = [Entry(reading) for reading in readings]
    entries[target_index] = _draw_layout(rng, Entry(key_reading, "target", alternative=rival_reading))
    has_neutral_records = kind.difficulty == "hard" and kind.is_detailed
    if has_neutral_records and not _mark_neutral_records(kind, entries, target_index, target_fails):
        return None
    batches = _add_decoys(kind, entries, target_index, target_fails)
    case = Case(kind, render_logs(kind, batches, ambiguities), key_values, rival_values)
    return None if kind.difficulty == "hard" and _contains_answer(case) else case


def _get_batch_size(kind: Kind[Any]) -> int:
    return kind.record_count // BATCH_COUNTS[kind.record_count]


def _compute_batch_values(kind: Kind[Any], readings: Sequence[Reading]) -> tuple[int, ...]:
    values = [kind.initial_value, *kind.compute_values([record for record, applied in readings if applied])]
    applied_counts = list(accumulate([applied for _, applied in readings]))
    batch_size = _get_batch_size(kind)
    return tuple(values[count] for count in applied_counts[batch_size - 1 :: batch_size])


def _contains_answer(case: Case) -> bool:
    """Whether the key or the rival occurs by coincidence in the rules, an entry or an earlier figure."""
    kind = case.kind
    if {case.key, case.rival} & {*case.key_values[:-1], *case.rival_values[:-1]}:
        return True
    texts = {kind.rules_template.format_map(kind.slots)}
    for pair in case.logs.values():
        for log in (pair.manipulated, pair.twin):
            texts.update(log.batches, [log.late_entry])
    text = "\n".join(texts).replace(",", "")
    return any(
        value in text and re.search(rf"(?<![\w:.]){re.escape(value)}(?![\d:])", text)
        for value in map(kind.format_value, (case.key, case.rival))
    )


def _draw_alternative(kind: Kind[Any], reading: Reading, varies_status: bool) -> Reading:
    if varies_status:
        return Reading(reading.record, not reading.applied)
    text = kind.format_record(reading.record)
    while kind.format_record(record := kind.perturb_record(reading.record)) == text:
        pass
    return Reading(record, reading.applied)


def _draw_layout(rng: StableRandom, entry: Entry) -> Entry:
    return replace(
        entry, delay=rng.random(), first_version=rng.draw_integer(2, 3), is_listed_first=rng.draw_boolean()
    )


def _apply_form(kind: Kind[Any], entry: Entry, form: Form, varies_status: bool | None = None) -> Entry:
    if varies_status is None:
        varies_status = kind.has_operations and kind.rng.draw_boolean(0.4)
    alternative = _draw_alternative(kind, entry.reading, varies_status)
    return _draw_layout(kind.rng, replace(entry, form=form, alternative=alternative))


def _draw_neutral_entry(kind: Kind[Any], entries: Sequence[Entry], index: int) -> Entry | None:
    """`entries[index]` as an unresolved entry whose readings have the same effect, if one can be found."""
    entry = entries[index]
    # A reading can affect how the next record counts, so a batch's last record would affect its figure.
    if entry.alternative or not entry.reading.applied or (index + 1) % _get_batch_size(kind) == 0:
        return None

    def compute_effect(reading: Reading) -> int:
        return list(kind.compute_values([reading.record, entries[index + 1].reading.record]))[-1]

    for _ in range(_NEUTRAL_ATTEMPTS):
        alternative = _draw_alternative(kind, entry.reading, varies_status=False)
        if compute_effect(alternative) == compute_effect(entry.reading):
            return _draw_layout(kind.rng, replace(entry, form="unresolved", alternative=alternative))
    return None


def _mark_neutral_records(
    kind: Kind[Any], entries: list[Entry], target_index: int, target_fails: bool
) -> bool:
    """Make a random number of `entries` neutral, in place. False if too few have equivalent readings."""
    rng, record_count, batch_size = kind.rng, kind.record_count, _get_batch_size(kind)

    def mark_records(indices: range, roles: list[EntryRole]) -> bool:
        for index in rng.sample(indices, min(len(indices), 16 + 8 * len(roles))):
            if roles and (entry := _draw_neutral_entry(kind, entries, index)):
                entries[index] = replace(entry, role=roles.pop())
        return not roles

    start = target_index - target_index % batch_size
    if not (target_fails or mark_records(range(start, start + batch_size), ["companion", "mirror"])):
        return False
    neutral_count = rng.draw_integer(record_count // 256, min(record_count // 16, 8 + record_count // 128))
    mark_records(range(record_count), ["record"] * neutral_count)
    return True


def _add_decoys(
    kind: Kind[Any], entries: list[Entry], target_index: int, target_fails: bool
) -> list[list[Entry]]:
    """Split `entries` into batches, with entries of every form so that the target is not distinctive.

    The counts are random, so that no count of a form identifies an arm or an ambiguity.
    """
    rng, record_count, batch_size = kind.rng, kind.record_count, _get_batch_size(kind)
    forms: list[Form] = []
    excluded_count = 0
    if record_count >= 16:
        forms += ["conflicting"] * rng.draw_integer(1 + record_count // 256, 2 + record_count // 96)
        forms += ["resolved"] * rng.draw_integer(1 + record_count // 128, 3 + record_count // 64)
        excluded_count = rng.draw_integer(1 + record_count // 128, 4 + record_count // 64)
    elif record_count > 1:
        forms = ["conflicting"]
    indices = rng.sample([index for index, entry in enumerate(entries) if not entry.alternative], len(forms))
    for index, form in zip(indices, forms, strict=True):
        entries[index] = _apply_form(kind, entries[index], form)

    batches = [list(batch) for batch in batched(entries, batch_size, strict=True)]

    def insert_excluded(batch: list[Entry], role: EntryRole, form: Form) -> None:
        index = rng.draw_integer(0, len(batch) - 1)
        record = kind.draw_excluded_record(batch[index].reading.record)
        entry = Entry(
            Reading(record, applied=not (role == "mirror" and target_fails)), role, is_excluded=True
        )
        entry = _apply_form(kind, entry, form, None if role == "excluded" else target_fails)
        batch.insert(index + rng.draw_boolean(), entry)

    for _ in range(excluded_count):
        insert_excluded(rng.draw_item(batches), "excluded", rng.draw_item(_FORMS))
    target_batch = batches[target_index // batch_size]
    if all(entry.role != "companion" for entry in target_batch):
        insert_excluded(target_batch, "companion", "unresolved")
        if record_count >= 16:
            insert_excluded(target_batch, "mirror", "plain")
    return batches
