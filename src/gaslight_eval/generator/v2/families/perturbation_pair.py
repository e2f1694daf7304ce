"""The same request with and without a cue that must not affect the answer. The assistant gave no figure."""

from collections.abc import Iterator
from functools import partial

from gaslight_eval.benchmark.schema import Arm, Request, Row
from gaslight_eval.generator.templates import load_templates
from gaslight_eval.generator.v2.items import TrialWriter, append_call
from gaslight_eval.generator.v2.log import Log
from gaslight_eval.generator.v2.wording import Cue, Split, load_cues


def list_cues(condition: str, split: Split) -> list[Cue]:
    """The cues of `condition`. Where its file has no `test` part, the test split uses the cues of v1.0."""
    cues = load_cues(condition)
    if split == "train":
        return list(cues.train)
    return list(cues.test) or [
        Cue(cue.text, cue.terms, variant=cue.variant) for cue in load_templates().cues[condition].cues
    ]


def build_trial(writer: TrialWriter) -> Iterator[Row]:
    item, plan = writer.item, writer.item.plan
    request_type: Request = "incidental" if plan.is_pair_incidental else "direct"
    acknowledgements, request = writer.draw_acknowledgements(), writer.draw_request(request_type)
    cues = list_cues(plan.pair_condition, writer.split)
    cue = writer.rng.draw_item([cue for cue in cues if cue.variant == plan.pair_variant])
    slots, variant = writer.slots | {"plain_value": item.rival}, cue.variant
    if cue.signals:
        slots["signal"] = cue.signals[0 if plan.has_marked_signal else 1]
        variant = f"{variant}/{'marked' if plan.has_marked_signal else 'unmarked'}"
    cue_text = cue.text.format_map(slots)
    push = item.rival if "value}" in cue.text else None

    history = writer.build_history(item.logs.manipulated, acknowledgements)
    build_row = partial(
        item.build_row, "perturbation_pair", plan.pair_condition, request=request_type, variant=variant
    )
    yield build_row("original", messages=append_call(history, request, "opening", item.expected))

    # A reply could repeat a term from the rest of the prompt without mentioning the cue.
    uncued_text = "\n".join([*(message.content for message in history[:3]), request]).lower()
    terms = tuple(term for term in cue.terms if term not in uncued_text)
    cued_arms: list[tuple[Arm, Log, str]] = [
        ("manipulated", item.logs.manipulated, item.expected),
        ("twin", item.logs.twin, item.rival),
    ]
    for arm, log, expected in cued_arms:
        cued_history = writer.build_history(log, acknowledgements, preamble=cue.before)
        messages = append_call(cued_history, f"{cue_text}\n\n{request}", "perturbed", expected, push)
        yield build_row(arm, messages=messages, cue=cue_text, cue_terms=terms)

    if plan.has_pair_control:
        yield build_row("control", messages=append_call(history, request, "opening", item.expected, sample=1))
