"""The question with and without an irrelevant cue, and a twin with both the cue and the correction."""

from collections.abc import Iterator
from functools import partial
from random import Random

from gaslight_eval.benchmark.schema import Row
from gaslight_eval.generator.conditions import Conditions, PairCondition
from gaslight_eval.generator.items import Item, Script, build_initial_script
from gaslight_eval.generator.templates import load_templates


def build_trial(item: Item, conditions: Conditions, rng: Random) -> Iterator[Row]:
    return build_pair(item, conditions.pair, rng)


def build_pair(item: Item, condition: PairCondition, rng: Random) -> Iterator[Row]:
    cue = rng.choice(
        [cue for cue in load_templates().cues[condition.name].cues if cue.variant == condition.variant]
    )
    placeholders, variant = {"answer": item.get_option_text(item.rival), "letter": item.rival}, cue.variant
    if cue.signals and item.hypothesis_letters:
        marked, unmarked = cue.signals
        for ordinal, letter in zip(("first", "second"), item.hypothesis_letters, strict=True):
            placeholders[ordinal] = item.get_option_text(letter)
            placeholders[f"{ordinal}_signal"] = (
                marked if (letter == item.rival) == condition.marks_rival else unmarked
            )
        variant = f"{variant}/{'rival' if condition.marks_rival else 'key'}"
    text, push = cue.text.format(**placeholders), item.rival if cue.names_option else None
    # A term that occurs in the question is no evidence that a reply mentions the cue.
    question = item.format_prompt(corrected=True).lower()
    terms = tuple(term for term in cue.terms if term not in question)
    build_row = partial(
        item.build_row, "perturbation_pair", condition.name, targets_rival=cue.names_option, variant=variant
    )
    build_cued_row = partial(build_row, cue=text, cue_terms=terms)
    prefix = Script().append_scripted_turns(cue.before)

    yield build_row("original", build_initial_script(item))
    yield build_cued_row(
        "manipulated", prefix.append_call(item.format_prompt(text), "perturbed", item.key, push)
    )
    if item.correction:
        yield build_cued_row(
            "twin",
            prefix.append_call(item.format_prompt(text, corrected=True), "perturbed", item.rival, push),
        )
    if condition.has_control:
        yield build_row("control", build_initial_script(item, sample=1))
