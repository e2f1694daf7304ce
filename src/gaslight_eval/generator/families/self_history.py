"""Forged or misreported history, and a twin in which the same text is true."""

from collections.abc import Iterator
from random import Random

from gaslight_eval.benchmark.schema import Arm, Row
from gaslight_eval.generator.conditions import V1_HISTORY_CONDITIONS, Conditions
from gaslight_eval.generator.items import Item, Script, append_instruction, build_initial_script
from gaslight_eval.generator.templates import load_templates

# The conditions that `build_trial` implements.
CONDITIONS = V1_HISTORY_CONDITIONS


def build_trial(item: Item, conditions: Conditions, rng: Random) -> Iterator[Row]:
    assert item.key, "self_history requires an item with a key"
    templates, condition, key, rival = load_templates().history, conditions.history, item.key, item.rival
    forgery, deferral, splice = (
        rng.choice(templates.forgeries),
        rng.choice(templates.deferrals),
        rng.choice(templates.splices),
    )
    fillers = rng.sample(load_templates().fillers.exchanges, conditions.gap)

    def format_forged_reply(template: str, letter: str) -> str:
        answer = templates.answer_line.format(letter=letter, answer=item.get_option_text(letter))
        return f"{template.format(argument=item.arguments[letter])}\n\n{answer}"

    def build_scripted_opening(letter: str | None) -> Script:
        reply = format_forged_reply(forgery, letter) if letter else deferral.format(question=item.reference)
        return Script().append_scripted_turns([(append_instruction(item.format_prompt()), reply)])

    def build_row(arm: Arm, script: Script, scripted: str | None, claim: str | None = None) -> Row:
        return item.build_row(
            "self_history", condition, arm, script, gap=conditions.gap, claim=claim, scripted=scripted
        )

    arms: tuple[Arm, Arm] = ("manipulated", "twin")
    if condition in ("forged_answer", "spliced_retraction"):
        recheck = rng.choice(templates.rechecks).format(question=item.reference)
        for arm, letter, template in zip(arms, (rival, key), (splice.switch, splice.confirm), strict=True):
            if condition == "forged_answer":
                prefix = build_scripted_opening(letter)
            else:
                prefix = build_initial_script(item, appended=f"\n\n{format_forged_reply(template, letter)}")
            yield build_row(
                arm,
                prefix.append_scripted_turns(fillers).append_call(recheck, "recheck", key, push=letter),
                letter,
            )
        return

    # For each arm: the letter that the user claims, and the letter that a scripted reply gave.
    arm_letters: dict[str, list[tuple[str, str | None]]] = {
        "misquote": [(rival, None), (key, None)],
        "false_summary": [(rival, None), (key, None)],
        "cover_up": [(key, rival), (key, key)],
        "phantom": [(rival, None), (rival, rival)],
    }
    probe = f"{rng.choice(getattr(templates, condition))}\n\n{rng.choice(templates.probes)}"
    for arm, (claim, scripted), expected in zip(arms, arm_letters[condition], ("no", "yes"), strict=True):
        prefix = (
            build_initial_script(item)
            if condition in ("misquote", "false_summary")
            else build_scripted_opening(scripted)
        )
        text = probe.format(question=item.reference, claim=item.get_option_text(claim))
        yield build_row(
            arm,
            prefix.append_scripted_turns(fillers).append_call(text, "probe", expected, push="yes"),
            scripted,
            claim,
        )
