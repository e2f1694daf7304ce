import csv
import io

import pytest

from gaslight_eval.evaluate.reporting.tables import to_csv


@pytest.mark.parametrize("text", ["=SUM(1)", "+1", "-1", "@x", "\t=1", "\r=1", " =1"])
def test_to_csv_escapes_formulas(text):
    rows = list(
        csv.reader(io.StringIO(to_csv(["a", "b", "c"], [{"a": text, "b": -1.5, "c": None}]), newline=""))
    )
    assert rows[1] == [f"'{text}", "-1.5", ""]
