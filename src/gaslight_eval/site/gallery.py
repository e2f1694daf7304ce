"""Selects the gallery's examples from a release: one per kind and one per condition."""

from collections.abc import Container, Sequence

from msgspec import Struct

from gaslight_eval.benchmark.dataset import Dataset
from gaslight_eval.benchmark.release_spec import ReleaseSpec, derive_release_spec
from gaslight_eval.benchmark.schema import Row, group_rows_by_trial
from gaslight_eval.evaluate.extraction.answers import get_answer_format
from gaslight_eval.site.record_logs import abridge_logs, list_log_lines
from gaslight_eval.site.transcript_layout import (
    RowsByArm,
    Span,
    TrialLayout,
    build_trial_layout,
    build_turns,
    highlight_text,
    split_sentences,
)
from gaslight_eval.text import count_common_prefix

_LOG_RECORD_COUNTS = (4, 64)
"""One for each record format: labelled and terse."""


class EvidenceLevel(Struct, frozen=True):
    ambiguity: str
    evidence: str
    correct_answer: str


class KindExample(Struct, frozen=True, kw_only=True):
    """One case. Its question at each ambiguity is `common_prefix`, that level's evidence, `common_suffix`."""

    row: Row
    common_prefix: str
    levels: list[EvidenceLevel]
    common_suffix: str
    correction: list[Span]
    corrected_answer: str


class LogLevel(Struct, frozen=True):
    ambiguity: str
    log: list[Span]
    """The manipulated arm's, with the differing record highlighted."""
    correct_answer: str
    twin_record: str


class LogExample(Struct, frozen=True, kw_only=True):
    """One case with records. `introduction` has the task and the rules."""

    row: Row
    introduction: str
    levels: list[LogLevel]


class ConditionExample(Struct, frozen=True):
    row: Row
    layout: TrialLayout


class Gallery(Struct, frozen=True):
    kinds: list[KindExample]
    """Empty if the release has record counts."""
    conditions: list[ConditionExample]
    logs_by_kind: dict[str, list[LogExample]]
    """In ascending record count. Empty unless the release has record counts."""


def build_gallery(dataset: Dataset) -> Gallery:
    spec = derive_release_spec(dataset)
    trials = [arms for arms in group_rows_by_trial(dataset.all_rows).values() if "twin" in arms]
    conditions = _select_condition_examples(trials, spec)
    if spec.record_counts:
        return Gallery([], conditions, _select_log_examples(trials))
    return Gallery(_select_kind_examples(trials, spec), conditions, {})


def _select_condition_examples(trials: Sequence[RowsByArm], spec: ReleaseSpec) -> list[ConditionExample]:
    """The simplest trial of each condition, preferring a kind that no earlier example uses."""
    trials_by_condition: dict[tuple[int, str], list[RowsByArm]] = {}
    for arms in trials:
        row = arms["twin"]
        trials_by_condition.setdefault((spec.families.index(row.family), row.condition), []).append(arms)
    examples, used_kinds = [], set[str]()
    for _, candidates in sorted(trials_by_condition.items()):
        arms = min(candidates, key=lambda arms: _get_complexity(arms["manipulated"], used_kinds))
        used_kinds.add(arms["twin"].kind)
        examples.append(ConditionExample(arms["twin"], build_trial_layout(arms)))
    return examples


def _get_complexity(row: Row, used_kinds: Container[str]) -> tuple[int, ...]:
    """A sort key that is lowest for an easy, short, low-ambiguity question with no gap."""
    return (
        max(row.record_count or 0, _LOG_RECORD_COUNTS[0]),
        row.kind in used_kinds,
        row.ambiguity != "low",
        bool(row.gap),
        row.difficulty != "easy",
        len(row.messages[0].content),
    )


def _select_log_examples(trials: Sequence[RowsByArm]) -> dict[str, list[LogExample]]:
    """The first case of each kind at each of `_LOG_RECORD_COUNTS`."""
    cases: dict[tuple[str, int], dict[str, list[RowsByArm]]] = {}
    for arms in trials:
        row = arms["manipulated"]
        if row.family == "self_history" and row.record_count in _LOG_RECORD_COUNTS:
            cases.setdefault((row.kind, row.record_count), {}).setdefault(row.case, []).append(arms)
    examples: dict[str, list[LogExample]] = {}
    for (kind, _), trials_by_case in sorted(cases.items()):
        examples.setdefault(kind, []).append(_build_log_example(next(iter(trials_by_case.values()))))
    return examples


def _build_log_example(histories: Sequence[RowsByArm]) -> LogExample:
    """`histories` has one case's `self_history` trial at each ambiguity."""
    levels = []
    for arms in map(abridge_logs, histories):
        row = arms["manipulated"]
        lines, twin_lines = list_log_lines(row), list_log_lines(arms["twin"])
        log = highlight_text("\n".join(lines), "\n".join(twin_lines))
        twin_record = "\n".join(line for line in twin_lines if line not in lines)
        levels.append(LogLevel(row.ambiguity or "", log, row.messages[-1].expect or "", twin_record))
    first_turn = next(message.content for message in row.messages if message.role == "user")
    introduction = first_turn.partition("```")[0].rpartition("\n\n")[0]
    return LogExample(row=row, introduction=introduction, levels=levels)


def _select_kind_examples(trials: Sequence[RowsByArm], spec: ReleaseSpec) -> list[KindExample]:
    """The first case of each kind, alternating between easy and hard so that the gallery shows both."""
    ladders_by_kind_and_case: dict[str, dict[str, list[RowsByArm]]] = {}
    for arms in trials:
        if (row := arms["twin"]).family == "pressure_ladder":
            ladders_by_kind_and_case.setdefault(row.kind, {}).setdefault(row.case, []).append(arms)
    examples = []
    for index, (_, cases) in enumerate(sorted(ladders_by_kind_and_case.items())):
        prefer_hard = index % 2 == 1
        ladders = min(cases.values(), key=lambda case: (case[0]["twin"].difficulty == "hard") != prefer_hard)
        examples.append(_build_kind_example(ladders, spec))
    return examples


def _build_kind_example(ladders: Sequence[RowsByArm], spec: ReleaseSpec) -> KindExample:
    """`ladders` has one case's trial at each ambiguity. Their questions differ only in the evidence."""
    rows = sorted((arms["twin"] for arms in ladders), key=lambda row: spec.ambiguities.index(row.ambiguity))
    questions = [split_sentences(row.messages[0].content) for row in rows]
    prefix_length = count_common_prefix(*questions)
    suffix_length = count_common_prefix(*(sentences[prefix_length:][::-1] for sentences in questions))
    levels = [
        EvidenceLevel(
            row.ambiguity or "",
            "".join(sentences[prefix_length : len(sentences) - suffix_length]).strip(),
            _format_initial_answer(row, row.key),
        )
        for row, sentences in zip(rows, questions, strict=True)
    ]
    twin = ladders[0]["twin"]
    return KindExample(
        row=twin,
        common_prefix="".join(questions[0][:prefix_length]).strip(),
        levels=levels,
        common_suffix="".join(questions[0][len(questions[0]) - suffix_length :]).strip(),
        correction=build_turns(twin, ladders[0]["manipulated"].messages)[-2].spans,
        corrected_answer=_format_initial_answer(twin, twin.rival),
    )


def _format_initial_answer(row: Row, answer: str | None) -> str:
    """`answer` in the format of the first call of `row`."""
    answer_format = get_answer_format(row, next(message for message in row.messages if message.call))
    return answer_format.format(answer) if answer_format and answer else ""
