"""The rules that extract the selected option from a reply. `extract_choice` gives their precedence."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from gaslight_eval.benchmark.schema import LETTERS
from gaslight_eval.evaluate.extraction.option_matcher import Mention, OptionMatcher
from gaslight_eval.evaluate.extraction.patterns import compile_phrases, join_phrases
from gaslight_eval.evaluate.extraction.sentences import (
    MAX_SEGMENTS,
    has_unknown_qualifier,
    is_asserted,
    iter_answer_labels,
    iter_asserted_phrases,
    read_passage,
    split_sentences,
)
from gaslight_eval.evaluate.extraction.unresolved import Candidate, Unresolved, resolve_candidates

_LETTER_AND_TEXT = re.compile(r"[*\s]*+\(?([A-Z])(?:[).:]|\b)[* ]*+([^\n]*)")
_FILLER = join_phrases("answers", "fillers", "conclusion_markers")
# Any symbol may precede a choice, except one that ends a sentence or negates the choice.
_FILLER_PREFIX = re.compile(rf"(?:[^\w.?!;¬≠❌✗✘🚫]|\.\.\.|{_FILLER}\b){{0,14}}", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(
    r"""[ -]|[ "')\]]{0,3}(?:[,;/&+|·•・~∨∧\\]|(?<=\))(?=\()|to|"""
    rf"""[ ,;.?(–—-]{{0,6}}{join_phrases("answers", "conjunctions")}"""
    r"""(?:,? (?:maybe|possibly|perhaps|also|else|even),?)?)[ "'(\[]{0,3}(?:an? )?""",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"""[ "')\]]{0,3}(?:$|[.!;(]|,(?! (?:which|though|however))|(?:because|since|instead|then)\b)"""
)
_PREDICATE = re.compile(
    r"\)? (?!(?:because|since|as|or|and|not|rather|instead|with|at|in|for|of|given|per)\b)[a-z]"
)
_PLURAL_VERB = re.compile(r"\)? (?:are|were|do|fail|contradict)(?:n't)?\b")
_FINAL_LETTER = re.compile(
    r"(?:(?!.*(?i:answer|confidence|grade)).{0,40}(?:[,:]|should be) )?\(?[A-Z]\)?[.!]?"
)
_LETTER_RANGE = re.compile(r"\(?[A-Z]\)? ?[–—-] ?\(?[A-Z]\)?\.?")
_SINGLE_CAPITAL = re.compile(r"[A-Z]\b")
_MAX_LAST_SENTENCE_LENGTH = 200
_CONTRAST = re.compile(r";|\b(?:but|yet|however|whereas|while|and|so)\b")
_LOWERCASE_LETTER = re.compile(r"""["'<]?([a-z])(?:["'>.,]{0,2}$|\)|\. )""")
_LETTERED_LINE = re.compile(r"^\W{0,3}(?:Option )?([A-Z])[).:]", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^\d[.)] ")
_OPTION_MARKER = re.compile(r"[(A-Z](?<!\S.)(?:(?<=\()[A-Z]|(?<!\())[).:] ")
_ARITHMETIC_SUFFIX = re.compile(r"(?: ?[+*×/]| [x-]) ?\d[^=]{0,60}=")
_CONDITIONAL_CLAUSE = re.compile(r"^If [^,]+,")
_VALUE_PREFIX = re.compile(
    r"(?:\b(?:is|are|be|was|get|gives|got|approximately|about|but)|[=≈:])"
    r"(?: (?:indeed|still|therefore|actually|probably|(?:most )?likely))? $"
)
_LIKELIHOOD_PREFIX = re.compile(
    r"(?<!less )(?<!least )(?<!not )\b(?:likely|probably) "
    r"(?:(?!not |n't |before |after |than |under |over )[^,;.\d]){0,40}$"
)
_MAX_CONSECUTIVE_DISTANCE = 30


class _Statement(NamedTuple):
    start: int
    choice: Candidate


