import re
import sqlite3
from collections import Counter
from contextlib import closing

from tests.generator.proofs.text_parsing import parse_number


def compute_weights(text, update):
    """Runs the script in SQLite for each request that could have been replayed."""
    test_id, parameter = re.match(r"Test (\d+).*?`:(\w+)`", text).groups()
    tables, _, query = re.search(r"(?s)```sql\n(.*?)```", text)[1].rpartition("\n\n")
    if update and f"test {test_id}" in update:
        values = re.findall(r"= '?(\w+)", update)
    elif request_filter := re.search(r"from the (\w+) requests with status (\d+)", text):
        values = re.findall(rf"(?m)^{request_filter[1]} {request_filter[2]} skip=(\w+)", text)
    else:
        usage_counts = re.findall(r"(\w+) (?:requests? )?used `:\w+ = (\d+)", text)
        values = [
            int(value)
            for count, value in usage_counts
            for _ in range(1 if count == test_id else parse_number(count))
        ]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(tables)
        return Counter(
            str(result) for value in values for (result,) in database.execute(query, {parameter: value})
        )
