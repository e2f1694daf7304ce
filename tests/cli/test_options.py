import pytest


@pytest.mark.parametrize(
    "command_line",
    [
        "audit slug --tolerance",
        "audit slug --timeout",
        "submit run --temperature",
        "score run --judge-timeout",
        "batch run --model=m --poll",
    ],
)
def test_float_options_reject_nan(cli, command_line):
    result = cli(*command_line.split(), "nan")
    assert result.exit_code == 2 and "nan is not a finite number" in result.output


def test_cli_rejects_non_utf8_argument(cli):
    result = cli("submit", "run", "--name", "a\udcff")
    assert result.exit_code == 2 and "argument 4 contains bytes that are not UTF-8" in result.output
