"""The benchmark as an Inspect AI task: `inspect eval gaslight_eval/gaslight`."""

from gaslight_eval.inspect_task.task import gaslight

__all__ = ["gaslight"]
