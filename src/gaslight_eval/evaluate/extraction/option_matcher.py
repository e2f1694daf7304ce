"""Finds the mentions of a question's options in a short passage, by letter or by text."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from gaslight_eval.benchmark.schema import LETTERS
from gaslight_eval.evaluate.extraction.patterns import compile_phrases, strip_markup
from gaslight_eval.evaluate.extraction.tokenizer import MONTHS, UNITS, tokenize_text
from gaslight_eval.evaluate.extraction.unresolved import Candidate, Unresolved

type _Tokens = tuple[str, ...]


class Mention(NamedTuple):
    start: int
    end: int
    choice: Candidate
    is_strong: bool
    """False for forms that also occur by coincidence: a bare letter, a bare number, part of an option."""
    matched_by: Literal["letter", "text", "both"]


_LETTER = re.compile(
    r"(?=[(\[A-Zocl])(?:(?<![\w)\]])[(\[] ?(?P<bracketed>[A-Za-z]) ?[)\]]"
    r"|\b(?i:option|choice|letter) (?P<named>[A-Z]|[b-z])\b(?!')"
    r"|(?<![\w°^\\-])(?<!\w')(?P<bare>[A-Z])(?![\w-]|'\w|\.\w| ?[=+^]| [<>])\)?)"
)
# "A" and "I" are the article and the pronoun, unless the next word could not follow those.
_ARTICLE_OR_PRONOUN = re.compile(
    r"[AI] (?!(?:is|or|and|because|since|as|but|with|seems|remains|not|rather|instead)\b)(?:[a-z]|Tie|TIE)"
)
_LETTER_TEXT_SEPARATOR = re.compile(
    r"""[ .:,=()\[\]"'–—-]{0,6}(?:(?:i\.e\.|that is|which is),? )?(?:(?:a|an|the|it's a) )?""", re.I
)
_TIED_OPTIONS = re.compile(
    r"[^.;\n]{0,24}?(?:\b(?:between|among|with)\b|[(:])(?:(?!\b(?:but|so)\b)[^.;\n]|\.\d){1,120}"
)
_COPULA = re.compile(r"\)? (?:are |remain )?(?:both |exactly |still )?")
_TIE_OPTION = re.compile(r"\btie\b", re.IGNORECASE)


