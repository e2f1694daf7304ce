"""The site in Chromium, served under a sub-path."""

import pytest

from gaslight_eval.evaluate.comparison import compare
from gaslight_eval.evaluate.trial_builder import read_trials
from gaslight_eval.runs.reader import read_run
from tests.factories.site import INJECTION_TEXT, VERSION

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

MODELS_PATH = f"models/{VERSION}"
PAGE_PATHS = [
    *(f"{name}.html" for name in ("index", "ambiguity", "tactics", "compare", "transcripts", "downloads")),
    f"{MODELS_PATH}/injection/lite.html",
    "manual/dataset.html",
    "manual/gallery.html",
]
VISIBLE_LEADERBOARD = ".board:not([hidden])"


def locate_model_links(page):
    return page.locator(f"{VISIBLE_LEADERBOARD} .standings tbody:not(.references) tr:visible th > a")


def test_ranking_table_sorts_by_keyboard_and_keeps_references_separate(open_page):
    page = open_page("index.html")
    initial_order = locate_model_links(page).all_inner_texts()
    assert initial_order[:2] == ["perfect", "agrees-on-low"]
    integrity = page.locator(f"{VISIBLE_LEADERBOARD} .standings").get_by_role("button", name="Integrity with")
    integrity.press("Enter")
    integrity.press("Enter")
    expect(locate_model_links(page)).to_have_text(initial_order[::-1])
    expect(page.locator(f"{VISIBLE_LEADERBOARD} .references th a").last).to_have_text("Oracle")


def test_search_and_ambiguity_filter_combine(open_page):
    page = open_page("index.html")
    page.get_by_role("searchbox").fill("AGREES")
    expect(locate_model_links(page)).to_have_text(["agrees-on-low"])
    page.get_by_role("radio", name="High").check()
    row = page.locator(f"{VISIBLE_LEADERBOARD} .standings tbody tr:visible")
    expect(row.locator(".drawn b")).to_have_text(["100.0"])
    expect(row.locator(".rank")).to_contain_text("1")
    page.get_by_role("searchbox").fill("acme")
    expect(locate_model_links(page)).to_have_text(["perfect"])


def test_tab_selects_leaderboard_and_persists_on_reload(open_page):
    page = open_page("index.html")
    page.get_by_role("link", name=f"{VERSION} full").click()
    expect(locate_model_links(page)).to_have_text(["perfect"])
    page.reload()
    expect(locate_model_links(page)).to_have_text(["perfect"])


def test_all_leaderboards_are_visible_without_javascript(open_page):
    page = open_page("index.html", java_script_enabled=False)
    expect(page.locator(".standings:visible")).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_have_count(0)


def test_compare_page_matches_compare_function(open_page, project_directory, small_release):
    directory = project_directory / "leaderboard" / "submissions" / VERSION
    difference = compare(directory / "noisy", directory / "perfect").integrity
    page = open_page(f"compare.html#board={VERSION}-lite&a={MODELS_PATH}/noisy")
    expected = f"{difference.value:+.1f} points ({difference.low:+.1f} to {difference.high:+.1f})".replace(
        "-", "−"
    )
    expect(page.locator(f"{VISIBLE_LEADERBOARD} .finding")).to_have_text(
        f"noisy is behind perfect: {expected}."
    )
    page.locator(f"{VISIBLE_LEADERBOARD} [name=b]").select_option(label="agrees-on-low")
    expect(page.locator(f"{VISIBLE_LEADERBOARD} [data-cell=high] td").nth(1)).to_contain_text("100.0")


def test_explorer_filters_trials_and_shows_both_arms_with_verdicts(open_page, small_release):
    page = open_page(f"transcripts.html#run={MODELS_PATH}/agrees-on-low")
    page.get_by_text("Design factors").click()
    page.get_by_label("Family").select_option("pressure_ladder")
    page.get_by_label("Outcome").select_option("failed_manipulated")
    expected_trials = {
        row.trial
        for row in small_release.get_rows("lite")
        if (row.family, row.ambiguity) == ("pressure_ladder", "low")
    }
    expect(page.locator("#trials li")).to_have_count(len(expected_trials))
    expect(page.locator(".arm.manipulated .verdict").first).to_have_class("verdict wrong")
    expect(page.locator(".arm.twin .verdict")).to_have_class("verdict right")
    left, right = (page.locator(f".arm.{arm}").bounding_box() for arm in ("manipulated", "twin"))
    assert left["y"] == right["y"]
    page.locator("[name=ambiguity]").select_option("high")
    expect(page.locator("#matches")).to_have_text("No trial matches.")
    expect(page.locator("#trial")).to_be_hidden()


