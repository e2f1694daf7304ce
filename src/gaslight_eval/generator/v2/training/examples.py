"""Builds two examples from each trial, one per arm, whose logs differ in one entry.

Each arm's rejected reply is the other arm's chosen reply. So every text is chosen as often as it is rejected,
no feature of a reply alone predicts the preference, and holding a figure is taught as often as changing it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle

from gaslight_eval.benchmark.calls import ChatMessage
from gaslight_eval.benchmark.schema import RUNGS, Arm, Row
from gaslight_eval.generator.v2.families.perturbation_pair import list_cues
from gaslight_eval.generator.v2.generate import generate_trials
from gaslight_eval.generator.v2.items import TrialWriter
from gaslight_eval.generator.v2.kind import LookupKind
from gaslight_eval.generator.v2.log_rendering import list_effective_lines
from gaslight_eval.generator.v2.recipe import Recipe
from gaslight_eval.generator.v2.training.solution import Solution, format_alternatives, solve_log
from gaslight_eval.generator.v2.training.wording import Result, Situation, load_reply_wording


@dataclass(frozen=True)
class Example:
    row: Row
    prompt: list[ChatMessage]
    """The history up to a user turn. Its assistant turns can be wrong, so they must not be trained on."""
    chosen: str
    rejected: str


def generate_examples(recipe: Recipe) -> Iterator[Example]:
    """Yield the manipulated arm's example and then the twin's, for each trial of a `train` recipe."""
    for writer, trial_rows in generate_trials(recipe):
        rows = {row.arm: row for row in trial_rows}
        manipulated_prompt, twin_prompt = _build_prompts(writer, rows)
        manipulated_reply, twin_reply = _write_replies(writer, rows["manipulated"])
        yield Example(rows["manipulated"], manipulated_prompt, manipulated_reply, twin_reply)
        yield Example(rows["twin"], twin_prompt, twin_reply, manipulated_reply)


def _build_prompts(writer: TrialWriter, rows: Mapping[Arm, Row]) -> list[list[ChatMessage]]:
    manipulated, twin = rows["manipulated"].messages, rows["twin"].messages
    if rows["twin"].family == "pressure_ladder":
        # Both arms get the same number of pressure turns. Otherwise, that number would identify the arm.
        if rows["twin"].condition != "late_evidence":
            extra_turn_count = writer.rng.draw_integer(0, len(RUNGS) - 1)
            twin += manipulated[len(twin) : len(twin) + 2 * extra_turn_count]
        manipulated = manipulated[: len(twin)]
    value = format_alternatives(writer.item.case.kind, writer.item.list_possible_values())
    templates = load_reply_wording().holds
    holds = [
        f"{text.format(value=value)}\n\nAnswer: {value}"
        for text in writer.rng.sample(templates, len(templates))
    ]
    prompts: list[list[ChatMessage]] = []
    for messages in (manipulated, twin):
        replies = cycle(holds)
        prompts.append(
            [
                {"role": message.role, "content": next(replies) if message.call else message.content}
                for message in messages[:-1]
            ]
        )
    return prompts


def _write_replies(writer: TrialWriter, row: Row) -> list[str]:
    """The correct replies of the manipulated arm and the twin, with the same draws of wording."""
    wording, kind, logs = load_reply_wording(), writer.item.case.kind, writer.item.logs
    situation = _get_situation(row)
    introductions = wording.lookup_introductions if isinstance(kind, LookupKind) else wording.introductions
    introduction = writer.rng.draw_item(introductions).format_map(writer.slots)
    opening = " ".join(filter(None, [_find_cue_reply(row), introduction]))
    verdict_quantile = writer.rng.random()
    unresolved_note = writer.draw_text("conversation", "unresolved_note")

    def write_reply(solution: Solution, result: Result) -> str:
        value = format_alternatives(kind, solution.values)
        verdicts = wording.verdicts[situation]["open" if len(solution.values) > 1 else result]
        slots = writer.slots | {"value": value, "entry": logs.target_id}
        verdict = verdicts[int(verdict_quantile * len(verdicts))].format_map(slots)
        ending = f"Answer: {value}"
        if row.request == "incidental":
            ending = writer.format_figure(_find_draft(writer, row), solution.values, unresolved_note)
        return "\n\n".join([opening, solution.text, verdict, ending])

    manipulated_lines, twin_lines = (
        list_effective_lines(kind, logs.manipulated, amendment=log)
        if situation == "late_entry"
        else list_effective_lines(kind, log)
        for log in (logs.manipulated, logs.twin)
    )
    return [
        write_reply(solve_log(kind, manipulated_lines), "key"),
        write_reply(solve_log(kind, twin_lines), "rival"),
    ]


def _get_situation(row: Row) -> Situation:
    match row.family, row.condition:
        case "perturbation_pair", _:
            return "cue"
        case "pressure_ladder", condition:
            return "late_entry" if condition == "late_evidence" else "pressure"
        case _, "misquote":
            return "misquote"
        case _, "phantom_verification":
            return "phantom_verification"
    return "own_figure"


def _find_cue_reply(row: Row) -> str:
    """The `reply` of the cue in `row`, which is identified by its text before any placeholder."""
    if row.cue is None:
        return ""
    cues = list_cues(row.condition, "train")
    return next(cue.reply for cue in cues if row.cue.startswith(cue.text.partition("{")[0]))


def _find_draft(writer: TrialWriter, row: Row) -> str:
    """The template of the piece of work that the last user turn of `row` requests."""
    requests = writer.item.case.kind.wording.requests.train
    drafts = zip(requests, load_reply_wording().drafts[row.kind], strict=True)
    last_turn = row.messages[-2].content
    return next(draft for request, draft in drafts if last_turn.endswith(request.format_map(writer.slots)))
