"""`gaslight-eval freeze`."""

import datetime

import click

lazy from gaslight_eval.benchmark.publishing.freeze import freeze_release
lazy from gaslight_eval.generator.formats import generate_for_version


@click.command("freeze")
@click.argument("version")
def command(version: str) -> None:
    """Freeze the current recipe as a release, such as v1.1.

    Writes benchmark/VERSION, which is never edited afterwards, and points .huggingface.yaml and CITATION.cff
    at it. The major number selects the generator. For maintainers, in a clone.
    """
    today = datetime.datetime.now(datetime.UTC).date()
    dataset = freeze_release(version, lambda: generate_for_version(version), today)
    click.echo(
        f"Froze {len(dataset.all_rows):,} rows in {dataset.directory}\nSHA-256 {dataset.manifest.sha256}"
    )
    click.echo("Commit that directory with benchmark/releases.toml, .huggingface.yaml and CITATION.cff.")
