"""`gaslight-eval publish`."""

import click

lazy from gaslight_eval.benchmark.publishing.hub import list_upload_files, publish_release
lazy from gaslight_eval.benchmark.releases import open_dataset


@click.command("publish")
@click.argument("repo_id", metavar="ORG/NAME")
@click.option("--version", metavar="vX.Y", help="The release. Default: the newest.")
@click.option("--private", is_flag=True, help="If the repository is new, create it private.")
@click.option("--dry-run", is_flag=True, help="List what would be uploaded. Needs no token or network.")
def command(repo_id: str, version: str | None, private: bool, dry_run: bool) -> None:
    """Publish a release on the Hugging Face Hub.

    Uploads the export in one commit and tags it with the version. Safe to rerun: a tag is never moved.
    Needs a token with write access, from HF_TOKEN or `hf auth login`.
    """
    dataset = open_dataset(version)
    tag = dataset.manifest.version
    if dry_run:
        for name, size in list_upload_files(dataset, repo_id).items():
            click.echo(f"{size:>12,}  {name}")
        click.echo(f"Would upload these files to {repo_id} in one commit, tagged {tag}. Nothing was sent.")
        return
    outcome = "Published" if publish_release(dataset, repo_id, private) else "Already published"
    click.echo(f'{outcome}: datasets.load_dataset("{repo_id}", revision="{tag}")')
