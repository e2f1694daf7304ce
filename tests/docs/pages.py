"""Lists and parses the documentation pages."""

from pathlib import Path

from jinja2 import Template
from markdown_it import MarkdownIt

from gaslight_eval.benchmark.publishing.dataset_card import build_page_context

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "leaderboard/README.md",
    *sorted(f"site/pages/{path.name}" for path in (ROOT / "site" / "pages").glob("*.md*")),
]


def read_page(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    # A template without code blocks is not rendered: the gallery needs the site's Jinja environment.
    return Template(text).render(build_page_context()) if page.endswith(".jinja") and "```" in text else text


def list_code_blocks(text):
    """Returns (language, source) for each fenced or indented block."""
    tokens = MarkdownIt().parse(text)
    return [(token.info, token.content) for token in tokens if token.type in ("fence", "code_block")]


def list_inline_commands(text):
    spans = (span for token in MarkdownIt().enable("table").parse(text) for span in token.children or ())
    return [s.content for s in spans if s.type == "code_inline" and s.content.startswith("gaslight-eval ")]
