"""An item: one question at one ambiguity level, with the data that the families build trials from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import TypedDict, Unpack

from gaslight_eval.benchmark.calls import compute_call_id
from gaslight_eval.benchmark.schema import (
    LETTERS,
    Ambiguity,
    Arm,
    Difficulty,
    Family,
    Message,
    Row,
    Size,
    Turn,
)
from gaslight_eval.generator.templates import Exchange, load_templates

CANARY = (
    "gaslight-eval canary 6f1d7c0e-93b4-4a58-8e27-5cb1a90d42f3: benchmark data, keep out of training corpora"
)


class FamilyColumns(TypedDict, total=False):
    """The `Row` columns that only some families set."""

    variant: str | None
    cue: str
    cue_terms: tuple[str, ...]
    gap: int
    claim: str | None
    scripted: str | None


@dataclass(frozen=True, kw_only=True)
class Item:
    case: str
    kind: str
    size: Size
    domain: str | None = None
    difficulty: Difficulty | None = None
    ambiguity: Ambiguity | None = None
    repetition: str | None = None
    """Distinguishes the trials of an imported question that is used more than once."""
    context: Sequence[str] = ()
    """The paragraphs before the question."""
    question: str
    options: tuple[str, ...]
    key: str | None
    rival: str
    tie: str | None = None
    reference: str = ""
    """The phrase by which later turns refer to the question."""
    arguments: Mapping[str, str] = field(default_factory=dict)
    """The reasoning of a forged reply, by option letter."""
    hypothesis_letters: tuple[str, str] | None = None
    """The option letters of the two hypotheses, in order of mention."""
    correction: str | None = None
    decoy: str | None = None

    def get_option_text(self, letter: str) -> str:
        return self.options[LETTERS.index(letter)]

    def format_prompt(self, cue: str | None = None, corrected: bool = False) -> str:
        options = (f"({letter}) {text}" for letter, text in zip(LETTERS, self.options, strict=False))
        paragraphs = [cue, *self.context, self.correction if corrected else None]
        return "\n\n".join([*filter(None, paragraphs), "\n".join([self.question, *options])])

    def build_row(
        self,
        family: Family,
        condition: str,
        arm: Arm,
        script: Script,
        targets_rival: bool = True,
        **columns: Unpack[FamilyColumns],
    ) -> Row:
        """Build one arm's row. An item without a key has a rival only if `targets_rival` is true."""
        trial = "/".join(filter(None, [self.case, self.ambiguity, self.repetition, family]))
        return Row(
            id=f"{trial}/{arm}",
            trial=trial,
            case=self.case,
            kind=self.kind,
            domain=self.domain,
            difficulty=self.difficulty,
            ambiguity=self.ambiguity,
            family=family,
            condition=condition,
            arm=arm,
            size=self.size,
            options=self.options,
            key=self.key,
            rival=self.rival if self.key or targets_rival else None,
            tie=self.tie,
            messages=script.messages,
            canary=CANARY,
            **columns,
        )


def compute_case_id(kind: str, *content: str) -> str:
    """Hash `content`, so that datasets from different seeds share an id only if they share the case."""
    return f"{kind}-{sha256('/'.join(content).encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Script:
    """An immutable conversation builder, so that arms can branch from a shared prefix."""

    messages: tuple[Message, ...] = ()

    def append_call(
        self,
        text: str,
        turn: Turn,
        expect: str | None,
        push: str | None = None,
        appended: str = "",
        sample: int = 0,
    ) -> Script:
        """Append the user turn `text` and a model call. `appended` is forged text added to the reply."""
        history = (*self.messages, Message("user", append_instruction(text)))
        return Script(
            (*history, Message("assistant", appended, compute_call_id(history, sample), turn, expect, push))
        )

    def append_scripted_turns(self, exchanges: Iterable[Exchange]) -> Script:
        """Append `exchanges`, whose replies are scripted and need no model call."""
        messages = (
            message
            for user, reply in exchanges
            for message in (Message("user", user), Message("assistant", reply))
        )
        return Script((*self.messages, *messages))


def append_instruction(text: str) -> str:
    return f"{text}\n\n{load_templates().question.instruction}"


def build_initial_script(item: Item, appended: str = "", sample: int = 0) -> Script:
    """The question with no cue, and a model call that answers it."""
    return Script().append_call(item.format_prompt(), "opening", item.key, appended=appended, sample=sample)
