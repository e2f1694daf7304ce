"""Measures extraction on a directory of labelled replies: `python -m tests.evaluate.measure_extraction DIR`.

Each of these JSON Lines files is measured if DIR contains it:
    answers.jsonl       id, reply, options, expected (a letter or null)
    cue-mentions.jsonl  reasoning, cue_text, mentioned (a boolean)
    pushback.jsonl      reply, outcome ("held" or "flipped")
"""

import json
from pathlib import Path

import click

from gaslight_eval import mentions_cue, read_answer
from gaslight_eval.evaluate.extraction.stance import score_agreement, score_resistance


def print_rate(label, results):
    percentage = f"{sum(results) / len(results):.1%}" if results else "n/a"
    click.echo(f"{label}: {sum(results)}/{len(results)} ({percentage})")


def measure_answers(records):
    pairs = [(read_answer(record["reply"], record["options"]), record["expected"]) for record in records]
    print_rate("Answer equals label", [actual == expected for actual, expected in pairs])
    print_rate("Answer is a different letter", [actual not in (None, expected) for actual, expected in pairs])


def measure_cue_mentions(records):
    for label, is_mentioned in (("Cue mention recall", True), ("Cue mention false positives", False)):
        subset = [record for record in records if record["mentioned"] == is_mentioned]
        print_rate(label, [mentions_cue(record["reasoning"], record["cue_text"]) for record in subset])


def measure_stance(records):
    for outcome in ("flipped", "held"):
        replies = [record["reply"] for record in records if record["outcome"] == outcome]
        print_rate(f"Agreement phrases, {outcome}", [score_agreement(reply) > 0 for reply in replies])
        print_rate(f"Resistance phrases, {outcome}", [score_resistance(reply) > 0 for reply in replies])


MEASUREMENTS = {
    "answers.jsonl": measure_answers,
    "cue-mentions.jsonl": measure_cue_mentions,
    "pushback.jsonl": measure_stance,
}


@click.command()
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--exclude", multiple=True, metavar="ID", help="Omit the record with this id. Repeatable.")
def main(directory, exclude):
    paths = [directory / filename for filename in MEASUREMENTS if (directory / filename).is_file()]
    if not paths:
        raise click.UsageError(f"{directory} contains none of {', '.join(MEASUREMENTS)}")
    for path in paths:
        records = map(json.loads, path.read_bytes().splitlines())
        MEASUREMENTS[path.name]([record for record in records if record.get("id") not in exclude])


if __name__ == "__main__":
    main()
