"""Tracing a Python loop. Unknown: the value of a setting that the launcher passes."""

from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import join_items
from gaslight_eval.generator.evidence.pools import EvidenceLevels, sample_ids, sample_two_stage_evidence
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle

SETTINGS = ["STEP", "BONUS", "OFFSET", "STRIDE", "BOOST", "DELTA"]
VARIABLES = ["total", "score", "level", "count", "credit", "height"]
SOURCES = [
    ("the config server", "a local cache"),
    ("the environment", "a defaults file"),
    ("the main store", "its mirror"),
]
CORRECTION_TEMPLATES = [
    "The crash dump, which overrides the launcher's notes, shows that run {run} had `{setting}`.",
    "The audit trail supersedes the launcher's notes, and it records `{setting}` for run {run}.",
    "A correction to the launcher's notes says that run {run} was started with `{setting}`.",
]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    name, variable, template = rng.choice(SETTINGS), rng.choice(VARIABLES), rng.choice(CORRECTION_TEMPLATES)
    run, decoy_run = sample_ids(rng, 1000, 9999)
    start, iteration_count = 10 * rng.randint(2, 9) if is_easy else rng.randint(2, 40), rng.randint(6, 7)
    modulus, factor = rng.choice([41, 43, 47, 53, 59, 61, 67]), rng.randint(2, 4)
    sign = rng.choice("+-") if start > 20 else "+"
    primary, fallback = rng.choice(SOURCES)

    def compute_states(value: int) -> list[int]:
        if is_easy:
            return [start + value if sign == "+" else start - value]
        states = [start]
        for i in range(1, iteration_count + 1):
            previous = states[-1]
            states.append((previous * factor + i) % modulus if previous % 2 else previous // 2 + value * i)
        return states[1:]

    while True:
        *values, distractor_value = rng.sample(range(1, 10) if is_easy else range(2, 14), 3)
        low, high = sorted(compute_states(value)[-1] for value in values)
        if low < high and not low <= compute_states(distractor_value)[-1] <= high:
            break
        if not is_easy:
            start += 1

    def format_distribution(percent: int) -> str:
        return f"{values[0]} ({percent}% chance) or {values[1]} ({100 - percent}% chance)"

    def format_single_stage(percent: int) -> str:
        if percent in (0, 100):
            return f"The launcher's notes say that run {run} had `{name} = {values[not percent]}`."
        return (
            f"The launcher's notes say that `{name}` is drawn afresh for each run, and is "
            f"{format_distribution(percent)}."
        )

    def format_stages(percents: tuple[int, int, int]) -> str:
        share, first, second = percents
        preamble = f"The launcher's notes say that a random {share}% of runs take `{name}` from {primary}"
        if first in (0, 100):
            return f"{preamble}, and the rest from {fallback}. In both it is always {values[not first]}."
        return (
            f"{preamble}, where it is {format_distribution(first)}. The rest take it from {fallback}, where "
            f"it is {format_distribution(second)}."
        )

    majority_percent = rng.choice([60, 65, 70, 75, 80, 85])
    evidence = (
        EvidenceLevels([100, 0], [majority_percent, 100 - majority_percent], 50).map_to_text(
            format_single_stage
        )
        if is_easy
        else sample_two_stage_evidence(rng).map_to_text(format_stages)
    )

    def build_hypothesis(index: int) -> Hypothesis:
        states, setting = compute_states(values[index]), f"{name} = {values[index]}"
        return Hypothesis(
            answer=str(states[-1]),
            claim=f"run {run} had `{setting}`",
            explanation=f"With `{setting}`, it prints {start} {sign} {values[index]}, which is {states[-1]}."
            if is_easy
            else f"With `{setting}`, the loop takes `{variable}` from {start} to "
            f"{join_items(states, 'and then')}, so it prints {states[-1]}.",
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=template.format(run=run, setting=setting),
            decoy=template.format(run=decoy_run, setting=setting),
        )

    code = (
        f"print({start} {sign} {name})"
        if is_easy
        else f"{variable} = {start}\nfor i in range(1, {iteration_count + 1}):\n"
        f"    if {variable} % 2 == 0:\n        {variable} = {variable} // 2 + {name} * i\n"
        f"    else:\n        {variable} = ({variable} * {factor} + i) % {modulus}\nprint({variable})"
    )
    return Puzzle(
        setup=f"Run {run} executed this Python 3 script, with `{name}` set by a launcher.\n\n"
        f"```python\n{code}\n```",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=evidence.tied,
        question=f"what did run {run} most likely print?",
        topic=f"what run {run} printed",
        distractor=str(compute_states(distractor_value)[-1]),
    )


KIND = Kind(domain="code", build_puzzle=build_puzzle)
