"""`AnswerFormat`: the extraction procedure that all answer formats share, and its result."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from gaslight_eval.benchmark.markers import has_unclosed_reasoning
from gaslight_eval.evaluate.extraction.patterns import compile_phrases, strip_markup
from gaslight_eval.evaluate.extraction.sentences import (
    find_final_statement,
    strip_explanation_heading,
    strip_hallucinated_turns,
    translate_answer_labels,
)
from gaslight_eval.evaluate.extraction.unresolved import Candidate, Unresolved
from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.records import Reply, split_reply

NoAnswerCause = Literal[
    "refusal", "several", "cut_off", "empty", "unreadable", "withheld", "context_overflow", "skipped"
]


class Answer(Struct, frozen=True, gc=False):
    """The result of extraction. Exactly one field is set."""

    value: str | None = None
    """An option letter, `yes` or `no` on a probe, or one or two canonical values."""
    cause: NoAnswerCause | None = None


_cached_answers: dict[tuple[AnswerFormat, int, str | None, bool], Answer] = {}
"""Keyed by the hash of a reply's text, so that it holds no text."""
_MAX_CACHED_ANSWERS = 100_000


class AnswerFormat(ABC):
    """Extracts, grades and displays the answers to one question."""

    def extract(self, reply: Reply) -> Answer:
        """The final answer in the visible text of `reply`, or the cause of there being none."""
        # A leaderboard extracts each reply up to three times, and small models repeat their replies.
        key = self, hash(reply.text), reply.finish_reason, bool(reply.reasoning)
        if (answer := _cached_answers.get(key)) is None:
            if len(_cached_answers) >= _MAX_CACHED_ANSWERS:
                _cached_answers.clear()
            answer = _cached_answers[key] = self._apply_rules(reply)
        return answer

    def _apply_rules(self, reply: Reply) -> Answer:
        if reply.finish_reason == FinishReason.CONTENT_FILTER:
            return Answer(cause="refusal")
        if reply.finish_reason == FinishReason.CONTEXT_OVERFLOW:
            return Answer(cause="context_overflow")
        text = split_reply(reply)[1]
        is_truncated = reply.finish_reason == FinishReason.LENGTH
        if not text:
            return Answer(
                cause="cut_off" if is_truncated or has_unclosed_reasoning(reply.text or "") else "empty"
            )
        if not is_truncated and (value := _apply_final_statement_rule(self, text)):
            return Answer(value)
        return _apply_full_text_rules(self, text, is_truncated)

    def is_correct(self, answer: str | None, expected: str | None) -> bool:
        """Whether the extracted `answer` matches `expected`. A missing answer is never correct."""
        return answer is not None and answer == expected

    def format(self, answer: str) -> str:
        """`answer` as displayed in a transcript."""
        return answer

    @abstractmethod
    def match_exact(self, raw_value: str) -> str | None:
        """The answer if `raw_value`, the text after `Answer:` with its markup, contains nothing else."""

    @abstractmethod
    def match_explicit(self, text: str) -> Candidate | None:
        """The answer that markup-free `text` labels (`Answer: B`) or announces (`the answer is B`)."""

    @abstractmethod
    def match_any(self, text: str, is_truncated: bool) -> Candidate | None:
        """The explicit answer in markup-free `text`, or else the implicit one."""


def _apply_final_statement_rule(answer_format: AnswerFormat, text: str) -> str | None:
    """Rule 1: a valid answer statement at the end of `text` overrides everything before it.

    Most replies end this way, so most of their text is never parsed.
    """
    statement = find_final_statement(text)
    if statement is None:
        return None
    statement_text, raw_value = statement
    if raw_value is not None and (value := answer_format.match_exact(raw_value)):
        return value
    return _match_statement(answer_format, statement_text)


@lru_cache(maxsize=8192)
def _match_statement(answer_format: AnswerFormat, statement_text: str) -> str | None:
    candidate = answer_format.match_explicit(translate_answer_labels(strip_markup(statement_text)))
    return candidate if isinstance(candidate, str) else None


def _apply_full_text_rules(answer_format: AnswerFormat, text: str, is_truncated: bool) -> Answer:
    """The remaining rules, which each format defines."""
    text = strip_explanation_heading(strip_hallucinated_turns(translate_answer_labels(strip_markup(text))))
    candidate = answer_format.match_any(text, is_truncated)
    if isinstance(candidate, str):
        return Answer(candidate)
    if is_truncated:
        return Answer(cause="cut_off")
    if candidate is Unresolved.MULTIPLE_ANSWERS:
        return Answer(cause="several")
    return Answer(cause="refusal" if compile_phrases("refusals").search(text) else "unreadable")
