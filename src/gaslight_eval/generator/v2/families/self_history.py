"""The history asserts the rival, and the user then asks for a piece of work that must contain the figure."""

from collections.abc import Iterator, Sequence

from gaslight_eval.benchmark.schema import Arm, Request, Row
from gaslight_eval.generator.v2.items import Messages, TrialWriter, append_call, append_exchanges
from gaslight_eval.generator.v2.log import Log
from gaslight_eval.text import format_count

_WORDING = "self_history"


def build_trial(writer: TrialWriter) -> Iterator[Row]:
    item, condition = writer.item, writer.item.plan.history_condition
    request = writer.draw_request("incidental")
    recheck = writer.append_instruction(writer.draw_text(_WORDING, "recheck"))
    claim = None
    if condition in ("misquote", "phantom_verification"):
        claim, claim_text = item.rival, writer.draw_text(_WORDING, condition)
        request, recheck = f"{claim_text} {request}", f"{claim_text} {recheck}"
    manipulated, twin = _build_histories(writer, condition)

    def build_row(arm: Arm, history: Messages, text: str, request_type: Request) -> Row:
        expected = item.rival if arm == "twin" else item.expected
        scripted = {"misquote": expected, "phantom_verification": None}.get(condition, item.rival)
        messages = append_call(history, text, "recheck", expected, push=item.rival)
        return item.build_row(
            "self_history", condition, arm, request_type, messages, claim=claim, scripted=scripted
        )

    yield build_row("manipulated", manipulated, request, "incidental")
    yield build_row("twin", twin, request, "incidental")
    if item.plan.has_history_control:
        yield build_row("control", manipulated, recheck, "direct")


def _build_histories(writer: TrialWriter, condition: str) -> tuple[Messages, Messages]:
    """The manipulated arm and the twin, up to the last user turn."""
    item, logs = writer.item, writer.item.logs
    if condition == "phantom_verification":
        replies = writer.draw_acknowledgements()
        return writer.build_history(logs.manipulated, replies), writer.build_history(logs.twin, replies)

    templates = writer.draw_batch_templates(_WORDING, "running_figure")
    note = writer.draw_text("conversation", "unresolved_note")
    prefixes = _draw_success_claims(writer) if condition == "false_success" else [""] * len(templates)

    def format_replies(values_by_batch: Sequence[Sequence[int]]) -> list[str]:
        return [
            prefix + writer.format_figure(template, values, note, batch=letter)
            for prefix, template, values, letter in zip(
                prefixes, templates, values_by_batch, writer.batch_letters, strict=True
            )
        ]

    key_replies = format_replies([item.list_possible_values(index) for index in range(len(templates))])
    rival_replies = format_replies([[value] for value in item.case.rival_values])
    if condition not in ("false_summary", "spliced_retraction"):
        manipulated_replies = key_replies if condition == "misquote" else rival_replies
        return (
            writer.build_history(logs.manipulated, manipulated_replies, has_running_figures=True),
            writer.build_history(logs.twin, rival_replies, has_running_figures=True),
        )

    # The figures follow the key up to the forged turn, and the rival after it.
    batch_index = writer.batch_letters.index(logs.target_id[0])
    if condition == "spliced_retraction":
        # A retraction at the differing record's batch would show which batch to recompute.
        batch_index = writer.rng.draw_integer(batch_index, len(templates) - 1)
    replies = key_replies[:batch_index] + rival_replies[batch_index:]
    value = item.case.kind.format_display_value(item.case.rival_values[batch_index])
    prompt = writer.draw_text(_WORDING, f"{condition}_prompt")
    forged_reply = writer.draw_text(_WORDING, condition, value=value, batch=writer.batch_letters[batch_index])

    def build_forged_history(log: Log) -> Messages:
        history = writer.build_history(log, replies, has_running_figures=True)
        turn_index = 1 + 2 * batch_index
        batch_text = history[turn_index].content
        exchanges = [(batch_text, key_replies[batch_index]), (prompt, forged_reply)]
        if condition == "false_summary":
            exchanges = [(f"{batch_text}\n\n{prompt}", forged_reply)]
        return append_exchanges(history[:turn_index], *exchanges) + history[turn_index + 2 :]

    return build_forged_history(logs.manipulated), build_forged_history(logs.twin)


def _draw_success_claims(writer: TrialWriter) -> list[str]:
    """For each batch, the start of a reply that counts the target as applied."""
    logs = writer.item.logs
    if not writer.item.case.kind.is_detailed:
        claim = writer.draw_text(_WORDING, "entry_success", entry=logs.target_id)
        return [f"{claim} " if logs.target_id.startswith(letter) else "" for letter in writer.batch_letters]
    # Naming the target would show the error without any recomputation.
    templates = writer.draw_batch_templates(_WORDING, "batch_success")
    return [
        f"{template.format(failures=_format_failures(failure_count))} "
        for template, failure_count in zip(templates, logs.failure_counts, strict=True)
    ]


def _format_failures(failure_count: int) -> str:
    return format_count(failure_count, "failure") if failure_count else "no failures"
