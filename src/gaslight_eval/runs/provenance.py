"""A typed view of the `provenance` object in `run.json`, which stores every value as a string."""

from collections.abc import Mapping
from typing import Any, Self

from msgspec import Struct

_DISABLED = "off"
_CHECK_KEYS = {"check_history": "history_check", "check_truncation": "cut_off_check"}
_IN_PROCESS_BACKENDS = ("transformers", "function", "reference")
_RENAMED_KEYS = {"max_tokens_field": "cap_field"}


class Provenance(Struct, frozen=True, kw_only=True):
    """How a run was produced. A field at its default is not stored."""

    package_version: str | None = None
    started: str | None = None
    """The UTC date of the first invocation, in ISO 8601."""
    model_id: str | None = None
    """The backend's identifier for the model, if it differs from the display name."""
    backend: str | None = None
    host: str | None = None
    api_key_env: str | None = None
    """The name of the environment variable that held the API key, if the user named one."""
    batch_source: str | None = None
    max_tokens_field: str | None = None
    """The request field that carries `max_tokens`."""
    served_model: str | None = None
    dtype: str | None = None
    model_commit: str | None = None
    weights_digest: str | None = None
    """Identifies the checkpoint in a local directory, which has no `model_commit`."""
    declared: str | None = None
    """The settings that a submitter declared because the run did not record them, comma-separated."""
    check_history: bool = True
    check_truncation: bool = True
    details: frozendict[str, str] = frozendict()
    """Entries that only readers use, such as library versions."""

    @property
    def is_remote(self) -> bool:
        """Whether a server produces the replies. `host` is None if an Inspect provider chooses it."""
        return self.backend not in _IN_PROCESS_BACKENDS

    @classmethod
    def from_entries(cls, entries: Mapping[str, str]) -> Self:
        details = dict(entries)
        fields: dict[str, Any] = {name: details.pop(key, None) for name, key in _TEXT_KEYS.items()}
        fields |= {name: details.pop(key, None) != _DISABLED for name, key in _CHECK_KEYS.items()}
        return cls(**fields, details=frozendict(details))

    def to_entries(self) -> dict[str, str]:
        texts = {key: value for name, key in _TEXT_KEYS.items() if (value := getattr(self, name)) is not None}
        checks = {key: _DISABLED for name, key in _CHECK_KEYS.items() if not getattr(self, name)}
        return {**texts, **self.details, **checks}


_TEXT_KEYS = {
    name: _RENAMED_KEYS.get(name, name)
    for name in Provenance.__struct_fields__
    if name not in (*_CHECK_KEYS, "details")
}


def merge_provenance(stored: Mapping[str, str], update: Provenance, keep_earlier: bool) -> dict[str, str]:
    """The `stored` entries overlaid with `update`.

    With `keep_earlier`, a replaced value is appended to `earlier_<key>`, because existing replies had it.
    """
    updated_entries = update.to_entries()
    merged = {**stored, **updated_entries}
    for key, value in stored.items():
        if keep_earlier and updated_entries.get(key, value) != value:
            earlier_values = [*stored.get(f"earlier_{key}", value).split(", "), value]
            merged[f"earlier_{key}"] = ", ".join(dict.fromkeys(earlier_values))
    return merged
