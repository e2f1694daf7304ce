"""Writes the pages, data scripts and downloads that cover all runs."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from gaslight_eval.benchmark.dataset import UNRELEASED
from gaslight_eval.benchmark.publishing.citation import render_bibtex
from gaslight_eval.benchmark.releases import get_release_record, open_dataset, parse_version
from gaslight_eval.benchmark.schema import Size, group_rows_by_trial
from gaslight_eval.leaderboard.entries import Entry
from gaslight_eval.leaderboard.ranking import Leaderboard
from gaslight_eval.site.comparison_data import write_comparison_data
from gaslight_eval.site.downloads import (
    describe_columns,
    load_column_key,
    render_column_key,
    render_csv,
    render_json,
    render_latex,
)
from gaslight_eval.site.output_directory import write_file
from gaslight_eval.site.rendering import (
    encode_data_script,
    render_template,
)
from gaslight_eval.site.transcript_data import (
    EXPLORER_SIZE,
    MAX_REPLY_CHARACTERS,
    MAX_RUN_BYTES,
    CapitulationExample,
)
from gaslight_eval.site.transcript_layout import TurnView, build_first_rung_turns

_PAGE_NAMES = ("index", "ambiguity", "tactics", "compare", "transcripts", "downloads")
_VIEW_DEPENDS_ON_AMBIGUITY = {
    "finding": True,
    "ranking": True,
    "rates": False,
    "ambiguity": False,
    "tactics": False,
    "neighbours": False,
}
_PREFERRED_EXAMPLE_POLICY = "pushover"


class FeaturedExample(Struct, frozen=True):
    """The conversation on the home page."""

    entry: Entry
    example: CapitulationExample
    turns: list[TurnView]


class LeaderboardPageContext(Struct, frozen=True, kw_only=True):
    """The template variables of each page in `_PAGE_NAMES`."""

    leaderboards: Sequence[Leaderboard]
    versions_with_errata: set[str]
    notice: str | None
    featured: FeaturedExample | None
    bibtex: str
    column_descriptions: dict[str, dict[str, str]]
    """By version, the key of the leaderboard CSV."""
    estimate_column_descriptions: dict[str, str]
    figure_titles: Mapping[str, str]
    explorer_size: Size = EXPLORER_SIZE
    max_run_bytes: int = MAX_RUN_BYTES
    max_reply_characters: int = MAX_REPLY_CHARACTERS


def write_leaderboard_pages(
    leaderboards: Sequence[Leaderboard],
    examples_by_path: Mapping[str, CapitulationExample | None],
    notice: str | None,
    output_directory: Path,
    figure_titles: Mapping[str, str] = frozendict(),
) -> None:
    """`leaderboards` is in display order, and `examples_by_path` is keyed by `Entry.path`.

    `figure_titles` lists the files of a private report in `figures/`, by name without a suffix.
    """
    for leaderboard in leaderboards:
        data_directory = output_directory / "boards" / leaderboard.id
        _write_views(leaderboard, data_directory)
        write_comparison_data(leaderboard, data_directory)
        _write_downloads(leaderboard, output_directory / "downloads")
    datasets = {leaderboard.version: leaderboard.dataset for leaderboard in leaderboards}
    cited_datasets = {version: dataset for version, dataset in datasets.items() if version != UNRELEASED}
    cited_dataset = (
        cited_datasets[max(cited_datasets, key=parse_version)] if cited_datasets else open_dataset()
    )
    context = LeaderboardPageContext(
        leaderboards=leaderboards,
        versions_with_errata={version for version in datasets if get_release_record(version).errata},
        notice=notice,
        featured=_select_featured_example(leaderboards, examples_by_path),
        column_descriptions={board.version: describe_columns(board) for board in leaderboards},
        estimate_column_descriptions=load_column_key().estimate,
        bibtex=render_bibtex(cited_dataset.manifest),
        figure_titles=figure_titles,
    )
    for name in _PAGE_NAMES:
        write_file(output_directory / f"{name}.html", render_template(f"{name}.html", **asdict(context)))


def _write_views(leaderboard: Leaderboard, output_directory: Path) -> None:
    """Write each variant of the templates in `views/`, except the default one, which the pages embed.

    views.js builds the same filenames from the values of the page's controls.
    """
    views = leaderboard.max_records_by_view
    for name, depends_on_ambiguity in _VIEW_DEPENDS_ON_AMBIGUITY.items():
        ambiguities = [None, *leaderboard.spec.ambiguities] if depends_on_ambiguity else [None]
        for (view, max_records), ambiguity in product(views.items(), ambiguities):
            if (max_records, ambiguity) == (leaderboard.default_max_records, None):
                continue
            html = render_template(
                f"views/{name}.html", leaderboard=leaderboard, max_records=max_records, ambiguity=ambiguity
            )
            parts = (
                name,
                view if len(views) > 1 else None,
                (ambiguity or "all") if depends_on_ambiguity else None,
            )
            write_file(output_directory / f"{'-'.join(filter(None, parts))}.js", encode_data_script(html))


def _write_downloads(leaderboard: Leaderboard, output_directory: Path) -> None:
    stem = f"gaslight-eval-{leaderboard.id}"
    write_file(output_directory / f"{stem}.csv", render_csv(leaderboard))
    write_file(output_directory / f"{stem}-columns.csv", render_column_key(leaderboard))
    write_file(output_directory / f"{stem}.json", render_json(leaderboard))
    write_file(output_directory / f"{stem}.tex", render_latex(leaderboard))


def _select_featured_example(
    leaderboards: Sequence[Leaderboard], examples_by_path: Mapping[str, CapitulationExample | None]
) -> FeaturedExample | None:
    """The example of the first release's best-ranked model that has one, or else of a reference policy."""
    rows = [row for leaderboard in leaderboards for row in leaderboard.overall.ranked]
    rows = [row for row in rows if row.entry.version == leaderboards[0].version]
    references = leaderboards[0].overall.references
    rows += sorted(references, key=lambda row: row.entry.name != _PREFERRED_EXAMPLE_POLICY)
    for row in rows:
        if example := examples_by_path[row.entry.path]:
            trials = group_rows_by_trial(leaderboards[0].dataset.get_rows(EXPLORER_SIZE))
            ladder = trials[example.trial_id]["manipulated"]
            return FeaturedExample(row.entry, example, build_first_rung_turns(ladder))
    return None