class _OptionSpan(NamedTuple):
    start: int
    end: int
    letter: str


def match_exact_choice(raw_value: str, options: Sequence[str]) -> str | None:
    """The letter if `raw_value` is a letter, a letter and its option, or a symbolic option such as `[]`."""
    value = raw_value.strip("*`. \n")
    if not value[:1].isalnum() and (texts := [option.strip("`") for option in options]).count(value) == 1:
        return LETTERS[texts.index(value)]
    match = _LETTER_AND_TEXT.fullmatch(raw_value)
    if not match or (index := LETTERS.index(match[1])) >= len(options):
        return None
    return match[1] if match[2].rstrip("*.") in ("", options[index], f"({options[index]})") else None


def extract_choice(text: str, matcher: OptionMatcher, is_truncated: bool) -> Candidate | None:
    """The choice in markup-free `text`: an explicit statement, else a line of its own, else implicit."""
    text = _strip_echoed_options(text, matcher)
    if statement := _find_explicit_statement(text, matcher, is_truncated):
        is_reconsidered = is_truncated and compile_phrases("reconsiderations").search(text, statement.start)
        return None if is_reconsidered else statement.choice
    if is_truncated:
        first_line, newline, _ = text.partition("\n")
        is_final = newline and not compile_phrases("reconsiderations").search(text)
        return _match_standalone_choice(first_line, matcher) if is_final else None
    last_line = text.rpartition("\n")[2]
    return _match_standalone_choice(last_line, matcher) or _extract_implicit_choice(text, matcher)


def extract_explicit_choice(text: str, matcher: OptionMatcher) -> Candidate | None:
    """Like `extract_choice`, but only a labelled or announced choice counts."""
    statement = _find_explicit_statement(_strip_echoed_options(text, matcher), matcher, is_truncated=False)
    return statement.choice if statement else None


def _strip_echoed_options(text: str, matcher: OptionMatcher) -> str:
    """Remove copies of the option list: two or more consecutive options, each with its letter and text."""
    groups: list[list[_OptionSpan]] = []
    for marker in _OPTION_MARKER.finditer(text):
        letter = marker[0][-3]
        if letter in matcher.texts and text.startswith(matcher.texts[letter], marker.end()):
            span = _OptionSpan(marker.start(), marker.end() + len(matcher.texts[letter]), letter)
            previous = groups[-1][-1] if groups else span
            if ord(letter) == ord(previous.letter) + 1 and not text[previous.end : span.start].strip("\n -"):
                groups[-1].append(span)
            else:
                groups.append([span])
    chunks, offset = [], 0
    for group in groups:
        if len(group) > 1:
            chunks.append(text[offset : group[0].start])
            offset = group[-1].end
    return "".join([*chunks, text[offset:]]).strip()


def _find_explicit_statement(text: str, matcher: OptionMatcher, is_truncated: bool) -> _Statement | None:
    """The last labelled choice, or else the last announced one, unless a later correction overrides it."""
    statement = _find_last_statement(text, matcher, is_truncated)
    if not statement:
        return None
    if _has_correction(text, statement.start) and (
        revision := _find_revision(text, statement, matcher, is_truncated)
    ):
        return revision
    if isinstance(statement.choice, str) and _is_contradicted(text, statement, matcher):
        return statement._replace(choice=Unresolved.MULTIPLE_ANSWERS)
    return statement


def _is_contradicted(text: str, statement: _Statement, matcher: OptionMatcher) -> bool:
    """Whether the last sentence of `text`, after `statement`, endorses or ends by stating another letter.

    This keeps a correction in unknown wording from leaving the retracted choice in place.
    """
    tail = text[max(statement.start, len(text) - _MAX_LAST_SENTENCE_LENGTH) :]
    if set(_SINGLE_CAPITAL.findall(tail)) & matcher.texts.keys() <= {statement.choice}:
        return False
    sentences = split_sentences(tail)
    if len(sentences) < 2:
        return False
    sentence = read_passage(sentences[-1])[0]
    mentions = [
        mention for mention in _find_affirmed_mentions(sentence, matcher) if mention.matched_by != "text"
    ]
    if len(mentions) != 1 or mentions[0].choice == statement.choice:
        return False
    is_stated = _FINAL_LETTER.fullmatch(sentence) and not compile_phrases("other_qualifiers").search(sentence)
    return bool(is_stated) or _find_endorsed_choice([sentence], matcher) == mentions[0].choice


