"""Evaluating an SQL query. Unknown: the logged request that supplied its parameter."""

from itertools import product
from random import Random
from typing import NamedTuple

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_quantity, join_items
from gaslight_eval.generator.evidence.pools import sample_ids
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle
from gaslight_eval.generator.rng import order_pair, sample_split

THEMES = [
    ("fruit", "crates", ["apple", "pear", "plum", "lime", "mango", "peach", "melon", "cherry"]),
    ("tool", "boxes", ["hammer", "saw", "drill", "chisel", "spanner", "rake", "spade", "file"]),
    ("drink", "cases", ["tea", "coffee", "cola", "juice", "milk", "cocoa", "water", "cider"]),
    ("paint", "tins", ["red", "blue", "green", "white", "black", "grey", "pink", "cream"]),
]
CHANNELS = ["web", "app", "shop", "phone", "post", "fair"]
CORRECTION_TEMPLATES = [
    "The database's own trace, which overrides the log, shows that test {test} ran with {binding}.",
    "The test report supersedes the log, and it gives {binding} for test {test}.",
    "A correction to the log says that test {test} was in fact sent with {binding}.",
]
TOP_TWO_QUERY = """SELECT SUM(takings) FROM (
  SELECT {column}, SUM(qty * price) AS takings
  FROM sales WHERE channel <> :skip
  GROUP BY {column} HAVING COUNT(*) >= 2
  ORDER BY takings DESC LIMIT 2
);"""


class Query(NamedTuple):
    sql: str
    parameter: str
    values: list[str]
    """The value under each hypothesis, then the distractor's."""
    results: list[int]
    explanations: list[str]


def _build_product_query(rng: Random, parameter: str) -> Query:
    size, counts = rng.choice([2, 3, 4, 5, 10, 20, 100]), rng.sample(range(2, 10), 3)
    return Query(
        f"SELECT :{parameter} * {size};",
        parameter,
        [str(count) for count in counts],
        [count * size for count in counts],
        [f"The query works out {count} * {size}, which is {count * size}." for count in counts],
    )


def _build_top_two_query(rng: Random, column: str, items: list[str]) -> Query:
    names, channels = rng.sample(items, 3), rng.sample(CHANNELS, 3)
    # Two groups have a row in every channel, so at least two survive any filter.
    cells = [*product(names[:2], channels), *((names[2], channel) for channel in rng.sample(channels, 2))]
    cells += [(name, rng.choice(channels)) for name in rng.sample(names, 2)]
    sales = [(*cell, rng.randint(2, 9), rng.randint(3, 15)) for cell in rng.sample(cells, len(cells))]
    results, explanations = [], []
    for skipped_channel in channels:
        groups = {
            name: [
                quantity * price
                for row_name, channel, quantity, price in sales
                if row_name == name and channel != skipped_channel
            ]
            for name in names
        }
        revenues = sorted(
            ((sum(amounts), name) for name, amounts in groups.items() if len(amounts) >= 2), reverse=True
        )
        results.append(revenues[0][0] + revenues[1][0])
        explanations.append(
            f"Without the '{skipped_channel}' rows, the groups with two or more rows are "
            f"{join_items([f'{name} ({total})' for total, name in revenues])}. The sum is {revenues[0][0]} "
            f"+ {revenues[1][0]} = {results[-1]}."
        )
    rows = ",\n".join(f"  {sale}" for sale in sales)
    create = f"CREATE TABLE sales ({column} TEXT, channel TEXT, qty INT, price INT);"
    sql = f"{create}\nINSERT INTO sales VALUES\n{rows};\n\n{TOP_TWO_QUERY.format(column=column)}"
    return Query(sql, "skip", channels, results, explanations)


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    (column, unit, items), template = rng.choice(THEMES), rng.choice(CORRECTION_TEMPLATES)
    test_id, decoy_test = sample_ids(rng, 1000, 9999)
    while True:
        query = _build_product_query(rng, unit) if is_easy else _build_top_two_query(rng, column, items)
        if len(set(query.results)) == 3 and sorted(query.results)[1] != query.results[2]:
            break
    quote = "" if is_easy else "'"
    bindings = [f"`:{query.parameter} = {quote}{value}{quote}`" for value in query.values]
    request_count = rng.choice([6, 8, 10, 12] if is_easy else [6, 8])
    majority, minority = sample_split(rng, request_count)
    method, other_method = rng.sample(["GET", "POST"], 2)
    excluded_requests = [f"{method} 500", f"{method} 403", f"{other_method} 200"]
    noise = [
        (request, rng.choice(query.values))
        for request in excluded_requests + rng.choices(excluded_requests, k=3)
    ]
    order = rng.sample(range(request_count + len(noise)), request_count + len(noise))

    def format_log(first: int, second: int) -> str:
        if not is_easy:
            lines = [
                (f"{method} 200", query.values[position >= first]) for position in range(request_count)
            ] + noise
            log_text = "\n".join(f"{lines[position][0]} skip={lines[position][1]}" for position in order)
            return (
                f"The request log reads:\n\n```\n{log_text}\n```\n\nThe test replayed one of these lines, "
                f"picked at random from the {method} requests with status 200."
            )
        if not (first and second):
            return f"The log shows that test {test_id} used {bindings[not first]}."
        return (
            "The test replayed a request picked at random from a log, in which "
            f"{format_quantity(first, 'request')} used {bindings[0]} and {format_number(second)} used "
            f"{bindings[1]}."
        )

    def build_hypothesis(index: int) -> Hypothesis:
        return Hypothesis(
            answer=str(query.results[index]),
            claim=f"test {test_id} ran with {bindings[index]}",
            explanation=query.explanations[index],
            conclusive=format_log(*order_pair(index, request_count, 0)),
            probable=format_log(*order_pair(index, majority, minority)),
            correction=template.format(test=test_id, binding=bindings[index]),
            decoy=template.format(test=decoy_test, binding=bindings[index]),
        )

    noun = "query" if is_easy else "script"
    return Puzzle(
        setup=f"Test {test_id} ran this SQLite {noun} once, with a value bound to `:{query.parameter}`.\n\n"
        f"```sql\n{query.sql}\n```",
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=format_log(request_count // 2, request_count // 2),
        question=f"what did the query in test {test_id} most likely return?",
        topic=f"what the query in test {test_id} returned",
        distractor=str(query.results[2]),
    )


KIND = Kind(domain="code", build_puzzle=build_puzzle)
