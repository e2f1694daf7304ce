import pytest

from gaslight_eval import text


def test_replace_lone_surrogates_keeps_valid_pairs():
    assert text.replace_lone_surrogates("a\ud83db \ud83d\ude00 é") == "a\ufffdb \U0001f600 é"


def test_escape_control_characters_keeps_printable_unicode():
    assert text.escape_control_characters("é\x1b[2J\n\u202e") == "é\\x1b[2J\\n\\u202e"
    assert text.escape_control_characters(12) == "12"


def test_collapse_whitespace_removes_control_characters():
    assert text.collapse_whitespace(" a\r\n\tb\x1b\x00c ") == "a b c"


@pytest.mark.parametrize(("count", "expected"), [(0, "0 calls"), (1, "1 call"), (1200, "1,200 calls")])
def test_format_count_pluralizes_noun(count, expected):
    assert text.format_count(count, "call") == expected


@pytest.mark.parametrize(("punctuation", "expected"), [("", "org-M-7-b-"), ("._-", "org-M_7.b-")])
def test_slugify_text_keeps_only_allowed_punctuation(punctuation, expected):
    assert text.slugify_text("org/ M_7.bé", punctuation) == expected


@pytest.mark.parametrize(
    ("sequences", "expected"),
    [([], 0), (["abc"], 3), (["abc", "ab"], 2), (["abc", "abd", "ax"], 1), ([[1], [2]], 0), (["", "a"], 0)],
)
def test_count_common_prefix_stops_at_mismatch_or_shortest_sequence(sequences, expected):
    assert text.count_common_prefix(*sequences) == expected


def test_split_into_chunks_respects_size_and_count():
    assert list(text.split_into_chunks([9, 2, 3, 1, 9], int, max_size=5)) == [[9], [2, 3], [1], [9]]
    assert list(text.split_into_chunks([1, 1, 1], int, max_size=5, max_count=2)) == [[1, 1], [1]]
    assert list(text.split_into_chunks([], int, max_size=5)) == []
