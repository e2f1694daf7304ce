"""Stages the manual's pages, and runs MkDocs on the staging directory."""

import logging
from collections.abc import Sequence
from pathlib import Path

import yaml
from jinja2 import Environment, StrictUndefined
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import MkDocsException

from gaslight_eval.benchmark.publishing.dataset_card import build_page_context
from gaslight_eval.benchmark.publishing.project_config import load_project_config
from gaslight_eval.benchmark.release_spec import derive_release_spec
from gaslight_eval.benchmark.releases import open_dataset
from gaslight_eval.errors import GaslightError
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.site.gallery import build_gallery
from gaslight_eval.site.output_directory import link_tree, write_file
from gaslight_eval.site.reference import (
    render_cli_reference,
    render_metric_reference,
    render_python_reference,
)
from gaslight_eval.site.rendering import SITE_SOURCE_DIRECTORY, get_html_environment

_PAGES_DIRECTORY = SITE_SOURCE_DIRECTORY / "pages"
_LINKED_DIRECTORY_NAMES = ("models", "policies")
"""These hold about 6 MB of static files for each run, which MkDocs would copy on every build."""


def stage_manual(staging_directory: Path) -> list[str]:
    """Write the pages, and return their paths in `staging_directory`. Only `.jinja` files are templates."""
    dataset, environment, page_paths = open_dataset(), _create_markdown_environment(), []
    context = build_page_context(dataset) | {
        "gallery": build_gallery(dataset),
        "cli_reference": render_cli_reference(),
        "python_reference": render_python_reference(),
        "metric_reference": render_metric_reference(derive_release_spec(dataset)),
    }
    for source_path in sorted((*_PAGES_DIRECTORY.glob("*.md"), *_PAGES_DIRECTORY.glob("*.md.jinja"))):
        text = source_path.read_text(encoding="utf-8")
        if source_path.suffix == ".jinja":
            text = environment.from_string(text).render(context)
        page_path = f"manual/{source_path.name.removesuffix('.jinja')}"
        write_file(staging_directory / page_path, text)
        page_paths.append(page_path)
    return page_paths


def _create_markdown_environment() -> Environment:
    """Without escaping or whitespace trimming, because the pages contain only this project's Markdown."""
    html_environment = get_html_environment()
    environment = Environment(undefined=StrictUndefined, keep_trailing_newline=True)
    environment.filters |= html_environment.filters
    environment.globals["examples"] = html_environment.get_template("gallery_examples.html").module
    return environment


def run_mkdocs(
    staging_directory: Path, page_paths: Sequence[str], output_directory: Path, config_path: Path
) -> None:
    """Build with the root `mkdocs.yml`, copied to `config_path` with this build's directories and pages."""
    linked_names = [name for name in _LINKED_DIRECTORY_NAMES if (staging_directory / name).is_dir()]
    settings = yaml.safe_load((CONTENT_ROOT / "mkdocs.yml").read_text(encoding="utf-8"))
    listed_paths = [path for path in settings["nav"] if path in page_paths]
    settings["nav"] = listed_paths + [path for path in page_paths if path not in listed_paths]
    settings["theme"]["custom_dir"] = str(SITE_SOURCE_DIRECTORY / "theme")
    settings["extra"] = {"repository_url": load_project_config().repository_url}
    settings |= {"docs_dir": str(staging_directory.resolve()), "site_dir": str(output_directory.resolve())}
    settings["exclude_docs"] = "\n".join(f"/{name}/" for name in linked_names)
    write_file(config_path, yaml.safe_dump(settings, sort_keys=False))
    logging.getLogger("mkdocs").setLevel(logging.WARNING)
    try:
        config = load_config(str(config_path))
        config.plugins.on_startup(command="build", dirty=False)
        try:
            build(config)
        finally:
            config.plugins.on_shutdown()
    except MkDocsException as error:
        raise GaslightError(f"MkDocs failed to build {staging_directory}: {error.message}") from None
    for name in linked_names:
        link_tree(staging_directory / name, output_directory / name)
