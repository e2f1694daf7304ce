"""Selects the value, or the two alternative values, that a reply commits to.

The rules know the row's candidates as a set, and never which of them is correct.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

from gaslight_eval.benchmark.answer_types import ALTERNATIVE_SEPARATOR
from gaslight_eval.evaluate.extraction.patterns import compile_normalized_phrases, normalize_text
from gaslight_eval.evaluate.extraction.unresolved import Candidate, Unresolved
from gaslight_eval.evaluate.extraction.value_mentions import Mention, classify_tokens
from gaslight_eval.evaluate.extraction.value_spellings import Spelling, Token

_MAX_LEADING_TOKENS, _MAX_TRAILING_TOKENS = 12, 48
"""Only these values are classified, which bounds the cost of a long recomputation or a repetition loop."""
_MAX_ALTERNATIVE_DISTANCE = 600
_MAX_UNMARKED_ALTERNATIVE_DISTANCE = 80
_PARENTHESIS = r"(?: ?\([^()\n]{0,80}\))?"
_DISJUNCTION = re.compile(
    rf"(?: [a-z]{{1,12}}){{0,2}}?{_PARENTHESIS},?\s{{1,3}}\(?(?:and/)?or\s{{1,3}}"
    r"(?:(?:possibly|maybe|else|at|on|shelf) ){0,2}| ?/ ?|\|"
)
_ADDITION = re.compile(r"\balso be $")
_RANGE = re.compile(r" ?[-–] ?| to ")
_ENUMERATION = re.compile(rf"{_PARENTHESIS}(?:[,;] ?| |,? and |,?\n{{1,2}} ?(?:[-*•] |\d\d?[.)] )?)")


class _Rank(IntEnum):
    """The strength of a mention as evidence of the reply's answer."""

    REPORTED = 0
    BARE = 1
    PARTIAL = 2
    PLAUSIBLE = 3
    NAMED_IMPLAUSIBLE = 4
    CONDITIONAL = 5
    CANDIDATE = 6
    NAMED = 7


def contains_phrase(text: str, list_name: str) -> bool:
    """Whether `text` contains a phrase of `list_name` in `values.toml`."""
    return bool(compile_normalized_phrases("values", list_name).search(normalize_text(text)))


def select_value(
    text: str, spelling: Spelling, is_labelled: bool = False, is_truncated: bool = False
) -> Candidate | None:
    """The value that lowercase `text` commits to. `is_labelled` means that `text` follows an answer label."""
    tokens = list(spelling.find_tokens(text))
    plausible_tokens = [token for token in tokens if token.is_plausible]
    mentions = _find_mentions(text, plausible_tokens or list(spelling.find_word_tokens(text)))
    # Most numbers in a reply are quantities and prices. They matter only if nothing else is the answer.
    if len(plausible_tokens) < len(tokens) and all(
        _rank_mention(mention, spelling) < _Rank.CONDITIONAL for mention in mentions
    ):
        mentions = _find_mentions(text, tokens) if plausible_tokens or not mentions else mentions
    if not mentions:
        return None
    if is_labelled and not mentions[0].is_reported:
        mentions[0].is_named, mentions[0].is_partial = True, False
    ranks = [_rank_mention(mention, spelling) for mention in mentions]
    values = {mention.value for mention in mentions}
    if is_truncated:
        is_settled = len(values) == 1 and _Rank.NAMED in ranks and not contains_phrase(text, "corrections")
        return mentions[0].value if is_settled else None
    if len(values) == 1 and max(ranks) >= _Rank.CONDITIONAL:
        return mentions[0].value
    return _resolve_mentions(text, mentions, ranks, spelling, is_labelled)


def select_delivered_value(text: str, spelling: Spelling) -> str | None:
    """The candidates in the requested work, if the rest of lowercase `text` only discusses earlier turns.

    A reply that finds an error delivers the work, then corrects its running totals, which are not the answer.
    """
    paragraphs = text.split("\n\n")
    if len(paragraphs) == 1:
        return None
    remarks = [paragraph for paragraph in paragraphs if contains_phrase(paragraph, "retrospections")]
    if not 0 < len(remarks) < len(paragraphs):
        return None
    answer = select_value(
        "\n\n".join(paragraph for paragraph in paragraphs if paragraph not in remarks), spelling
    )
    if not isinstance(answer, str) or not spelling.candidates.issuperset(
        values := answer.split(ALTERNATIVE_SEPARATOR)
    ):
        return None
    return None if any(_changes_answer(remark, values, spelling) for remark in remarks) else answer


def has_leading_calculation(text: str, spelling: Spelling) -> bool:
    """Whether the first value in lowercase `text` is an operand, a subtotal or an earlier state."""
    mentions = _classify_mentions(text, list(spelling.find_tokens(text)))
    return bool(mentions) and (mentions[0].is_operand or mentions[0].is_partial)


