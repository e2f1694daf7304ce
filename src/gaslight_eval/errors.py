"""User-correctable errors. The CLI prints their messages without a traceback."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string.templatelib import Interpolation, Template, convert
from typing import Any, NoReturn


@dataclass(frozen=True)
class Parameter:
    """An option named in an error message: a keyword to a Python caller, and a flag in the CLI."""

    name: str
    value: bool | None = None
    """For a boolean option, the value that the message recommends."""

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value}"


_FLAGS_BY_KEYWORD = {"check_history": "--no-history-check"}


def format_flag(parameter: Parameter) -> str:
    """The command-line spelling of `parameter`."""
    return _FLAGS_BY_KEYWORD.get(parameter.name) or f"--{parameter.name.replace('_', '-')}"


class GaslightError(Exception):
    """A user-correctable error.

    `message` is a string, or a template string whose `Parameter` values each interface formats in its own
    way: `GaslightError(t"{Parameter('max_tokens')} must be >= 1, got {max_tokens}")`. A `GaslightError`
    that is interpolated keeps its parameters.
    """

    def __init__(self, message: str | Template) -> None:
        self.parts = _flatten_message(message)
        super().__init__(self.format_message(str))

    def format_message(self, format_parameter: Callable[[Parameter], str]) -> str:
        return "".join(part if isinstance(part, str) else format_parameter(part) for part in self.parts)

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclass constructors differ, so unpickling (from a worker process) bypasses `__init__`.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class FileError(GaslightError):
    """Invalid file content, shown as `path:line: message`. Callers read the fields, not the text."""

    def __init__(
        self, path: Path, message: str | Template, line: int | None = None, code: str | None = None
    ) -> None:
        self.path, self.line, self.code = path, line, code
        self.cause = GaslightError(message)
        location = path if line is None else f"{path}:{line}"
        super().__init__(t"{location}: {self.cause}")


type ErrorHandler = Callable[[FileError], None]
"""Receives each error as it is detected. Pass `errors.append` to collect all of them."""


def raise_error(error: FileError) -> NoReturn:
    """The default `ErrorHandler`, which stops at the first error."""
    raise error from None


def _flatten_message(message: str | Template) -> tuple[str | Parameter, ...]:
    parts: list[str | Parameter] = []
    for item in [message] if isinstance(message, str) else message:
        match item:
            case str():
                parts.append(item)
            case Interpolation(Parameter() as parameter):
                parts.append(parameter)
            case Interpolation(GaslightError() as error):
                parts += error.parts
            case Interpolation(Template() as template):
                parts += _flatten_message(template)
            case _:
                parts.append(format(convert(item.value, item.conversion), item.format_spec))
    return tuple(parts)
