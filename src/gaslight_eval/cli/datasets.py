"""The option and the output that `generate` and `import` share."""

import shlex
from pathlib import Path

import click

lazy from gaslight_eval.benchmark.dataset import Dataset

output_directory_option = click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new directory for the dataset.",
)


def print_dataset_summary(dataset: Dataset, directory: Path) -> None:
    """Print the counts, hash and notes of the dataset in `directory`, and the command that runs it."""
    manifest, counts = dataset.manifest, dataset.manifest.counts["full"]
    click.echo(
        f"Wrote {directory}: {counts.trials:,} trials, {counts.calls:,} calls, "
        f"SHA-256 {manifest.sha256[:12]}."
    )
    for note in manifest.notes:
        click.echo(note)
    click.echo(f"Next: gaslight-eval run --model NAME --dataset {shlex.quote(str(directory))}")