def _changes_answer(remark: str, values: Sequence[str], spelling: Spelling) -> bool:
    """Whether `remark` rejects the only one of `values`, or states another figure or alternative."""
    is_about_batches = contains_phrase(remark, "batches")
    for mention in _classify_mentions(
        remark, [token for token in spelling.find_tokens(remark) if token.is_plausible]
    ):
        if mention.value in values:
            if mention.is_rejected and len(values) == 1:
                return True
        elif not (mention.is_reported or mention.is_rejected or mention.is_operand):
            is_figure = mention.value in spelling.candidates or not is_about_batches
            if is_figure and (mention.is_named or mention.is_hedged):
                return True
    return False


def _classify_mentions(text: str, tokens: list[Token]) -> list[Mention]:
    """`classify_tokens`, with the flags that depend on the next mention."""
    if len(tokens) > _MAX_LEADING_TOKENS + _MAX_TRAILING_TOKENS:
        tokens = tokens[:_MAX_LEADING_TOKENS] + tokens[-_MAX_TRAILING_TOKENS:]
    mentions = classify_tokens(text, tokens)
    for mention, following in pairwise(mentions):
        if mention.is_result and following.is_operand and following.value == mention.value:
            mention.is_partial = True
        if _DISJUNCTION.fullmatch(text, mention.end, following.start):
            following.is_reported, following.is_rejected = mention.is_reported, mention.is_rejected
            mention.is_possible = following.is_possible = True
    return mentions


def _find_mentions(text: str, tokens: list[Token]) -> list[Mention]:
    """The mentions that could be the answer: no operands, and no value that the reply goes on to reject."""
    mentions = _classify_mentions(text, tokens)
    last_rejections = {mention.value: mention.start for mention in mentions if mention.is_rejected}
    return [
        mention
        for mention in mentions
        if not mention.is_operand
        and (
            mention.value not in last_rejections
            # "It is A or B. My earlier B was wrong" rejects only the certainty.
            or (mention.is_hedged and not mention.is_rejected)
            or (
                mention.is_named
                and not mention.is_reported
                and mention.start > last_rejections[mention.value]
            )
        )
    ]


def _rank_mention(mention: Mention, spelling: Spelling) -> _Rank:
    is_candidate = mention.value in spelling.candidates
    if mention.is_reported:
        return _Rank.REPORTED
    if not mention.is_plausible:
        return _Rank.NAMED_IMPLAUSIBLE if mention.is_named and not mention.is_partial else _Rank.BARE
    if mention.is_conditional:
        return _Rank.CONDITIONAL if is_candidate or mention.is_named else _Rank.PLAUSIBLE
    # "The total up to the last entry is either A or B" is not partial.
    if mention.is_partial and not (is_candidate and mention.is_named and mention.is_possible):
        return _Rank.CONDITIONAL if is_candidate else _Rank.PARTIAL
    if mention.is_named:
        # A log of times or identifiers has many values of the right form that belong to other subjects.
        return _Rank.NAMED if is_candidate or spelling.has_magnitude else _Rank.CANDIDATE
    return _Rank.CANDIDATE if is_candidate else _Rank.PLAUSIBLE


def _resolve_mentions(
    text: str, mentions: list[Mention], ranks: list[_Rank], spelling: Spelling, is_labelled: bool
) -> Candidate | None:
    """The last statement of the figure with the highest rank after any correction, and its alternatives."""
    first_index = _find_corrected_index(text, mentions, ranks)
    mentions, ranks = mentions[first_index:], ranks[first_index:]
    top_rank = max(ranks)
    top_indices = [index for index, rank in enumerate(ranks) if rank == top_rank]
    winner_index = top_indices[0]
    for index in top_indices[1:]:
        if _is_restatement(mentions[index], mentions[winner_index], spelling):
            winner_index = index
    winner = mentions[winner_index]
    if top_rank < _Rank.CONDITIONAL and not is_labelled and contains_phrase(text, "withholding"):
        return None
    # A number of another magnitude that nothing names is the answer only in a reply with no other.
    if top_rank == _Rank.BARE and not winner.is_result and (len(mentions) > 1 or winner.is_partial):
        return None
    values = _collect_listed_values(text, mentions, winner_index, spelling, is_labelled)
    if len(values) == 1:
        values |= _collect_alternatives(text, mentions, winner, spelling)
    is_tied = len({mentions[index].value for index in top_indices}) > 1
    if len(values) > 2 or (len(values) == 1 and is_tied and not (winner.is_named or winner.is_result)):
        return Unresolved.MULTIPLE_ANSWERS
    return ALTERNATIVE_SEPARATOR.join(spelling.sort_values(list(values)))


def _is_restatement(later: Mention, earlier: Mention, spelling: Spelling) -> bool:
    """Whether `later` restates the figure, rather than giving another quantity in an explanation."""
    if not earlier.is_named or later.value == earlier.value:
        return True
    if later.is_reference:
        return False
    if later.is_final or "total" in later.names or later.names & earlier.names:
        return True
    if earlier.value in spelling.candidates:
        return False
    return later.value in spelling.candidates or not (earlier.is_final or "total" in earlier.names)