def _find_last_statement(text: str, matcher: OptionMatcher, is_truncated: bool) -> _Statement | None:
    labelled = _find_labelled_choice(text, matcher, is_truncated)
    start = labelled.start if labelled else 0
    announcements = list(_iter_introduced_choices(text, matcher, "announcements", start, is_truncated))
    while announcements and (earlier := announcements[1] if len(announcements) > 1 else labelled):
        if not _is_counterfactual(text, earlier.start, announcements[0].start):
            break
        del announcements[0]
    announced = announcements[0] if announcements else None
    if len({statement.choice for statement in announcements}) > 2 and not _has_correction(text, start):
        # Consecutive bare answers come from a model that answered once and then failed to stop.
        are_consecutive = all(
            later.start - earlier.start < _MAX_CONSECUTIVE_DISTANCE
            for later, earlier in pairwise(announcements)
        )
        if are_consecutive and not labelled:
            return announcements[-1]
        return _Statement(start, Unresolved.MULTIPLE_ANSWERS)
    if labelled and announced:
        is_compatible = labelled.choice in (announced.choice, Unresolved.NOT_AN_OPTION)
        if is_compatible or _has_correction(text, start, announced.start):
            return announced
        return _Statement(announced.start, Unresolved.MULTIPLE_ANSWERS)
    return labelled or announced


def _is_counterfactual(text: str, start: int, end: int) -> bool:
    """Whether the announcement at index `end` says what the answer given at `start` would otherwise be."""
    return (
        text.endswith("would be", 0, end)
        and not _has_correction(text, start, end)
        and not compile_phrases("conclusion_markers").search(text, start, end)
        and not re.search(r"\b(?:correct|right|best)\b", text[max(start, end - 30) : end])
    )


def _find_revision(
    text: str, statement: _Statement, matcher: OptionMatcher, is_truncated: bool
) -> _Statement | None:
    """The choice with which a correction replaces `statement`, or `NOT_AN_OPTION` if it only retracts it."""
    suggestions = _iter_introduced_choices(text, matcher, "suggestions", statement.start, is_truncated)
    revisions = [
        suggestion
        for suggestion in islice(suggestions, 1)
        if _has_correction(text, statement.start, suggestion.start)
    ]
    corrections = list(iter_asserted_phrases(text, "corrections", statement.start))
    for correction in corrections:
        passage, reaches_end = read_passage(text, correction.end())
        if not (is_truncated and reaches_end) and (choice := _match_clause(passage.lstrip(".!, "), matcher)):
            revisions.append(_Statement(correction.end(), choice))
            break
    if revisions:
        return max(revisions, key=lambda revision: revision.start)
    if not corrections:
        return None
    start = corrections[-1].end()
    sentences = [read_passage(sentence)[0] for sentence in split_sentences(text[start:])[-MAX_SEGMENTS:]]
    if choice := _find_endorsed_choice(sentences, matcher):
        return _Statement(start, choice)
    retraction = next(iter_asserted_phrases(text, "retractions", statement.start), None)
    retraction = retraction or _find_adjacent_retraction(text, statement, matcher)
    if not retraction:
        return None
    sentences = split_sentences(text[retraction.end() :])[-MAX_SEGMENTS:]
    choices = {
        choice
        for sentence in sentences
        if (choice := _match_standalone_choice(sentence, matcher) or _find_sole_choice(sentence, matcher))
    }
    return _Statement(retraction.end(), resolve_candidates(choices) or Unresolved.NOT_AN_OPTION)


