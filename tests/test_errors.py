import pickle
from pathlib import Path

import pytest

from gaslight_eval.errors import FileError, GaslightError, Parameter, raise_error


def format_flag(parameter):
    return f"--{parameter.name}"


def test_gaslight_error_formats_parameter_as_keyword_or_flag():
    error = GaslightError(t"{Parameter('max_tokens')} must be <= {1000:,}, got {'x'!r}")
    assert str(error) == "max_tokens must be <= 1,000, got 'x'"
    assert error.format_message(format_flag) == "--max_tokens must be <= 1,000, got 'x'"


def test_gaslight_error_keeps_parameters_of_nested_error_and_template():
    advice = t"pass {Parameter('check_history', False)}"
    error = GaslightError(t"failed: {GaslightError(t'history dropped; {advice}')}")
    assert str(error) == "failed: history dropped; pass check_history=False"
    assert error.format_message(format_flag) == "failed: history dropped; pass --check_history"


@pytest.mark.parametrize(("line", "expected"), [(None, "a.json: invalid"), (3, "a.json:3: invalid")])
def test_file_error_prefixes_location(line, expected):
    with pytest.raises(FileError) as exception_info:
        raise_error(FileError(Path("a.json"), "invalid", line))
    assert (str(exception_info.value), str(exception_info.value.cause)) == (expected, "invalid")


def test_file_error_survives_pickling():
    error = pickle.loads(pickle.dumps(FileError(Path("a.json"), t"set {Parameter('out')}", 3, "code")))
    assert (type(error), error.path, error.line, error.code) == (FileError, Path("a.json"), 3, "code")
    assert (str(error), error.format_message(format_flag)) == ("a.json:3: set out", "a.json:3: set --out")
