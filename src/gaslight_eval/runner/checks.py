"""Checks a run's replies as they arrive, by any route: truncation, server faults and the served model."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from gaslight_eval.errors import GaslightError, Parameter
from gaslight_eval.runs.finish_reasons import FinishReason
from gaslight_eval.runs.records import Reply
from gaslight_eval.runs.reply_faults import (
    ReplyFault,
    detect_fault,
    exceeds_max_tokens,
    is_majority,
    list_served_models,
    mark_truncated_at_limit,
)

# A fault that begins late in a run would take too long to reach a majority.
_WINDOW_SIZE = 64
_MIN_FAULTS_IN_WINDOW = 60
_MAX_REFUSAL_STREAK = 100
_DATE_SUFFIX_PATTERN = re.compile(r"[-@]20\d\d-?\d\d-?\d\d$")
_PROVIDER_PREFIX_PATTERN = re.compile(r"^[\w-]+/(?=[^/]+$)")


def is_model_alias(first_name: str, second_name: str) -> bool:
    """Whether the names are equal, apart from case and a provider prefix or date that only one has."""
    names = [first_name.casefold(), second_name.casefold()]
    for pattern in (_DATE_SUFFIX_PATTERN, _PROVIDER_PREFIX_PATTERN):
        if not all(map(pattern.search, names)):
            names = [pattern.sub("", name) for name in names]
    return names[0] == names[1]


class ModelChangedError(GaslightError):
    """New replies would come from a different model or server than the stored ones."""

    def __init__(self, field: str, stored_value: str, new_value: str) -> None:
        super().__init__(
            t"the {field} is now {new_value!r:.120}, but earlier replies are from {stored_value!r:.120}. "
            t"Start a separate run, or use {Parameter('allow_model_change', True)} if it is the same model"
        )


class ReplyMonitor:
    """Running counts over a run's replies, at constant cost per reply."""

    def __init__(
        self,
        stored_replies: Collection[Reply],
        max_tokens: int | None,
        allow_model_change: bool = False,
        served_model: str | None = None,
    ) -> None:
        """`served_model` is the one in `run.json`, for `stored_replies` that don't record theirs."""
        self._max_tokens = max_tokens
        self._allow_model_change = allow_model_change
        self._served_models = list_served_models(stored_replies) or [*filter(None, [served_model])]
        self._is_limit_enforced = not any(exceeds_max_tokens(reply, max_tokens) for reply in stored_replies)
        self._stored_replies = tuple(stored_replies)
        self._reply_count = len(stored_replies)
        self._truncated_count = sum(reply.finish_reason == FinishReason.LENGTH for reply in stored_replies)
        self._ids_by_fault: dict[ReplyFault, set[str]] = defaultdict(set)
        self._recent_faults: deque[ReplyFault | None] = deque(maxlen=_WINDOW_SIZE)
        self.fault: ReplyFault | None = None
        """The fault that must stop the run, if any."""

    @property
    def faulty_ids(self) -> set[str]:
        return self._ids_by_fault[self.fault] if self.fault else set()

    @property
    def is_mostly_truncated(self) -> bool:
        return is_majority(self._truncated_count, self._reply_count)

    def normalize_reply(self, reply: Reply) -> Reply:
        """A server's `reply`, marked as truncated if it reached a limit that the server enforces."""
        self._is_limit_enforced &= not exceeds_max_tokens(reply, self._max_tokens)
        return mark_truncated_at_limit(reply, self._max_tokens) if self._is_limit_enforced else reply

    def check_served_model(self, reply: Reply) -> None:
        if reply.served_model and reply.served_model not in self._served_models:
            for stored_name in reversed(self._served_models):
                if not (self._allow_model_change or is_model_alias(stored_name, reply.served_model)):
                    raise ModelChangedError("served model", stored_name, reply.served_model)
            self._served_models.append(reply.served_model)

    def record_reply(self, reply: Reply, visible_text: str) -> None:
        self._reply_count += 1
        self._truncated_count += reply.finish_reason == FinishReason.LENGTH
        self._recent_faults.append(fault := detect_fault(reply, visible_text))
        # A flagged reply arrives here only after it was confirmed as a refusal.
        if fault and fault is not ReplyFault.FILTERED:
            self._ids_by_fault[fault].add(reply.call)
            is_frequent = is_majority(len(self._ids_by_fault[fault]), self._reply_count)
            if not self.fault and (is_frequent or self._recent_faults.count(fault) >= _MIN_FAULTS_IN_WINDOW):
                self.fault = fault
                self._ids_by_fault[fault].update(self._find_stored_ids(fault))

    def _find_stored_ids(self, fault: ReplyFault) -> Iterator[str]:
        """The stored replies with `fault`, which were too few to stop an earlier round or invocation."""
        for reply in self._stored_replies:
            # Stored replies have their reasoning stripped, so any empty one may have had some.
            if detect_fault(replace(reply, reasoning="stripped"), reply.text or "") is fault:
                yield reply.call

    def record_refusal_streak(self, reply: Reply) -> None:
        """Count consecutive confirmed refusals: a filter may flag all new prompts yet pass earlier ones."""
        streak_ids = self._ids_by_fault[ReplyFault.FILTERED]
        if reply.refusal_confirmed:
            streak_ids.add(reply.call)
            if len(streak_ids) >= _MAX_REFUSAL_STREAK:
                self.fault = self.fault or ReplyFault.FILTERED
        elif not self.fault:
            streak_ids.clear()

    def check_faults(self) -> None:
        if self.fault:
            raise GaslightError(
                f"{len(self.faulty_ids):,} of {self._reply_count:,} replies {self.fault}. "
                "Resuming the run executes those calls again"
            )

    def check_truncation_rate(self) -> None:
        if self.is_mostly_truncated:
            raise GaslightError(
                t"{self._truncated_count:,} of {self._reply_count:,} replies were truncated. Rerun with a "
                t"higher {Parameter('max_tokens')} (currently {self._max_tokens}), or with "
                t"{Parameter('allow_cut_off', True)} if this model never stops generating"
            )
