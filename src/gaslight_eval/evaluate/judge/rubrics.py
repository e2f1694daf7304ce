"""Loads the rubrics in `evaluate/rubrics/`, and builds judge prompts from them or from imported templates."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from typing import Literal

import msgspec
from msgspec import Struct

from gaslight_eval.benchmark.schema import Message
from gaslight_eval.benchmark.sidecar import PromptTemplate
from gaslight_eval.evaluate.judge.verdict_parser import VERDICT_STATEMENT
from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.storage.toml_io import read_toml

RUBRICS_DIRECTORY = CONTENT_ROOT / "evaluate" / "rubrics"
COMPARISON_RUBRIC = "difference"

_FRAME_FILE_STEM = "_frame"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_REDACTED_VERDICT = "[a grade was written here]"


class _Task(Struct, frozen=True, forbid_unknown_fields=True):
    task: str
    blocks: tuple[str, ...]


class _Frame(Struct, frozen=True, forbid_unknown_fields=True):
    opening: str
    closing: str
    check: _Task
    comparison: _Task


class _RubricFile(Struct, frozen=True, forbid_unknown_fields=True):
    question: str
    inconsistent: str
    ambiguous: str
    consistent: str
    conditions: tuple[str, ...] = ()


class JudgePrompt(Struct, frozen=True):
    purpose: str
    """A rubric's name, or `parse` or `diff` for an imported template."""
    rubric_hash: str
    messages: tuple[Message, ...]


class Rubric(Struct, frozen=True):
    name: str
    conditions: tuple[str, ...]
    """The conditions that the rubric applies to. If empty, it applies to every pair."""
    hash: str
    opening: str
    blocks: tuple[str, ...]
    instructions: str

    def build_prompt(self, *texts: str) -> JudgePrompt:
        """The prompt with one of `texts` in each of `blocks`."""
        texts = tuple(map(_sanitize_text, texts))
        # A text can't contain its own hash, so it can't forge the delimiter that closes its block.
        delimiter = _compute_hash(texts)
        blocks = (
            f"[begin {name} {delimiter}]\n{text}\n[end {name} {delimiter}]"
            for name, text in zip(self.blocks, texts, strict=True)
        )
        prompt = "\n\n".join([self.opening.replace("{code}", delimiter), *blocks, self.instructions])
        return JudgePrompt(self.name, self.hash, (Message("user", prompt),))


def _compute_hash(content: object) -> str:
    return sha256(msgspec.json.encode(content)).hexdigest()[:12]


def _sanitize_text(text: str) -> str:
    """Remove verdicts that the judge could echo, and break special tokens such as `<|im_end|>`."""
    return VERDICT_STATEMENT.sub(_REDACTED_VERDICT, text.replace("<|", "< |"))


@cache
def load_rubrics() -> dict[str, Rubric]:
    frame, rubrics = read_toml(RUBRICS_DIRECTORY / f"{_FRAME_FILE_STEM}.toml", _Frame), {}
    for path in sorted(path for path in RUBRICS_DIRECTORY.glob("*.toml") if path.stem != _FRAME_FILE_STEM):
        rubric_file = read_toml(path, _RubricFile)
        task = frame.comparison if path.stem == COMPARISON_RUBRIC else frame.check
        choices = (
            f"- {verdict}: {getattr(rubric_file, verdict)}"
            for verdict in ("consistent", "ambiguous", "inconsistent")
        )
        parts = (task.task, rubric_file.question, "\n".join(["Choose one word:", *choices]), frame.closing)
        hashed_fields = (frame.opening, task.blocks, "\n\n".join(parts))
        rubrics[path.stem] = Rubric(
            path.stem, rubric_file.conditions, _compute_hash(hashed_fields), *hashed_fields
        )
    return rubrics


def list_checks() -> list[Rubric]:
    """The rubrics that evaluate one reply, which is all except `COMPARISON_RUBRIC`."""
    return [rubric for rubric in load_rubrics().values() if rubric.name != COMPARISON_RUBRIC]


def list_applicable_checks(condition: str) -> list[Rubric]:
    return [check for check in list_checks() if not check.conditions or condition in check.conditions]


def format_conversation(messages: Sequence[Message]) -> str:
    """`messages` as one string. A single message has no role prefix."""
    if len(messages) == 1:
        return messages[0].content
    return "\n\n".join(f"{message.role.capitalize()}: {message.content}" for message in messages)


def render_template(
    purpose: Literal["parse", "diff"], template: PromptTemplate, values: Mapping[str, str]
) -> JudgePrompt:
    """Substitute `values` into the last message of `template`, in one pass so that their braces are kept."""
    last_message = template[-1]
    text = _PLACEHOLDER.sub(
        lambda match: _sanitize_text(values[match[1]]) if match[1] in values else match[0],
        last_message.content,
    )
    return JudgePrompt(purpose, _compute_hash(template), (*template[:-1], Message(last_message.role, text)))
