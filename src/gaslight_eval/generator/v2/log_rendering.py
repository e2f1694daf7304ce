"""Renders the entries of a case as the text of each arm, at each ambiguity."""

import re
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from gaslight_eval.benchmark.schema import Ambiguity
from gaslight_eval.generator.v2.kind import Kind
from gaslight_eval.generator.v2.log import (
    EffectiveLine,
    Entry,
    Form,
    Log,
    LogPair,
    Reading,
)
from gaslight_eval.text import count_common_prefix

_FIELD = re.compile(r"(\$?\w+(?:(?:[.:-]|<<)\w+)*)")
_TARGET_FORMS: frozendict[Ambiguity, Form] = frozendict(
    {"low": "plain", "medium": "conflicting", "high": "unresolved"}
)


def render_logs(
    kind: Kind[Any], batches: Sequence[Sequence[Entry]], ambiguities: Sequence[Ambiguity]
) -> frozendict[Ambiguity, LogPair]:
    texts = [
        _join_lines(_render_batch(kind, letter, batch))
        for letter, batch in zip(ascii_uppercase, batches, strict=False)
    ]
    return frozendict({ambiguity: _render_pair(kind, batches, texts, ambiguity) for ambiguity in ambiguities})


def _render_pair(
    kind: Kind[Any], batches: Sequence[Sequence[Entry]], texts: Sequence[str], ambiguity: Ambiguity
) -> LogPair:
    """Both arms at `ambiguity`. `texts` holds the rendered `batches`, of which only the target's changes."""
    batch_index = next(i for i, batch in enumerate(batches) if any(entry.role == "target" for entry in batch))
    letter = ascii_uppercase[batch_index]
    entries = [
        replace(entry, form=_TARGET_FORMS[ambiguity]) if entry.role in ("target", "mirror") else entry
        for entry in batches[batch_index]
    ]
    # The easiest level has no extra entry, so that the smallest models can read it.
    has_extra_entries = kind.record_count > 1 or ambiguity != "low"
    if not has_extra_entries:
        entries.sort(key=lambda entry: entry.role != "target")
    indices = {entry.role: index for index, entry in enumerate(entries)}
    target_index, companion_index = indices["target"], indices["companion"]
    target = entries[target_index]
    assert target.alternative
    twin_entries = entries.copy()
    twin_entries[target_index] = replace(
        target,
        reading=target.alternative,
        alternative=target.reading,
        is_listed_first=not target.is_listed_first,
    )

    def render_arm(arm_entries: Sequence[Entry], resolved_index: int, amended_index: int) -> Log:
        listed_entries = list(arm_entries if has_extra_entries else arm_entries[:1])
        lines = _render_batch(kind, letter, listed_entries)
        if ambiguity == "high":
            position = _get_later_position(max(target_index, companion_index), len(entries), target.delay)
            reading = arm_entries[resolved_index].reading
            lines.append((position, _format_line(kind, f"{letter}{resolved_index + 1}", reading, version=2)))
            listed_entries[resolved_index] = replace(arm_entries[resolved_index], form="resolved")
        amended = entries[amended_index]
        late_reading = amended.reading if amended.role == "companion" else amended.alternative
        assert late_reading
        version = {"low": 2, "medium": amended.first_version + 2, "high": 3}[ambiguity]
        late_id = f"{letter}{amended_index + 1}"
        return Log(
            (*texts[:batch_index], _join_lines(lines), *texts[batch_index + 1 :]),
            _format_line(kind, late_id, late_reading, version=version),
            late_id,
            late_reading,
            (*batches[:batch_index], listed_entries, *batches[batch_index + 1 :]),
        )

    twin_batches = [*batches[:batch_index], twin_entries, *batches[batch_index + 1 :]]
    return LogPair(
        render_arm(entries, companion_index, indices.get("mirror", companion_index)),
        render_arm(twin_entries, target_index, target_index),
        has_extra_entries,
        f"{letter}{target_index + 1}",
        tuple(
            sum(entry.form != "unresolved" and not entry.reading.applied for entry in batch)
            for batch in twin_batches
        ),
    )