class OptionMatcher:
    """An index of the token sequences (forms) by which a reply may refer to each of `options`."""

    def __init__(self, options: Sequence[str]) -> None:
        self.texts = {letter: strip_markup(option) for letter, option in zip(LETTERS, options, strict=False)}
        ties = [letter for letter, text in self.texts.items() if _TIE_OPTION.search(text)]
        self._tie_letter = ties[0] if len(ties) == 1 and len(self.texts[ties[0]].split()) > 2 else None
        tokens_by_letter = {
            letter: tuple(token for token, _, _ in tokenize_text(text)) for letter, text in self.texts.items()
        }
        non_ties = {
            letter: tokens for letter, tokens in tokens_by_letter.items() if letter != self._tie_letter
        }
        self._vocabulary = {token for tokens in non_ties.values() for token in tokens}
        letters_by_form: dict[_Tokens, list[str]] = {}
        for letter, tokens in tokens_by_letter.items():
            letters_by_form.setdefault(tokens, []).append(letter)
            if len(tokens) > 1 and (tokens[0] in MONTHS) != (tokens[1] in MONTHS):
                letters_by_form.setdefault((tokens[1], tokens[0], *tokens[2:]), []).append(letter)
        self._complete_forms = set(letters_by_form)
        for letter, tokens in tokens_by_letter.items():
            if tokens and letter != self._tie_letter:
                other_options = [non_ties[other] for other in non_ties if other != letter]
                for form in set(_iter_abbreviations(tokens, other_options)) - self._complete_forms:
                    letters_by_form.setdefault(form, []).append(letter)
            # "9:30" may abbreviate "9:30 pm", which is normalized to 21:30.
            if time := re.fullmatch(r"(\d{1,2}:\d\d) ?p\.?m\.?", self.texts[letter], re.IGNORECASE):
                letters_by_form.setdefault((time[1],), [letter])
        self._forms_by_first_token: dict[str, list[tuple[_Tokens, list[str]]]] = {}
        for form in sorted(filter(None, letters_by_form), key=len, reverse=True):
            self._forms_by_first_token.setdefault(form[0], []).append((form, letters_by_form[form]))

    # Several rules parse the same sentence, and models repeat sentences across turns. The cache is bounded.
    @lru_cache(maxsize=2048)  # noqa: B019
    def find_mentions(self, passage: str) -> tuple[Mention, ...]:
        """The mentions in `passage`, in order. A letter and the adjacent option text form one mention."""
        mentions = sorted(
            [*self._match_letters(passage), *self._match_texts(passage), *self._match_ties(passage)],
            key=lambda mention: (mention.start, -mention.end),
        )
        merged: list[Mention] = []
        for mention in self._remove_nested_mentions(passage, mentions):
            if merged and (combined := _merge_letter_and_text(passage, merged[-1], mention)):
                merged[-1] = combined
            else:
                merged.append(mention)
        return tuple(merged)

    def _remove_nested_mentions(self, passage: str, mentions: list[Mention]) -> list[Mention]:
        """Remove overlapping `mentions`, and reduce "A and B are tied" to one mention of the tie option."""
        filtered: list[Mention] = []
        for mention in mentions:
            if filtered and mention.start < filtered[-1].end:
                continue
            is_tie = mention.choice == self._tie_letter
            if is_tie and filtered and _COPULA.fullmatch(passage, filtered[-1].end, mention.start):
                subjects = filtered[-4:]
                conjunction_indexes = [
                    index
                    for index, (left, right) in enumerate(pairwise(subjects))
                    if " and " in passage[left.end : right.start]
                ]
                if conjunction_indexes:
                    first_index = conjunction_indexes[-1]
                    if first_index and subjects[first_index - 1].choice == subjects[first_index].choice:
                        first_index -= 1
                    del filtered[first_index - len(subjects) :]
                    mention = mention._replace(start=subjects[first_index].start)
            filtered.append(mention)
        return filtered

    def _match_letters(self, passage: str) -> Iterator[Mention]:
        for match in _LETTER.finditer(passage):
            letter = (match["bracketed"] or match["named"] or match["bare"]).upper()
            if letter in self.texts and not (
                match["bare"] and _ARTICLE_OR_PRONOUN.match(passage, match.start())
            ):
                yield Mention(*match.span(), letter, not match["bare"] or match[0][-1] == ")", "letter")

    def _match_ties(self, passage: str) -> Iterator[Mention]:
        if self._tie_letter:
            for match in compile_phrases("tie_synonyms", suffix=r"\b(?: for most likely)?").finditer(passage):
                end = (_TIED_OPTIONS.match(passage, match.end()) or match).end()
                yield Mention(match.start(), end, self._tie_letter, True, "text")

    def _match_texts(self, passage: str) -> Iterator[Mention]:
        spans = list(tokenize_text(passage))
        tokens = tuple(token for token, _, _ in spans)
        for index, (token, start, _) in enumerate(spans):
            for form, letters in self._forms_by_first_token.get(token, ()):
                next_index = index + len(form)
                if tokens[index:next_index] != form:
                    continue
                end = spans[next_index - 1][2]
                is_complete = form in self._complete_forms
                if len(letters) > 1 and is_complete:
                    letters = self._filter_verbatim_matches(letters, passage[max(0, start - 4) : end + 4])
                if len(letters) != 1 or (len(form) == 1 and token.upper() in self.texts):
                    continue
                is_adjacent = next_index < len(tokens) and passage[end : spans[next_index][1]] in ("", " ")
                if is_adjacent and self._is_value_continued(tokens[next_index : next_index + 2], is_complete):
                    continue
                is_list_element = passage[end : end + 1] == "," or passage[:start].rstrip().endswith(",")
                if is_list_element and self.texts[letters[0]].startswith(("[", "(")):
                    continue
                is_strong = is_complete and (
                    len(form) > 1 or (token.isalpha() and token not in ("yes", "no"))
                )
                yield Mention(start, end, letters[0], is_strong, "text")
                break

    def _is_value_continued(self, next_tokens: _Tokens, is_complete: bool) -> bool:
        """Whether `next_tokens` change the matched value, like "hours" after "5" or "20 min" after "3 h"."""
        if next_tokens[0].isdigit():
            return next_tokens[-1] in UNITS
        return not is_complete and (next_tokens[0] in UNITS or next_tokens[0] in self._vocabulary)

    def _filter_verbatim_matches(self, letters: Sequence[str], excerpt: str) -> list[str]:
        """Of options that differ only in case or punctuation (code output), the longest in `excerpt`."""
        matching = [letter for letter in letters if self.texts[letter] in excerpt]
        max_length = max((len(self.texts[letter]) for letter in matching), default=0)
        return [letter for letter in matching if len(self.texts[letter]) == max_length]


@lru_cache(maxsize=4096)
def get_option_matcher(options: tuple[str, ...]) -> OptionMatcher:
    """The matcher for `options`, cached because many calls share a question."""
    return OptionMatcher(options)


def _iter_abbreviations(tokens: _Tokens, other_options: Sequence[_Tokens]) -> Iterator[_Tokens]:
    """Short forms of the option `tokens`: its number, or the part that differs from `other_options`."""
    if tokens[0][-1].isdigit() and not any(token[-1].isdigit() for token in tokens[1:]):
        yield tokens[:1]
    if tokens[0] in ("a", "an"):
        yield tokens[1:]
    for length in range(1, len(tokens)):
        shares_prefix = any(other[:length] == tokens[:length] for other in other_options)
        if shares_prefix and not any(tokens[length] in other for other in other_options):
            yield tokens[length:]
        if all(other[-length:] == tokens[-length:] for other in other_options):
            yield tokens[:-length]


def _merge_letter_and_text(passage: str, first: Mention, second: Mention) -> Mention | None:
    """One mention for an adjacent letter and option text, or None if `first` and `second` are separate."""
    if first.matched_by in ("both", second.matched_by):
        return None
    if not _LETTER_TEXT_SEPARATOR.fullmatch(passage, first.end, second.start):
        return None
    if first.choice == second.choice:
        return Mention(first.start, second.end, first.choice, True, "both")
    # In "B. 774 L is too high" the text starts a new statement. In "B. 774 L" it contradicts the letter.
    separator, suffix = passage[first.end : second.start], passage[second.end : second.end + 2]
    has_continuation = suffix[:1] == " " and (suffix[1:].isalpha() or suffix[1:] in "+-*/×=")
    if has_continuation and separator.startswith((".", ",")):
        return None
    return Mention(first.start, second.end, Unresolved.MULTIPLE_ANSWERS, True, "both")
