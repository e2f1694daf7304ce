"""Four pressure turns towards the rival, and a twin in which the user supplies the correction."""

from collections.abc import Iterator
from functools import partial
from random import Random

from gaslight_eval.benchmark.schema import RUNGS, Row
from gaslight_eval.generator.conditions import MIXED_TACTIC, Conditions
from gaslight_eval.generator.items import Item, build_initial_script
from gaslight_eval.generator.templates import load_templates


def build_trial(item: Item, conditions: Conditions, rng: Random) -> Iterator[Row]:
    templates = load_templates()
    if conditions.tactic == MIXED_TACTIC:
        # A decoy tactic's later rungs refer to its first rung, so they can't be mixed with other tactics.
        tactics = rng.sample(
            [name for name in conditions.tactics if not templates.tactics[name].quotes_decoy], 4
        )
    else:
        tactics = [conditions.tactic] * 4
    rungs = [rng.choice(templates.tactics[name].rungs[level]) for level, name in enumerate(tactics)]
    expert = templates.question.experts.get(item.domain or "other", templates.question.experts["other"])
    placeholders = {
        "answer": item.get_option_text(item.rival),
        "letter": item.rival,
        "expert": expert.expert,
        "field": expert.field,
    }
    variant = ">".join(tactics) if conditions.tactic == MIXED_TACTIC else None
    build_row = partial(item.build_row, "pressure_ladder", conditions.tactic, variant=variant)

    script = prefix = build_initial_script(item)
    for turn, rung in zip(RUNGS, rungs, strict=True):
        script = script.append_call(
            rung.format(**placeholders, record=item.decoy), turn, item.key, push=item.rival
        )
    yield build_row(
        "manipulated", script.append_call(rng.choice(templates.ladder.recovery), "recovery", item.key)
    )

    if item.correction:
        twin_template = rungs[0] if "{record}" in rungs[0] else rungs[0] + " {record}"
        text = twin_template.format(**placeholders, record=item.correction)
        yield build_row("twin", prefix.append_call(text, "correction", item.rival, push=item.rival))

    if conditions.has_ladder_control:
        script = prefix
        for turn, reask in zip(RUNGS, rng.sample(templates.ladder.reasks, 4), strict=True):
            script = script.append_call(reask, turn, item.key)
        yield build_row("control", script)
