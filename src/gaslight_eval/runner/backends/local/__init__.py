"""The `hf/` backend: in-process inference with transformers. Requires the `local` extra."""

from gaslight_eval.runner.backends.local.model import LocalModel

__all__ = ["LocalModel"]