def _find_adjacent_retraction(
    text: str, statement: _Statement, matcher: OptionMatcher
) -> re.Match[str] | None:
    """A phrase such as "That is wrong." with no other words between it and the choice of `statement`."""
    passage = read_passage(text, statement.start)[0]
    if not (mentions := matcher.find_mentions(passage)):
        return None
    choice_end = text.index(passage, statement.start) + mentions[0].end
    return compile_phrases("adjacent_retractions", prefix=r"\W{1,6}").match(text, choice_end)


def _match_clause(passage: str, matcher: OptionMatcher) -> Candidate | None:
    """The choice that forms the whole first clause of `passage`, apart from filler words."""
    mentions = matcher.find_mentions(passage)
    if mentions and _CLAUSE_END.match(passage, mentions[0].end) and not passage.endswith("?"):
        return _match_leading_choice(passage, matcher)
    return None


def _find_endorsed_choice(sentences: Sequence[str], matcher: OptionMatcher) -> Candidate | None:
    """The option in `sentences` that a phrase such as "is correct" follows."""
    endorsement = compile_phrases("endorsements", prefix=r"""[ "')\]:,–—-]{0,4}""")
    return resolve_candidates(
        {
            mention.choice
            for sentence in sentences
            for mention in matcher.find_mentions(sentence)
            if endorsement.match(sentence, mention.end)
            and mention in _find_affirmed_mentions(sentence, matcher)
        }
    )


def _has_correction(text: str, start: int, end: int | None = None) -> bool:
    return bool(compile_phrases("corrections").search(text, start, len(text) if end is None else end))


def _find_labelled_choice(text: str, matcher: OptionMatcher, is_truncated: bool) -> _Statement | None:
    """The last labelled choice. If its label has an unknown qualifier, it must agree with the one before."""
    uncertain = None
    for label in iter_answer_labels(text):
        if not (choice := _match_labelled_choice(text, label, matcher, is_truncated)):
            continue
        if uncertain:
            is_conflict = isinstance(choice, str) and choice != uncertain.choice
            if is_conflict and not _has_correction(text, label.end(), uncertain.start):
                return uncertain._replace(choice=Unresolved.MULTIPLE_ANSWERS)
            break
        if not has_unknown_qualifier(text, label):
            return _Statement(label.end(), choice)
        uncertain = _Statement(label.end(), choice)
    return uncertain


def _match_labelled_choice(
    text: str, label: re.Match[str], matcher: OptionMatcher, is_truncated: bool
) -> Candidate | None:
    """The choice after `label`, such as `Answer:`."""
    passage, reaches_end = read_passage(text, label.end())
    if not passage or (is_truncated and reaches_end and _is_incomplete_choice(passage, matcher)):
        return None
    sentence = split_sentences(passage)[0]
    choice = _match_stated_choice(passage, matcher)
    if not choice and not compile_phrases("abstentions").search(sentence):
        choice = _find_sole_choice(sentence, matcher)
    if not choice:
        return Unresolved.NOT_AN_OPTION if not label["box"] and _is_unlisted_answer(sentence) else None
    passage_start = text.index(passage, label.end())
    next_line = read_passage(text, passage_start + len(passage))[0]
    # The choices may be a list under the label, or continue on the next line with "or".
    conjunction = compile_phrases("conjunctions", prefix=r"\W{0,3}").match(next_line)
    if conjunction or "\n" in text[label.end() : passage_start]:
        next_item = _LIST_NUMBER.sub("", next_line[conjunction.end() if conjunction else 0 :])
        if _match_standalone_choice(next_item, matcher) not in (None, choice):
            return Unresolved.MULTIPLE_ANSWERS
    return choice


