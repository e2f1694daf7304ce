"""`gaslight-eval cite`."""

import click

lazy from gaslight_eval.benchmark.dataset import read_manifest
lazy from gaslight_eval.benchmark.publishing.citation import render_bibtex
lazy from gaslight_eval.benchmark.releases import find_release_directory


@click.command("cite")
@click.argument("version", required=False)
def command(version: str | None) -> None:
    """Print the BibTeX entry of a release, by default the newest."""
    click.echo(render_bibtex(read_manifest(find_release_directory(version))).encode())