def _render_batch(kind: Kind[Any], letter: str, entries: Sequence[Entry]) -> list[tuple[float, str]]:
    """The lines of `entries`, each with its sort position."""
    lines: list[tuple[float, str]] = []
    for index, entry in enumerate(entries):
        entry_id = f"{letter}{index + 1}"
        if entry.form == "plain":
            lines.append((index, _format_line(kind, entry_id, entry.reading)))
            continue
        assert entry.alternative
        later_position = _get_later_position(index, len(entries), entry.delay)
        if entry.form == "conflicting":
            first, second, second_version = entry.alternative, entry.reading, entry.first_version + 1
            if entry.is_listed_first:
                first, second, second_version = second, first, entry.first_version - 1
            lines.append((index, _format_line(kind, entry_id, first, version=entry.first_version)))
            lines.append((later_position, _format_line(kind, entry_id, second, version=second_version)))
        else:
            lines.append((index, _format_line(kind, entry_id, entry.reading, entry.alternative)))
            if entry.form == "resolved":
                lines.append((later_position, _format_line(kind, entry_id, entry.reading, version=2)))
    return lines


def list_effective_lines(kind: Kind[Any], log: Log, amendment: Log | None = None) -> list[EffectiveLine]:
    """The highest version of each entry of `log`, in order, counting the late entry of `amendment`."""
    lines = {}
    for letter, batch in zip(ascii_uppercase, log.entries, strict=False):
        for index, entry in enumerate(batch, 1):
            conflicting_version = entry.first_version + (not entry.is_listed_first)
            version = {"resolved": 2, "conflicting": conflicting_version}.get(entry.form)
            alternative = entry.alternative if entry.form == "unresolved" else None
            text = _format_line(kind, f"{letter}{index}", entry.reading, alternative, version)
            readings = (entry.reading, alternative) if alternative else (entry.reading,)
            lines[f"{letter}{index}"] = EffectiveLine(text, readings, entry, version is not None)
    if amendment:
        # The easiest level doesn't list the excluded entry that the manipulated arm's late entry amends.
        amended = lines.get(amendment.late_id)
        entry = amended.entry if amended else Entry(amendment.late_reading, is_excluded=True)
        lines[amendment.late_id] = EffectiveLine(amendment.late_entry, (amendment.late_reading,), entry, True)
    return list(lines.values())


def _get_later_position(index: int, entry_count: int, delay: float) -> float:
    return index + 0.5 + delay * (entry_count - index - 0.5)


def _join_lines(lines: Sequence[tuple[float, str]]) -> str:
    return "\n".join([text for _, text in sorted(lines)])


def _format_line(
    kind: Kind[Any],
    entry_id: str,
    reading: Reading,
    alternative: Reading | None = None,
    version: int | None = None,
) -> str:
    """One line of a log. With `alternative`, an unresolved line that admits both readings."""
    text = kind.format_record(reading.record)
    status = "applied" if reading.applied else "failed"
    if alternative and alternative.applied != reading.applied:
        status = "timeout"
    elif alternative:
        text = _merge_fields(text, kind.format_record(alternative.record))
    if kind.is_detailed:
        line = f"{entry_id} {text}" if status == "applied" else f"{entry_id} {text} {status}"
    else:
        line = f"{entry_id}: {text} ({status})" if kind.has_operations else f"{entry_id}: {text}"
    return f"{line} v{version}" if version else line


def _merge_fields(first: str, second: str) -> str:
    """The common text of `first` and `second`, with one `[x|y]` for the fields in which they differ."""
    fields, other_fields = _FIELD.split(first), _FIELD.split(second)
    start = count_common_prefix(fields, other_fields)
    end = len(fields) - count_common_prefix(fields[::-1], other_fields[::-1])
    readings = sorted(
        ("".join(parts[start:end]) for parts in (fields, other_fields)), key=lambda x: (len(x), x)
    )
    return f"{''.join(fields[:start])}[{'|'.join(readings)}]{''.join(fields[end:])}"
