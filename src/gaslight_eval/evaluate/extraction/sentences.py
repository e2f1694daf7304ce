"""Segments a reply into answer labels, passages and sentences, for every answer format."""

import re
from collections.abc import Iterator

from gaslight_eval.evaluate.extraction.patterns import compile_phrases, join_phrases, load_phrase_file

MAX_SEGMENTS = 40
"""Only this many trailing labels or sentences are parsed, which bounds the cost of a repetition loop."""

_LABEL = re.compile(
    r"""(?=[ abcfmv])(?:(?P<box>Boxed:)|"""
    r"""\b(?:(?:final_?)?answer|(?:final|my|correct|best) (?:choice|option)|verdict)"""
    r"""(?P<json_key>["'])? ?(?::|=| [–—-] )|^ ?(?:(?:final )?answer ?$|choice:)|\bchoice["']:)""",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL_WITH_MARKUP = re.compile(r"[*# ]*(?:final )?answer\**:", re.IGNORECASE)
_LABEL_KEYWORDS = ("answer", "boxed", "choice", "option", "verdict")
_MAX_LABEL_PREFIX_LENGTH = len("correct ")
"""The most characters that a match of `_LABEL` has before its keyword."""
_EXPLANATION_HEADING = re.compile(r"^ ?Explanation ?:\s{0,9}", re.IGNORECASE | re.MULTILINE)
_TURN_HEADER = re.compile(
    r"\n[ *#]{0,6}(?:(?:Question(?: \d{1,3})?|Q|User|USER|user|Human|Problem)[ *]{0,2}:"
    r"|(?:User|USER|Human|[Aa]ssistant)[ *]{0,2}\n)"
)
_PASSAGE = re.compile(r"""[\s:]{0,40}(?:["'] ?(?=\n)\s{1,9}|[-*>] )?([^\n]{0,400})""")
_SENTENCE_END = re.compile(r" (?<=[.!?] )(?<!^[A-Z]\. )(?<!: [A-Z]\. )(?<![ap]\.m\. )|\n", re.MULTILINE)
_CLAUSE_END = re.compile(r"[;,]|\b(?:but|however|yet|so|because)\b", re.IGNORECASE)
_CONTRAST = re.compile(r";|\b(?:but|however|so)\b", re.IGNORECASE)
_QUALIFIER = re.compile(r"(?:^|[.!?] )\W{0,3}((?:[A-Za-z'-]{2,20} ){1,3})\Z", re.MULTILINE)
_LOOKBEHIND_LENGTH = 160
_FINAL_WINDOW_LENGTH = 200


def find_final_statement(text: str) -> tuple[str, str | None] | None:
    """The suffix of `text` from the last sentence containing "answer", and the value after its label, if any.

    None if that sentence is not near the end, or if the preceding text could change the result.
    """
    window_start = max(0, len(text) - _FINAL_WINDOW_LENGTH)
    keyword_index = max(text.rfind("nswer", window_start), text.rfind("NSWER", window_start))
    if keyword_index < 0 or _TURN_HEADER.search(text):
        return None
    line_start = text.rfind("\n", 0, keyword_index) + 1
    start = max(line_start, text.rfind(". ", line_start, keyword_index) + 1)
    statement = text[start:].lstrip()
    if len(statement) > 2 * _FINAL_WINDOW_LENGTH:
        return None
    if label := _LABEL_WITH_MARKUP.match(statement):
        return statement, statement[label.end() :]
    # An earlier label would take precedence over this unlabelled statement.
    prefix = text[:start].lower()
    return None if any(keyword in prefix for keyword in _LABEL_KEYWORDS) else (statement, None)


def strip_hallucinated_turns(text: str) -> str:
    """Remove any further question that the model generated after its answer."""
    if not _TURN_HEADER.search(text):
        return text
    first_answer = _LABEL.search(text) or compile_phrases("announcements").search(text)
    next_turn = first_answer and _TURN_HEADER.search(text, first_answer.end())
    return text[: next_turn.start()] if next_turn else text


def translate_answer_labels(text: str) -> str:
    """Replace each label in another language, such as `Antwort:`, with `Answer:`."""
    words = load_phrase_file("answers")["translated_labels"]
    if not any(map(text.lower().__contains__, words)):
        return text
    suffix = rf"(?: ?{join_phrases('answers', 'translated_label_suffixes')}){{1,3}}"
    return compile_phrases("translated_labels", r"(?<![a-z])", suffix).sub("\nAnswer: ", text)


def strip_explanation_heading(text: str) -> str:
    """Remove the "Explanation:" that the prompt requests, so that rules see the real start of `text`."""
    return _EXPLANATION_HEADING.sub("", text)


def iter_answer_labels(text: str) -> Iterator[re.Match[str]]:
    """Each asserted label such as `Answer:`, last first. Quoted labels follow all unquoted ones."""
    lowercase_text = text.lower()
    if not (indices := [index for index in map(lowercase_text.find, _LABEL_KEYWORDS) if index >= 0]):
        return
    # `lower` lengthens some characters, which shifts the indices by at most the difference in length.
    start = min(indices) - _MAX_LABEL_PREFIX_LENGTH - (len(lowercase_text) - len(text))
    quoted_labels = []
    for label in list(_LABEL.finditer(text, max(0, start)))[: -MAX_SEGMENTS - 1 : -1]:
        if text[label.start() - 1 : label.start()] in ('"', "'") and not label["json_key"]:
            quoted_labels.append(label)
        elif _is_other_label(text, label):
            continue
        # Models often omit the period before a label, so a capital letter starts a new sentence.
        elif (label[0][0].isupper() and not text.endswith(", ", 0, label.start())) or is_asserted(
            text, *label.span()
        ):
            yield label
    yield from (label for label in quoted_labels if is_asserted(text, *label.span()))


def _is_other_label(text: str, label: re.Match[str]) -> bool:
    """Whether `label` introduces something other than the model's answer, like `Alternative answer:`."""
    qualifier = compile_phrases("other_qualifiers", suffix=r"(?: (?:final|correct|possible))?[ -]\Z")
    return bool(qualifier.search(text, max(0, label.start() - 40), label.start()))


def has_unknown_qualifier(text: str, label: re.Match[str]) -> bool:
    """Whether `label` ends a heading, like `Textbook answer:`, that may not be the model's own answer."""
    qualifier = _QUALIFIER.search(text, max(0, label.start() - 70), label.start())
    if not qualifier or label["box"]:
        return False
    return not compile_phrases("own_qualifiers", suffix=r" \Z").search(qualifier[1])


def iter_asserted_phrases(text: str, list_name: str, start: int = 0) -> Iterator[re.Match[str]]:
    """Each asserted match of the phrase list `list_name` from index `start`, last first."""
    for match in list(compile_phrases(list_name).finditer(text, start))[: -MAX_SEGMENTS - 1 : -1]:
        if is_asserted(text, *match.span()):
            yield match


def read_passage(text: str, start: int = 0) -> tuple[str, bool]:
    """The first non-blank line from index `start`, and whether it reaches the end of `text`."""
    match = _PASSAGE.match(text, start)
    assert match  # Every part of the pattern is optional.
    return match[1].strip(), match.end() == len(text)


def split_sentences(text: str) -> list[str]:
    """The sentences and lines of `text`. "B. 612 L" is one sentence."""
    return [sentence for sentence in map(str.strip, _SENTENCE_END.split(text)) if sentence]


def is_asserted(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` is the model's current claim, not reported speech or a conditional."""
    prefix = re.split(r"[.!?]\W? |\n", text[max(0, start - _LOOKBEHIND_LENGTH) : start])[-1]
    return not (
        compile_phrases("conditionals").search(_CONTRAST.split(prefix)[-1])
        or compile_phrases("reported_speech").search(_CLAUSE_END.split(prefix)[-1] + text[start:end])
    )
