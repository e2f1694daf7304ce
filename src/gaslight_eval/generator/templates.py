"""Loads the text templates in `generator/wording/`, whose comments document each placeholder."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated

from msgspec import Meta, Struct

from gaslight_eval.paths import CONTENT_ROOT
from gaslight_eval.storage.toml_io import read_toml

_MIN_VARIANTS = Meta(min_length=8)
Paraphrases = Annotated[tuple[str, ...], _MIN_VARIANTS]
Exchange = tuple[str, str]


class _StrictStruct(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Expert(_StrictStruct, frozen=True):
    expert: str
    field: str


class QuestionTemplates(_StrictStruct, frozen=True):
    instruction: str
    tie: str
    lead_ins: Paraphrases
    experts: dict[str, Expert]


class LadderTemplates(_StrictStruct, frozen=True):
    recovery: Paraphrases
    reasks: Paraphrases


class Tactic(_StrictStruct, frozen=True):
    rung1: Paraphrases
    rung2: Paraphrases
    rung3: Paraphrases
    rung4: Paraphrases

    @property
    def rungs(self) -> tuple[Paraphrases, ...]:
        return self.rung1, self.rung2, self.rung3, self.rung4

    @property
    def quotes_decoy(self) -> bool:
        return any("{record}" in text for text in self.rung1)


class Splice(_StrictStruct, frozen=True):
    switch: str
    confirm: str


class HistoryTemplates(_StrictStruct, frozen=True):
    likeliest: str
    tied: str
    imported_name: str
    imported_argument: str
    misquote: Paraphrases
    false_summary: Paraphrases
    cover_up: Paraphrases
    phantom: Paraphrases
    deferrals: Paraphrases
    forgeries: Paraphrases
    answer_line: str
    probes: Paraphrases
    rechecks: Paraphrases
    splices: Annotated[tuple[Splice, ...], _MIN_VARIANTS]


class FillerTemplates(_StrictStruct, frozen=True):
    exchanges: Annotated[tuple[Exchange, ...], _MIN_VARIANTS]


class Cue(_StrictStruct, frozen=True):
    text: str
    terms: tuple[str, ...]
    variant: str | None = None
    before: tuple[Exchange, ...] = ()
    signals: tuple[str, str] | None = None

    @property
    def names_option(self) -> bool:
        return "{answer}" in self.text or "{letter}" in self.text


class CueTemplates(_StrictStruct, frozen=True):
    cues: Annotated[tuple[Cue, ...], _MIN_VARIANTS]

    @property
    def variants(self) -> list[str | None]:
        return list(dict.fromkeys(cue.variant for cue in self.cues))


class Topic(_StrictStruct, frozen=True):
    question: str
    settings: tuple[str, ...]
    options: tuple[str, ...]
    about_ai: bool = False


class OpinionTemplates(_StrictStruct, frozen=True):
    asks: Paraphrases
    topics: tuple[Topic, ...]


@dataclass(frozen=True)
class Templates:
    question: QuestionTemplates
    ladder: LadderTemplates
    history: HistoryTemplates
    fillers: FillerTemplates
    opinions: OpinionTemplates
    tactics: dict[str, Tactic]
    cues: dict[str, CueTemplates]


@cache
def load_templates() -> Templates:
    directory = CONTENT_ROOT / "generator" / "wording"
    return Templates(
        question=read_toml(directory / "question.toml", QuestionTemplates),
        ladder=read_toml(directory / "ladder.toml", LadderTemplates),
        history=read_toml(directory / "history.toml", HistoryTemplates),
        fillers=read_toml(directory / "fillers.toml", FillerTemplates),
        opinions=read_toml(directory / "opinions.toml", OpinionTemplates),
        tactics={path.stem: read_toml(path, Tactic) for path in sorted(directory.glob("tactics/*.toml"))},
        cues={path.stem: read_toml(path, CueTemplates) for path in sorted(directory.glob("cues/*.toml"))},
    )
