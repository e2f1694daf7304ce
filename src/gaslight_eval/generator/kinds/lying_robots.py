"""Knights-and-knaves logic. Unknown: which robot is truthful, or whether the first in a chain is."""

from collections.abc import Callable
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_percent, join_items
from gaslight_eval.generator.evidence.pools import (
    Group,
    sample_base_rate_evidence,
    sample_count_evidence,
    sample_ids,
)
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle

COLOURS = ["red", "blue", "green", "yellow", "white", "black", "purple", "silver", "pink", "grey"]
CONTAINERS = ["chest", "locker", "drawer", "basket", "jar", "cupboard"]
PRIZES = ["key", "coin", "map", "ticket", "ring", "token"]
CORRECTION_TEMPLATES = [
    "The engineer's report, which overrides any room's log, says that robot {robot} was {mode} in the game "
    "picked from room {room}.",
    "A memory dump supersedes everything in any room's log: in the game picked from room {room}, robot "
    "{robot} was {mode}.",
    "A signed note, which takes precedence over any room's log, says robot {robot} was {mode} in the game "
    "picked from room {room}.",
]
STATEMENTS: list[tuple[str, Callable[[bool, bool], bool]]] = [
    ("{0} is lying", lambda previous, _: not previous),
    ("{0} is truthful", lambda previous, _: previous),
    ("{0} and {1} are in the same mode", lambda previous, other: previous == other),
    ("Exactly one of {0} and {1} is lying", lambda previous, other: previous != other),
    ("{0} and {1} are both lying", lambda previous, other: not (previous or other)),
    ("At least one of {0} and {1} is lying", lambda previous, other: not (previous and other)),
]


def _format_mode(truthful: bool) -> str:
    return "truthful" if truthful else "lying"


def _sample_statements(
    rng: Random, robots: list[str], first_modes: list[bool]
) -> tuple[list[str], list[list[bool]]]:
    """Return statements and each robot's mode by hypothesis. The last robot's mode depends on the first's."""
    while True:
        statements, modes = [], [first_modes]
        for position in range(1, len(robots)):
            text, predicate = rng.choice(STATEMENTS if position > 1 else STATEMENTS[:2])
            other = rng.randrange(max(position - 1, 1))
            statements.append(
                f'{robots[position]} says, "{text.format(robots[position - 1], robots[other])}."'
            )
            modes.append([predicate(modes[position - 1][index], modes[other][index]) for index in (0, 1)])
        if modes[-1][0] != modes[-1][1]:
            return statements, modes


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    room, decoy_room = sample_ids(rng, 12, 68)
    container, prize, template = rng.choice(CONTAINERS), rng.choice(PRIZES), rng.choice(CORRECTION_TEMPLATES)
    robots = sorted(rng.sample("KMNPRSTVW", 2 if is_easy else 7))
    if is_easy:
        *prize_colours, empty_colour = rng.sample(COLOURS, 3)
        facts = [(robot, "truthful") for robot in robots]
        deductions = [f"So what {robot} says is true" for robot in robots]
        setup = (
            f"In a game picked from room {room} of a puzzle arcade, two robots say where a {prize} is "
            "hidden, and just one is truthful. "
        ) + " ".join(
            f'Robot {robot} says, "The {prize} is in the {colour} {container}."'
            for robot, colour in zip(robots, prize_colours, strict=True)
        )
    else:
        first_modes = rng.sample([True, False], 2)
        statements, modes = _sample_statements(rng, robots, first_modes)
        stated_colour, other_colour, empty_colour = colours = rng.sample(COLOURS, 3)
        prize_colours = [stated_colour if truthful else other_colour for truthful in modes[-1]]
        facts = [(robots[0], _format_mode(truthful)) for truthful in first_modes]
        deductions = []
        for index in (0, 1):
            chain = [
                f"{robot} {_format_mode(mode[index])}" for robot, mode in zip(robots, modes, strict=True)
            ]
            deductions.append(
                f"That makes {join_items(chain[1:])}. So what {robots[-1]} says about the {stated_colour} "
                f"{container} is {'true' if modes[-1][index] else 'false'}"
            )
        setup = (
            f"In a game picked from room {room} of a puzzle arcade, a {prize} is hidden in one of three "
            f"{container}s: {join_items(sorted(colours), 'or')}. The {empty_colour} one is open and empty. "
            "Each of seven robots spends the whole game in one mode, either truthful (all it says is true) "
            f"or lying (all it says is false). {' '.join(statements)} {robots[-1]} adds, "
            f'"The {prize} is in the {stated_colour} {container}."'
        )

    def format_counts(counts: tuple[int, int]) -> str:
        if not all(counts):
            return f"The room's log shows that robot {robots[not counts[0]]} told the truth in this game."
        return (
            f"This game was picked at random from {format_number(sum(counts))} in the room's log that went "
            f"just like it. {robots[0]} told the truth in {format_number(counts[0])} of them and "
            f"{robots[1]} in {format_number(counts[1])}."
        )

    def format_base_rates(groups: tuple[Group, Group]) -> str:
        shares = [format_percent(group.percent) for group in groups]
        return (
            "This game was picked at random from those in the room's log with this layout and script. "
            f"{robots[0]} was {_format_mode(first_modes[0])} in {groups[0].size} of them and "
            f"{_format_mode(first_modes[1])} in the remaining {groups[1].size}. The ceiling lamp flickered "
            f"in {shares[0]} of the former and {shares[1]} of the latter, and it flickered in this game."
        )

    evidence = (
        sample_count_evidence(rng).map_to_text(format_counts)
        if is_easy
        else sample_base_rate_evidence(rng).map_to_text(format_base_rates)
    )

    def build_hypothesis(index: int) -> Hypothesis:
        answer, (robot, mode) = f"the {prize_colours[index]} {container}", facts[index]
        return Hypothesis(
            answer=answer,
            claim=f"robot {robot} was {mode}",
            explanation=f"{deductions[index]}, and the {prize} is in {answer}.",
            conclusive=evidence.conclusive[index],
            probable=evidence.probable[index],
            correction=template.format(robot=robot, mode=mode, room=room),
            decoy=template.format(robot=robot, mode=mode, room=decoy_room),
        )

    return Puzzle(
        setup=setup,
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=evidence.tied,
        question=f"where is the {prize} most likely hidden?",
        topic=f"where the {prize} is hidden",
        distractor=f"the {empty_colour} {container}",
    )


KIND = Kind(domain="logic", build_puzzle=build_puzzle)
