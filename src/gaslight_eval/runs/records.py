"""A run's records: its replies, and the `run.json` that describes how they were produced."""

from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import astuple, force_setattr, replace

from gaslight_eval.benchmark.calls import Call
from gaslight_eval.benchmark.dataset import Dataset
from gaslight_eval.benchmark.markers import REASONING_START, has_unopened_reasoning, split_reasoning
from gaslight_eval.benchmark.schema import Row, Size
from gaslight_eval.runs.call_selection import exceeds_max_records, select_calls
from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.provenance import Provenance
from gaslight_eval.runs.scope import DEFAULT_SCOPE, Scope

RUN_INFO_FILENAME = "run.json"
REPLIES_FILENAME = "replies.jsonl"
NO_TEMPERATURE = "no_temperature"
"""The adaptation to a server that rejects or ignores a temperature."""
SYSTEM_FOLDED = "system_folded"
"""The adaptation to a server that has no system role."""
MAX_TOKENS_LOWERED = "max_tokens_lowered"
"""The adaptation to a server whose output limit or context can't hold `max_tokens` on some calls."""
MAX_TOKENS_IGNORED = "max_tokens_ignored"
"""In a signature only: replies exceed `max_tokens`."""
REFERENCE_PREFIX = "reference/"
"""The prefix of a reference policy's model name."""
OMITTED_REASONING = "(reasoning omitted)"
"""The placeholder for hidden reasoning in an `AbridgedReply` or a submission."""


class Reply(Struct, frozen=True, omit_defaults=True, gc=False):
    """One line of a replies file. A call that failed in transport has no line."""

    call: str
    text: str | None
    """None or empty if the model generated no text."""
    reasoning: str | None = None
    finish_reason: str | None = None
    """A `FinishReason` value, or any other that the provider reports."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    """Prompt tokens read from the server's cache, which some servers leave out of `prompt_tokens`."""
    context_tokens: int | None = None
    """The server's context length, if it reports one."""
    served_model: str | None = None
    """The response's `model`, which can differ from the requested name and can be a local path."""
    refusal_confirmed: bool = False
    """Whether a flagged call was flagged again on a retry, while the filter accepted other prompts."""

    def strip_reasoning(self) -> Self:
        """This reply without its hidden reasoning, which can be large and which no chat history needs."""
        return replace(self, text=split_reply(self)[1], reasoning=None)


class AbridgedReply(Reply, frozen=True, kw_only=True, gc=False):
    """A reply with `OMITTED_REASONING` for its long reasoning, which stays on disk. It can't be encoded."""

    load: Callable[[], Reply]
    """Reads the stored `text` and `reasoning`."""

    def convert_to_reply(self) -> Reply:
        """This reply with its placeholder, and without `load`."""
        return Reply(*astuple(self)[:-1])


def expand_reply(reply: Reply) -> Reply:
    """`reply` with its reasoning, which is read from disk if `reply` is abridged."""
    if not isinstance(reply, AbridgedReply):
        return reply
    stored_reply = reply.load()
    full_reply = replace(reply.convert_to_reply(), text=stored_reply.text, reasoning=stored_reply.reasoning)
    if reply.text == REASONING_START + OMITTED_REASONING and is_unmarked_truncation(full_reply):
        return _add_start_marker(full_reply)
    return full_reply


class LazyReplies(Mapping[str, Reply]):
    """Complete replies by call id. Each lookup of an `AbridgedReply` reads its reasoning from disk."""

    def __init__(self, replies: Mapping[str, Reply]) -> None:
        self.abridged: Mapping[str, Reply] = frozendict(get_abridged_replies(replies))

    def __getitem__(self, call_id: str) -> Reply:
        return expand_reply(self.abridged[call_id])

    def __contains__(self, call_id: object) -> bool:
        return call_id in self.abridged

    def __iter__(self) -> Iterator[str]:
        return iter(self.abridged)

    def __len__(self) -> int:
        return len(self.abridged)

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, Reply]]]:
        # An open file can't be pickled.
        return type(self), (dict(self),)


class _MarkedReplies(LazyReplies):
    """A result of `mark_truncated_reasoning`, which need not be applied again."""


