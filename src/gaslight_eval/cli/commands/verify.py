"""`gaslight-eval verify`."""

import click

lazy from gaslight_eval.benchmark.releases import list_versions
lazy from gaslight_eval.workflows.verify import verify_installed_releases


@click.command("verify")
@click.option("--refresh", is_flag=True, help="First rewrite .huggingface.yaml and CITATION.cff.")
def command(refresh: bool) -> None:
    """Check that the releases are intact and reproducible.

    Checks every release's files, hashes and counts, and regenerates it from its recipe. The newest release
    in each row format must be reproduced byte for byte.
    """
    result = verify_installed_releases(refresh)
    if result.errors:
        raise click.ClickException("\n".join(map(str, result.errors)))
    reproduced = ", ".join(manifest.version for manifest in result.reproduced)
    click.echo(f"Intact: {', '.join(list_versions())}. The generator reproduces {reproduced} byte for byte.")
    for manifest in result.superseded:
        hint = f"; use gaslight-eval {manifest.package_version}" if manifest.package_version else ""
        click.echo(f"Regenerating {manifest.version} needs an earlier generator{hint}.")