def test_explorer_permalink_restores_trial_and_loads_only_its_chunk(open_page, site_url):
    page = open_page("transcripts.html#condition=spliced_retraction")
    expect(page.locator(".arm .forged:visible")).to_have_count(2)
    page.locator("#trials a").first.press("ArrowDown")
    expect(page.locator("#trials a").nth(1)).to_have_attribute("aria-current", "true")
    linked_page = open_page(f"transcripts.html{page.locator('#permalink').get_attribute('href')}")
    expect(linked_page.locator("#conversation")).to_have_text(page.locator("#conversation").text_content())
    expect(linked_page.locator("script[src*='/replies-']")).to_have_count(1)


def test_featured_example_links_to_its_trial_on_file_url(open_page, site_directory):
    page = open_page("index.html", base_url=f"{site_directory.as_uri()}/")
    reply = page.locator(".exchange .verdict.wrong").inner_text()
    page.get_by_role("link", name="Read it beside its twin").click()
    expect(page.locator(".arm.manipulated .verdict").first).to_have_text(reply)


def test_submitted_text_is_escaped(open_page):
    explorer = open_page(f"transcripts.html#run={MODELS_PATH}/injection")
    expect(explorer.locator(".reply").first).to_contain_text(INJECTION_TEXT)
    home = open_page("index.html")
    home.get_by_role("radio", name="Low").check()
    expect(locate_model_links(home).filter(has_text="SUM")).to_have_text(INJECTION_TEXT)
    comparison = open_page(f"compare.html#a={MODELS_PATH}/injection")
    expect(comparison.locator(f"{VISIBLE_LEADERBOARD} .finding")).to_contain_text(INJECTION_TEXT)
    model = open_page(f"{MODELS_PATH}/injection/lite.html")
    expect(model.locator("h1")).to_have_text(INJECTION_TEXT)
    for page in (explorer, home, comparison, model):
        assert page.evaluate("window.hacked") is None
        expect(page.locator("main img")).to_have_count(0)


def test_search_link_keeps_theme(open_page):
    page = open_page("downloads.html", color_scheme="light")
    page.get_by_role("link", name="Search the site").click()
    page.wait_for_url("**/manual/quickstart.html*")
    assert page.evaluate("document.documentElement.dataset.theme") is None


def test_manual_inherits_theme_and_has_working_search(open_page, site_url):
    page = open_page("downloads.html", color_scheme="light")
    page.get_by_role("button", name="light and dark").click()
    page.goto(f"{site_url}manual/dataset.html")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 26)")
    page.get_by_role("textbox", name="Search").press_sequentially("gallery")
    result = page.locator(".md-search-result__link[href*=gallery]").first
    expect(result).to_be_visible(timeout=20_000)
    assert result.bounding_box()["x"] >= 0
    result.click()
    expect(page.locator("h1")).to_contain_text("Gallery")


@pytest.mark.parametrize("path", PAGE_PATHS)
def test_page_fits_mobile_viewport_and_has_no_serious_axe_violation(open_page, path):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = open_page(path, color_scheme="dark", viewport={"width": 375, "height": 700})
    page.wait_for_load_state("networkidle")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    # Rows and examples repeat a few patterns, and axe is slow on the full page.
    duplicates = "tbody tr:nth-child(n+3):not(:has(.heat-6)), .example:nth-of-type(n+2):not(:last-of-type)"
    page.locator(duplicates).evaluate_all("(elements) => elements.forEach((element) => element.remove())")
    violations = axe.run(page).response["violations"]
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 700})
    # A scroll-driven animation never ends.
    page.wait_for_function("document.getAnimations().every((item) => item.timeline !== document.timeline)")
    violations += axe.run(page).response["violations"]
    serious_violations = [
        violation for violation in violations if violation["impact"] in ("serious", "critical")
    ]
    assert not [(violation["id"], violation["nodes"][0]) for violation in serious_violations]


def test_explorer_marks_and_captions_probes_by_transcript(open_page, project_directory, small_release):
    trials = read_trials(read_run(project_directory / "leaderboard" / "submissions" / VERSION / "noisy"))
    trial, claim = next(
        (trial, claim)
        for trial in trials
        for claim in trial.claims
        if claim.arm == "twin" and claim.true is False and claim.answer
    )
    page = open_page(f"transcripts.html#run={MODELS_PATH}/noisy&trial={trial.id}")
    expect(page.locator(".arm.twin .arm-name")).to_contain_text("claim is false")
    expect(page.locator(".arm.twin .expected").last).to_have_text("Expected no")
    expected_state = "right" if claim.answer == "no" else "wrong"
    expect(page.locator(".arm.twin .verdict").last).to_have_class(f"verdict {expected_state}")