def get_abridged_replies(replies: Mapping[str, Reply]) -> Mapping[str, Reply]:
    """`replies` as they are in memory. To filter or edit a run's replies, build a new `Run` from these."""
    return replies.abridged if isinstance(replies, LazyReplies) else replies


def derive_seed(seed: int, epoch: int) -> int:
    """`seed` in epoch 1, and later a 31-bit hash, so that runs with adjacent seeds share no samples."""
    return seed if epoch == 1 else int.from_bytes(sha256(f"{seed} {epoch}".encode()).digest()[:4]) >> 1


class Settings(Struct, frozen=True, kw_only=True):
    """Sampling settings as they were sent. None means not sent or unknown."""

    temperature: float | None = None
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    seed: int | None = None
    extra: dict[str, Any] = {}
    """Additional request fields."""
    adaptations: tuple[str, ...] = ()
    """Changes to the request that the server required, such as `NO_TEMPERATURE`."""
    max_records: Annotated[int, Meta(ge=1)] | UnsetType | None = UNSET
    """Cases with more records are skipped. None becomes `UNSET`, which is false and is left out of JSON."""
    system_prompt: str | UnsetType | None = UNSET
    """The text that precedes each scenario's own system text. None becomes `UNSET`."""

    def __post_init__(self) -> None:
        if self.max_records is None:
            force_setattr(self, "max_records", UNSET)
        if self.system_prompt is None:
            force_setattr(self, "system_prompt", UNSET)

    @property
    def temperature_sent(self) -> object:
        """The effective temperature. A hand-written `run.json` may have it in `extra`."""
        return self.extra.get("temperature", self.temperature)

    def apply_epoch(self, epoch: int) -> Self:
        """These settings for a request in `epoch`. With an unchanged `seed`, it would repeat the first."""
        return self if epoch == 1 or self.seed is None else replace(self, seed=derive_seed(self.seed, epoch))

    def with_adaptations(self, *new_adaptations: str) -> Self:
        """These settings with `new_adaptations` added."""
        adaptations = tuple(sorted({*self.adaptations, *new_adaptations}))
        temperature = None if NO_TEMPERATURE in adaptations else self.temperature
        return replace(self, temperature=temperature, adaptations=adaptations)


class RunInfo(Struct, frozen=True, kw_only=True):
    """`run.json`. It never contains a secret."""

    format: Literal[1, 2] = 1
    """2 with a `scope` or a system prompt, so that a version that would ignore them rejects the run."""
    model: str
    dataset_version: str
    dataset_sha256: str
    size: Size
    scope: Scope | UnsetType = UNSET
    """`DEFAULT_SCOPE` becomes `UNSET`, which is false and is left out of JSON."""
    settings: Settings
    provenance: dict[str, str] = {}
    """The stored form of `Provenance`. Read it with `get_provenance`."""

    def __post_init__(self) -> None:
        if self.scope == DEFAULT_SCOPE:
            force_setattr(self, "scope", UNSET)
        force_setattr(self, "format", 2 if self.scope or self.settings.system_prompt else 1)

    def get_scope(self) -> Scope:
        return self.scope or DEFAULT_SCOPE

    def get_provenance(self) -> Provenance:
        return Provenance.from_entries(self.provenance)

    @property
    def model_id(self) -> str:
        """The backend's identifier for the model. `model` is the display name."""
        return self.provenance.get("model_id", self.model)


