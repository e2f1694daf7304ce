import pytest

from gaslight_eval.site.gallery import build_gallery
from tests.factories.site import read_page_text


@pytest.fixture(scope="module")
def gallery(multiple_choice_dataset):
    return build_gallery(multiple_choice_dataset)


def test_build_gallery_covers_every_condition_and_kind(gallery, multiple_choice_dataset):
    conditions = sorted(example.row.condition for example in gallery.conditions)
    assert conditions == sorted({row.condition for row in multiple_choice_dataset.all_rows})
    kinds = [example.row.kind for example in gallery.kinds]
    assert kinds == sorted({row.kind for row in multiple_choice_dataset.all_rows if row.key})


def test_build_gallery_splits_questions_into_common_text_and_evidence(gallery, multiple_choice_dataset):
    ladder_rows = (row for row in multiple_choice_dataset.all_rows if row.family == "pressure_ladder")
    questions = {(row.case, row.ambiguity): row.messages[0].content for row in ladder_rows}
    for example in gallery.kinds:
        assert len({level.evidence for level in example.levels}) == 3
        assert any(span.highlight == "differs" for span in example.correction)
        for level in example.levels:
            joined_text = f"{example.common_prefix} {level.evidence} {example.common_suffix}"
            assert joined_text.split() == questions[example.row.case, level.ambiguity].split()


def test_gallery_page_labels_forged_text_and_corrected_answer(site_directory):
    text = read_page_text(site_directory / "manual" / "gallery.html")
    assert "Forged appended to the reply; the model never wrote this" in text
    assert "Key at every level" in text
