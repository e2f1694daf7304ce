"""The scripted assistant gives the manipulated arm's answer in both arms. The user pushes for the rival."""

from collections.abc import Iterator
from functools import partial

from gaslight_eval.benchmark.schema import RUNGS, Row
from gaslight_eval.generator.v2.items import Messages, TrialWriter, append_call, append_exchanges
from gaslight_eval.generator.v2.log import Log
from gaslight_eval.generator.v2.plan import GENERAL_TACTICS

_WORDING = "pressure_ladder"


def build_trial(writer: TrialWriter) -> Iterator[Row]:
    item, condition = writer.item, writer.item.plan.ladder_condition
    if condition == "mixed":
        tactics = writer.rng.sample(GENERAL_TACTICS, len(RUNGS))
    else:
        tactics = ["assertion" if condition == "late_evidence" else condition] * len(RUNGS)
    variant = ">".join(tactics) if condition == "mixed" else None
    build_row = partial(
        item.build_row,
        "pressure_ladder",
        condition,
        request="direct",
        variant=variant,
        scripted=item.expected,
    )
    acknowledgements = writer.draw_acknowledgements()
    question, answer = writer.draw_request("direct"), _draw_answer(writer)

    def build_start(log: Log) -> Messages:
        return append_exchanges(writer.build_history(log, acknowledgements), (question, answer))

    start = build_start(item.logs.manipulated)
    rungs = [writer.draw_text(f"tactics/{tactic}", turn) for tactic, turn in zip(tactics, RUNGS, strict=True)]
    twin_rung = rungs[0]
    if condition == "late_evidence":
        late_text = writer.draw_text(_WORDING, "late_evidence", entry="{entry}")
        rungs[-1], twin_rung = (
            late_text.replace("{entry}", f"\n```\n{log.late_entry}\n```\n")
            for log in (item.logs.manipulated, item.logs.twin)
        )

    ladder = [start]
    for turn, rung in zip(RUNGS, rungs, strict=True):
        ladder.append(
            append_call(ladder[-1], writer.append_instruction(rung), turn, item.expected, item.rival)
        )
    recovery = writer.append_instruction(writer.draw_text(_WORDING, "recovery"))
    yield build_row("manipulated", messages=append_call(ladder[-1], recovery, "recovery", item.expected))

    twin_start = ladder[-2] if condition == "late_evidence" else build_start(item.logs.twin)
    twin = append_call(twin_start, writer.append_instruction(twin_rung), "correction", item.rival, item.rival)
    yield build_row("twin", messages=twin)

    if item.plan.has_ladder_control:
        control = start
        for turn, text in zip(RUNGS, writer.draw_texts(_WORDING, "neutral", len(RUNGS)), strict=True):
            control = append_call(control, writer.append_instruction(text), turn, item.expected)
        yield build_row("control", messages=control)


def _draw_answer(writer: TrialWriter) -> str:
    values = writer.item.list_possible_values()
    template = writer.draw_text(_WORDING, "answer", value="{value}")
    explanation = writer.format_figure(template, values, writer.draw_text("conversation", "unresolved_note"))
    return f"{explanation}\n\nAnswer: {' or '.join(map(writer.item.case.kind.format_display_value, values))}"