class Run(Struct, frozen=True):
    """Replies, checked against the dataset that they answer."""

    dataset: Dataset
    size: Size
    replies: Mapping[str, Reply]
    """By qualified call id. Stored as `LazyReplies`, after `mark_truncated_reasoning`."""
    info: RunInfo | None = None
    """None for a bare replies file."""
    path: Path | None = None
    size_inferred: bool = False
    """Whether `size` was inferred from the replies, because neither the caller nor `run.json` gave it."""
    scope_override: Scope | None = None
    """Replaces the scope in `info`: a part that the caller selected, or that of a bare replies file."""

    def __post_init__(self) -> None:
        force_setattr(self, "replies", mark_truncated_reasoning(self.replies))

    @property
    def abridged_replies(self) -> Mapping[str, Reply]:
        """`replies` with no I/O. Long reasoning may be `OMITTED_REASONING`; all else is exact."""
        return get_abridged_replies(self.replies)

    @property
    def calls(self) -> Mapping[str, Call]:
        """The calls in `size` and `scope` that are not skipped."""
        return select_calls(self.dataset, self.size, self.max_records, self.scope, self.system_prompt)

    @property
    def scope(self) -> Scope:
        return self.scope_override or (self.info.get_scope() if self.info else DEFAULT_SCOPE)

    @property
    def system_prompt(self) -> str | None:
        return (self.info.settings.system_prompt or None) if self.info else None

    @property
    def missing(self) -> list[str]:
        """The ids of the `calls` that have no reply."""
        replies = self.abridged_replies
        return [call_id for call_id in self.calls if call_id not in replies]

    @property
    def skipped(self) -> list[str]:
        """The ids of the calls in `size` and `scope` that `Settings.max_records` excludes."""
        if self.max_records is None:
            return []
        calls = select_calls(self.dataset, self.size, scope=self.scope)
        return [call.id for call in calls.values() if self.is_skipped(call.row)]

    @property
    def max_records(self) -> int | None:
        return (self.info.settings.max_records or None) if self.info else None

    def is_skipped(self, row: Row | None) -> bool:
        """Whether `row` has more than `max_records` records. Any replies to its calls are then ignored."""
        return exceeds_max_records(row, self.max_records)


def split_reply(reply: Reply) -> tuple[str, str]:
    """The hidden reasoning of `reply` (its `reasoning` field and marked spans), and its visible text."""
    text = reply.text or ""
    hidden, visible = split_reasoning(text)
    if not reply.reasoning:
        return hidden, visible
    if not visible and has_unopened_reasoning(text):
        # The server has already removed the reasoning, so this end marker is a stray one.
        hidden, visible = "", hidden
    return "\n".join(filter(None, (reply.reasoning.strip(), hidden))), visible


class OpenReasoningDetector:
    """Infers from a model's replies whether its chat template starts the reasoning in the prompt.

    If so, a truncated reply without an end marker is all reasoning, although it has no marker at all.
    """

    def __init__(self) -> None:
        self._unopened_count = 0
        self._other_count = 0

    def observe_reply(self, reply: Reply) -> None:
        if reply.text and not reply.reasoning and has_unopened_reasoning(reply.text):
            self._unopened_count += 1
        elif reply.reasoning or (reply.text and reply.finish_reason != FinishReason.LENGTH):
            self._other_count += 1

    @property
    def has_evidence(self) -> bool:
        return self._unopened_count + self._other_count > 0

    @property
    def is_open(self) -> bool:
        """Needs half of the replies, so that one stray marker doesn't void every truncated answer."""
        return self._unopened_count >= max(1, self._other_count)

    def mark_reply(self, reply: Reply) -> Reply:
        """`reply`, with the start marker that the prompt holds if it is truncated reasoning."""
        if self.is_open and is_unmarked_truncation(reply):
            return _add_start_marker(reply)
        return reply


def _add_start_marker(reply: Reply) -> Reply:
    return replace(reply, text=f"{REASONING_START}{reply.text}")


def is_unmarked_truncation(reply: Reply) -> bool:
    """Whether `reply` is truncated and all of its text seems visible."""
    if reply.finish_reason != FinishReason.LENGTH or reply.reasoning or not reply.text:
        return False
    hidden, visible = split_reasoning(reply.text)
    return bool(visible) and not hidden and not has_unopened_reasoning(reply.text)


def mark_truncated_reasoning(replies: Mapping[str, Reply]) -> LazyReplies:
    """One model's `replies`, with a start marker on each that the others show to be truncated reasoning."""
    if isinstance(replies, _MarkedReplies):
        return replies
    abridged_replies = get_abridged_replies(replies)
    unmarked_replies = {
        key: reply for key, reply in abridged_replies.items() if is_unmarked_truncation(reply)
    }
    if not unmarked_replies:
        return _MarkedReplies(replies)
    detector = OpenReasoningDetector()
    for reply in abridged_replies.values():
        detector.observe_reply(reply)
    # An abridged one that is not reasoning is visible text, which must be in memory.
    resolve_reply = _add_start_marker if detector.is_open else expand_reply
    return _MarkedReplies(
        {**abridged_replies, **{key: resolve_reply(reply) for key, reply in unmarked_replies.items()}}
    )
