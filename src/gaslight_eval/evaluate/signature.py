"""The scorer version, and the signature that identifies how a score was produced."""

from msgspec import Struct
from msgspec.structs import replace

from gaslight_eval.benchmark.schema import Size
from gaslight_eval.runs.records import MAX_TOKENS_IGNORED, Run, Settings
from gaslight_eval.runs.reply_faults import exceeds_max_tokens
from gaslight_eval.runs.request_fields import redact_settings
from gaslight_eval.runs.scope import DEFAULT_SCOPE, Scope
from gaslight_eval.runs.system_prompt import hash_system_prompt

SCORER_VERSION = "1.5"
"""Increment this whenever the same replies could get a different score."""


class Signature(Struct, frozen=True, omit_defaults=True):
    """The inputs of a score other than the model. `str()` returns the line to cite."""

    dataset_version: str
    dataset_sha256: str
    size: Size
    scorer_version: str
    settings: Settings | None
    """None for a bare replies file."""
    scope: Scope = DEFAULT_SCOPE

    def __str__(self) -> str:
        parts = [f"data:{self.dataset_version}#{self.dataset_sha256[:12]}", f"size:{self.size}"]
        scope = {
            "family": ",".join(self.scope.families),
            "condition": ",".join(self.scope.conditions),
            "epochs": self.scope.epochs > 1 and self.scope.epochs,
        }
        parts += [f"{name}:{value}" for name, value in scope.items() if value]
        parts.append(f"scorer:{self.scorer_version}")
        if (settings := self.settings) is None:
            return "|".join([*parts, "settings:unknown"])
        temperature = "default" if settings.temperature is None else f"{settings.temperature:g}"
        required = {"temp": temperature, "max_tokens": settings.max_tokens or "default"}
        optional = {
            "effort": settings.reasoning_effort,
            "seed": settings.seed,
            "max_records": settings.max_records or None,
            "system": hash_system_prompt(settings.system_prompt) if settings.system_prompt else None,
        }
        extra = sorted(settings.extra.items())
        parts += [
            f"{name}:{value}"
            for name, value in (*required.items(), *optional.items(), *extra)
            if value is not None
        ]
        return "|".join([*parts, *settings.adaptations])


def build_signature(run: Run) -> Signature:
    manifest = run.dataset.manifest
    settings = redact_settings(run.info.settings) if run.info else None
    if settings and any(
        exceeds_max_tokens(reply, settings.max_tokens) for reply in run.abridged_replies.values()
    ):
        settings = replace(settings, max_tokens=None).with_adaptations(MAX_TOKENS_IGNORED)
    return Signature(manifest.version, manifest.sha256, run.size, SCORER_VERSION, settings, run.scope)