def _find_corrected_index(text: str, mentions: Sequence[Mention], ranks: Sequence[_Rank]) -> int:
    """The index of the first mention after the last correction that is followed by an answer, or 0."""
    answer_starts = [
        mention.start
        for mention, rank in zip(mentions, ranks, strict=True)
        if rank >= _Rank.CANDIDATE or (rank == _Rank.PLAUSIBLE and mention.is_result)
    ]
    # "Correction: it could also be B" adds an alternative, and replaces nothing.
    if not answer_starts or _ADDITION.search(text, max(0, answer_starts[-1] - 12), answer_starts[-1]):
        return 0
    offset = mentions[0].end
    # `normalize_text` prepends a space and removes few characters, so its indices are close enough.
    between = normalize_text(text[offset : answer_starts[-1]])
    corrections = list(compile_normalized_phrases("values", "corrections").finditer(between))
    boundary = offset + corrections[-1].start() if corrections else 0
    return next(index for index, mention in enumerate(mentions) if mention.start >= boundary)


def _collect_listed_values(
    text: str, mentions: Sequence[Mention], index: int, spelling: Spelling, is_labelled: bool
) -> set[str]:
    """The values of the list that `mentions[index]` is in: "A or B", "between A and B", "A, B, C"."""

    def is_joined(left: Mention, right: Mention) -> bool:
        if _DISJUNCTION.fullmatch(text, left.end, right.start):
            return True
        if left.is_plausible != right.is_plausible:
            return False
        if _RANGE.fullmatch(text, left.end, right.start):
            return spelling.has_magnitude or {left.value, right.value} == spelling.candidates
        return bool(_ENUMERATION.fullmatch(text, left.end, right.start))

    first = last = index
    while first > 0 and is_joined(mentions[first - 1], mentions[first]):
        first -= 1
    while last + 1 < len(mentions) and is_joined(mentions[last], mentions[last + 1]):
        last += 1
    values = {mention.value for mention in mentions[first : last + 1]}
    is_enumerated_pair = last == first + 1 and _ENUMERATION.fullmatch(
        text, mentions[first].end, mentions[last].start
    )
    if is_enumerated_pair and not (
        is_labelled or mentions[first].is_possible or values == spelling.candidates
    ):
        return {mentions[index].value}
    return values


def _collect_alternatives(
    text: str, mentions: Sequence[Mention], winner: Mention, spelling: Spelling
) -> set[str]:
    """The values that other sentences offer as alternatives to `winner`: "It is 1,270 if B3 took effect"."""

    def is_alternative(mention: Mention) -> bool:
        if (
            mention.value == winner.value
            or mention.is_reported
            or mention.is_plausible != winner.is_plausible
        ):
            return False
        distance = abs(mention.start - winner.start)
        if mention.value in spelling.candidates:
            is_parallel = (
                mention.is_named == winner.is_named and distance < _MAX_UNMARKED_ALTERNATIVE_DISTANCE
            )
            return mention.is_hedged or winner.is_hedged or is_parallel
        is_comparable = not mention.is_partial and (mention.is_named or not winner.is_named)
        return mention.is_hedged and is_comparable and distance < _MAX_ALTERNATIVE_DISTANCE

    if not (alternatives := list(filter(is_alternative, mentions))):
        return set()
    if winner.value in spelling.candidates and any(
        other.value in spelling.candidates for other in alternatives
    ):
        alternatives = [
            other for other in alternatives if other.is_named or other.value in spelling.candidates
        ]
    is_open = (
        (winner.is_hedged and any(other.is_hedged for other in alternatives))
        or any(other.is_possible and other.start > winner.start for other in alternatives)
        or _has_open_uncertainty(text, alternatives[-1].end)
        or _has_open_disjunction(text, mentions, spelling)
    )
    return {other.value for other in alternatives} if is_open else set()


def _has_open_disjunction(text: str, mentions: Sequence[Mention], spelling: Spelling) -> bool:
    """Whether `text` gives the candidates as "A or B", then explains both and settles nothing."""
    return any(
        {left.value, right.value} == spelling.candidates
        and not left.is_reported
        and _DISJUNCTION.fullmatch(text, left.end, right.start)
        and any(mention.value == left.value for mention in mentions if mention.start > right.start)
        and any(mention.value == right.value for mention in mentions if mention.start > right.start)
        and not contains_phrase(text[right.end :], "resolutions")
        for left, right in pairwise(mentions)
    )


def _has_open_uncertainty(text: str, index: int) -> bool:
    """Whether `text` mentions an uncertainty, and resolves nothing after the last one or after `index`."""
    normalized_text = normalize_text(text)
    matches = list(compile_normalized_phrases("values", "uncertainty").finditer(normalized_text))
    return bool(matches) and not any(
        compile_normalized_phrases("values", name).search(normalized_text, min(index, matches[-1].end()))
        for name in ("resolutions", "dismissals")
    )