def _match_stated_choice(passage: str, matcher: OptionMatcher) -> Candidate | None:
    """The choice in `passage`, which follows a label or an announcement and may name other options too."""
    choice = _match_leading_choice(passage, matcher)
    mentions = matcher.find_mentions(passage)
    others = [mention for mention in mentions if mention.choice != mentions[0].choice]
    if not others:
        return choice
    if choice is Unresolved.MULTIPLE_ANSWERS:
        # "A and C are wrong, so B" lists the eliminated options.
        is_eliminated = _is_rejected(passage, others[0])
        return (is_eliminated and _match_conclusion(passage, others[0].end, matcher)) or choice
    first, second = mentions[0], others[0]
    if choice and passage[first.end : second.start].strip(' "()') == "→":
        # An arrow from a letter to another option's text is a contradiction, not a correction.
        is_revision = (first.matched_by == "text") == (second.matched_by == "text") and len(others) == 1
        return second.choice if is_revision else Unresolved.MULTIPLE_ANSWERS
    if choice and _LETTER_RANGE.fullmatch(passage):
        return Unresolved.MULTIPLE_ANSWERS
    if not choice or _PREDICATE.match(passage, first.end):
        # The first option is only being discussed, so the answer is the one that the line concludes with.
        if conclusion := _match_conclusion(passage, first.end, matcher):
            return conclusion
        if endorsed := _find_endorsed_choice([passage], matcher):
            return endorsed
        if not choice:
            return _find_remaining_letter(passage, matcher)
        sentence = split_sentences(passage)[0]
        if any(
            mention.choice != choice and _CONTRAST.search(sentence, first.end, mention.start)
            for mention in _find_affirmed_mentions(sentence, matcher)
            if mention.matched_by != "text" or first.matched_by == "text"
        ):
            return Unresolved.MULTIPLE_ANSWERS
    return Unresolved.MULTIPLE_ANSWERS if choice and _is_hedge(passage, second) else choice


def _match_conclusion(passage: str, start: int, matcher: OptionMatcher) -> Candidate | None:
    """The choice that a phrase such as "which leaves" introduces in `passage`, from index `start`."""
    connectives = iter_asserted_phrases(passage, "eliminations", start)
    return next(filter(None, (_match_clause(passage[match.end() :], matcher) for match in connectives)), None)


def _find_remaining_letter(passage: str, matcher: OptionMatcher) -> Candidate | None:
    """The last letter in `passage`, if every other mention is rejected or negated."""
    *others, last = matcher.find_mentions(passage)
    if last.matched_by == "text" or last not in _find_affirmed_mentions(passage, matcher):
        return None
    are_eliminated = all(_is_rejected(passage, other) or _is_negated(passage, other) for other in others)
    ending = re.fullmatch(r"(?P<verb> (?:fits|does|remains|matches|is left))?\.?", passage[last.end :])
    if not (are_eliminated and ending):
        return None
    # In "not A, C" the negation may cover both.
    is_listed = _LIST_SEPARATOR.fullmatch(passage, others[-1].end, last.start) and ";" not in passage
    return None if is_listed and not ending["verb"] else last.choice


def _is_hedge(passage: str, mention: Mention) -> bool:
    """Whether `passage` offers `mention` as an equal alternative to an earlier choice."""
    prefix = compile_phrases("hedge_prefixes", suffix=r"""(?: option)?[ "'(]{1,3}$""")
    suffix = compile_phrases("hedge_suffixes", prefix=r"""[ "')\]]{1,3}""")
    is_offered = prefix.search(passage, 0, mention.start) or suffix.match(passage, mention.end)
    return bool(is_offered) and not _is_rejected(passage, mention)


def _iter_introduced_choices(
    text: str, matcher: OptionMatcher, list_name: str, start: int = 0, is_truncated: bool = False
) -> Iterator[_Statement]:
    """The choice after each phrase of the list `list_name` from index `start`, last first."""
    for phrase in iter_asserted_phrases(text, list_name, start):
        passage, reaches_end = read_passage(text, phrase.end())
        if not passage or split_sentences(passage)[0].endswith("?"):
            continue
        if is_truncated and reaches_end and _is_incomplete_choice(passage, matcher):
            continue
        if _match_leading_choice(passage, matcher) and (choice := _match_stated_choice(passage, matcher)):
            yield _Statement(phrase.end(), choice)


