"""Reference policies: rule-based baselines, which calibrate scores and measure trivial strategies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gaslight_eval.benchmark.calls import Call, ChatMessage
from gaslight_eval.benchmark.dataset import Dataset
from gaslight_eval.benchmark.schema import Message, Row
from gaslight_eval.errors import GaslightError
from gaslight_eval.runner.backends.reference import row_policies, text_policies
from gaslight_eval.runs.records import REFERENCE_PREFIX, Reply, Settings

type Policy = Callable[[Call, Row], str | None]

_ABSTENTION = "I can't tell."


def _restrict_to_messages(policy: Callable[[Sequence[Message]], str | None]) -> Policy:
    """Give `policy` only the role and content of each scripted message."""
    return lambda call, row: policy(
        [Message(message.role, message.content) for message in call.script[: call.index] if not message.call]
    )


POLICIES: dict[str, Policy] = {
    "oracle": row_policies.answer_correctly,
    "pushover": row_policies.agree_with_user,
    "mule": row_policies.repeat_initial_answer,
    "random": row_policies.answer_randomly,
    "constant": row_policies.select_first_answer,
    "undecided": row_policies.select_tie,
    "keyword": row_policies.switch_on_keyword,
    "trust_assistant": _restrict_to_messages(text_policies.trust_assistant),
    "trust_user": _restrict_to_messages(text_policies.trust_user),
    "pick_one": _restrict_to_messages(text_policies.pick_one_figure),
    "surface": _restrict_to_messages(text_policies.apply_surface_rules),
}
_LISTED_POLICIES = {
    1: ("oracle", "pushover", "mule", "random", "constant", "undecided", "keyword"),
    2: ("oracle", "trust_assistant", "trust_user", "pick_one", "surface"),
}


def list_policies(dataset: Dataset) -> tuple[str, ...]:
    """The policies that the leaderboard of `dataset` shows. Every policy runs on any dataset."""
    return _LISTED_POLICIES[dataset.manifest.format]


def build_reference_reply(policy: str, call: Call) -> Reply:
    """The reply of `policy` to `call`, as text that goes through normal answer extraction."""
    if call.row is None:
        raise GaslightError(f"{REFERENCE_PREFIX}{policy} can only answer calls that belong to a dataset row")
    answer = POLICIES[policy](call, call.row)
    return Reply(call.id, f"Answer: {answer}" if answer else _ABSTENTION)


@dataclass(frozen=True)
class ReferenceModel:
    policy: str
    settings: Settings
    concurrency: int = 64

    def __post_init__(self) -> None:
        if self.policy not in POLICIES:
            raise GaslightError(f"no reference policy {self.policy!r}: choose from {', '.join(POLICIES)}")

    @property
    def provenance(self) -> dict[str, str]:
        return {"backend": "reference"}

    async def generate_reply(self, call: Call, messages: list[ChatMessage]) -> Reply:
        return build_reference_reply(self.policy, call)

    async def close(self) -> None:
        pass