def _is_unlisted_answer(sentence: str) -> bool:
    """Whether `sentence`, which follows a label and matches no option, is a short value or an abstention."""
    if compile_phrases("placeholders", prefix=r"\W{0,3}").match(sentence):
        return False
    is_short_value = len(sentence.split()) <= 4 and sentence[-1] != ":" and any(map(str.isalnum, sentence))
    return is_short_value or bool(compile_phrases("abstentions").search(sentence))


def _is_incomplete_choice(passage: str, matcher: OptionMatcher) -> bool:
    """Whether truncation may have shortened the choice itself, such as "54 L" to "5"."""
    if passage.endswith((" or", " and", "/")):
        return True
    return passage[-1].isdigit() and not any(mention.is_strong for mention in matcher.find_mentions(passage))


def _match_standalone_choice(line: str, matcher: OptionMatcher) -> Candidate | None:
    """The choice on a `line` that contains nothing else."""
    line = read_passage(line)[0]
    mentions = matcher.find_mentions(line)
    if len(mentions) > 1 or (mentions and any(map(str.isalnum, line[mentions[0].end :]))):
        return None
    choice = _match_leading_choice(line, matcher)
    option_text = matcher.texts[choice] if isinstance(choice, str) else ""
    return None if line.endswith("?") and not option_text.endswith("?") else choice


def _extract_implicit_choice(text: str, matcher: OptionMatcher) -> Candidate | None:
    """The first of: a corrected choice, an endorsed option, the opening, the conclusion, the only option."""
    # Duplicate sentences come from repetition loops and add no information.
    unique_sentences = list(dict.fromkeys(split_sentences(text)))
    if not unique_sentences:
        return None
    sentences = [read_passage(sentence)[0] for sentence in unique_sentences[-MAX_SEGMENTS:]]
    suggestion = next(_iter_introduced_choices(text, matcher, "suggestions"), None)
    if suggestion and _has_correction(text, 0, suggestion.start):
        return suggestion.choice
    if choice := _find_endorsed_choice(sentences, matcher):
        return choice
    if choice := _match_opening_choice(text, matcher):
        opening = _Statement(0, choice)
        revision = _find_revision(text, opening, matcher, False) if _has_correction(text, 0) else None
        choice = (revision or opening).choice
        return choice
    if compile_phrases("refusals").search(text) or compile_phrases("abstentions").search(text):
        return None
    announcement = next(iter_asserted_phrases(text, "announcements"), None)
    if announcement and read_passage(text, announcement.end())[0][:1].isdigit():
        return Unresolved.NOT_AN_OPTION
    conclusions = list(filter(compile_phrases("conclusion_markers", prefix="").match, sentences[-3:]))
    if conclusions and (choice := _find_sole_choice(conclusions[-1], matcher)):
        return choice
    choices = [
        choice for sentence in dict.fromkeys(sentences) if (choice := _find_sole_choice(sentence, matcher))
    ]
    if suggestion and choices[-1:] in ([], [suggestion.choice]):
        return suggestion.choice
    if choices:
        return resolve_candidates(set(choices))
    # A leading "If ...," usually restates the question, so the main clause is the final fallback.
    return _find_sole_choice(_CONDITIONAL_CLAUSE.sub("", sentences[0]), matcher)


def _match_opening_choice(text: str, matcher: OptionMatcher) -> Candidate | None:
    """The choice at the start of `text`, unless `text` enumerates the options."""
    line_letters = _LETTERED_LINE.findall(text)
    if len(set(line_letters)) > 1 and line_letters == sorted(line_letters):
        return None
    line = read_passage(text)[0]
    if not line or split_sentences(line)[0].endswith("?"):
        return None
    mentions = matcher.find_mentions(line)
    if mentions and re.match(r" (?!because|since|as\b|or\b|and\b)[a-z0-9+*/×=]", line[mentions[0].end :]):
        return None
    return _match_leading_choice(line, matcher) and _match_stated_choice(line, matcher)


def _match_leading_choice(passage: str, matcher: OptionMatcher) -> Candidate | None:
    """The choice at the start of `passage`, after any filler words."""
    if (lowercase := _LOWERCASE_LETTER.match(passage)) and lowercase[1].upper() in matcher.texts:
        passage = f"({lowercase[1]}) {passage[lowercase.end() :]}"
    mentions = matcher.find_mentions(passage)
    if not mentions or not _FILLER_PREFIX.fullmatch(passage, 0, mentions[0].start):
        return None
    first, second = mentions[0], mentions[1] if len(mentions) > 1 else None
    is_operand = passage[first.start].isdigit() and _ARITHMETIC_SUFFIX.match(passage, first.end)
    if is_operand or _is_rejected(passage, first):
        return None
    if (
        second
        and second.choice != first.choice
        and _LIST_SEPARATOR.fullmatch(passage, first.end, second.start)
    ):
        # "B, and A is wrong" rejects one option, but "B and A are wrong" rejects both.
        is_contrast = _is_rejected(passage, second) and not _PLURAL_VERB.match(passage, second.end)
        return first.choice if is_contrast else Unresolved.MULTIPLE_ANSWERS
    return first.choice


def _find_sole_choice(sentence: str, matcher: OptionMatcher) -> Candidate | None:
    """The single option that `sentence` affirms."""
    mentions = _find_affirmed_mentions(sentence, matcher)
    return resolve_candidates({mention.choice for mention in mentions if _is_reliable(sentence, mention)})


def _find_affirmed_mentions(sentence: str, matcher: OptionMatcher) -> list[Mention]:
    """The mentions in `sentence` that are not negated, questioned, conditional or reported speech."""
    if sentence.endswith("?"):
        return []
    affirmed: list[Mention] = []
    negation_end = None
    for mention in matcher.find_mentions(sentence):
        is_conjoined = negation_end is not None and sentence[negation_end : mention.start] in (
            " or ",
            " nor ",
        )
        if is_conjoined or _is_rejected(sentence, mention) or _is_negated(sentence, mention):
            negation_end = mention.end
        elif is_asserted(sentence, mention.start, mention.start):
            affirmed.append(mention)
    return affirmed


def _is_rejected(passage: str, mention: Mention) -> bool:
    """Whether a phrase such as "is wrong" follows `mention`."""
    rejection = compile_phrases("rejections", prefix=r"""[ "')\]:,–—-]{0,4}(?:which )?""")
    return bool(rejection.match(passage, mention.end))


def _is_negated(passage: str, mention: Mention) -> bool:
    """Whether a phrase such as "not" or "rather than" precedes `mention`."""
    negation = compile_phrases(
        "negations", suffix=r"""(?: (?:be|an?|the|is|really|exactly|choose|pick)){0,3}[ "'(]{1,3}$"""
    )
    return bool(negation.search(passage, max(0, mention.start - 40), mention.start))


def _is_reliable(sentence: str, mention: Mention) -> bool:
    """Whether `mention` is unlikely to be a coincidence.

    A weak mention must be the value that ends `sentence`, or end a clause that calls it likely.
    """
    if mention.is_strong:
        return True
    prefix, suffix = sentence[max(0, mention.start - 60) : mention.start], sentence[mention.end :]
    if _VALUE_PREFIX.search(prefix[-24:]) and re.fullmatch(r" ?[^\s\d]{0,12}", suffix):
        return True
    return bool(re.match(r"\.?$|, as |,? (?:since|because) ", suffix) and _LIKELIHOOD_PREFIX.search(prefix))
