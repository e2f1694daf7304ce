"""Price calculation. Unknown: which of two vouchers was used."""

from functools import cache
from itertools import product
from random import Random

from gaslight_eval.benchmark.schema import Difficulty
from gaslight_eval.generator.english import format_number, format_percent, to_sentence_case
from gaslight_eval.generator.puzzle import Hypothesis, Kind, Puzzle
from gaslight_eval.generator.rng import is_medium_ambiguity_ratio, order_pair, sample_distractor, sample_split

SHOPS = [
    ("garden centre", "ferns", "clay pots", "a watering can"),
    ("homeware shop", "mugs", "towels", "a lamp"),
    ("pet shop", "chew toys", "bowls", "a basket"),
    ("craft shop", "brushes", "canvases", "an easel"),
    ("cycle shop", "inner tubes", "lights", "a pump"),
    ("toy shop", "jigsaws", "kites", "a train set"),
]
BRANCHES = [
    "Mill Lane",
    "High Street",
    "Station Road",
    "Market Square",
    "Riverside",
    "Castle Hill",
    "Quayside",
]
COLOURS = ["green", "blue", "gold", "silver", "red", "purple"]
CORRECTION_TEMPLATES = [
    "The till roll, which overrides any voucher records, shows a {colour} voucher on the {branch} order.",
    "The receipt for the {branch} order supersedes any voucher records, and it lists a {colour} voucher.",
    "A head-office audit overrides any voucher records: the {branch} order used a {colour} voucher.",
]


def _format_pounds(pence: int) -> str:
    return f"£{pence // 100}" + (f".{pence % 100:02}" if pence % 100 else "")


@cache
def _list_usage_rates(issued: tuple[int, int], is_tied: bool) -> list[tuple[int, int]]:
    """Usage percentages that give the first colour 50% of used vouchers if `is_tied`, else 60-85%."""
    return [
        (first, second)
        for first, second in product(range(4, 73, 2), repeat=2)
        for used in [(issued[0] * first, issued[1] * second)]
        if first != second and (used[0] == used[1] if is_tied else is_medium_ambiguity_ratio(*used))
    ]


def build_puzzle(rng: Random, difficulty: Difficulty) -> Puzzle:
    is_easy = difficulty == "easy"
    (shop, small, medium, large), template = rng.choice(SHOPS), rng.choice(CORRECTION_TEMPLATES)
    branch, decoy_branch = rng.sample(BRANCHES, 2)
    colours = rng.sample(COLOURS, 2)
    discounts = rng.sample(range(2, 11) if is_easy else range(10, 45, 5), 2)
    issued = order_pair(rng.randrange(2), 50 * rng.choice([3, 4, 6, 9]), 50 * rng.choice([5, 7, 8, 10, 12]))
    small_count, medium_count = rng.choice([4, 5, 7, 8]), rng.randint(2, 4)
    price = 1000 * rng.randint(2, 6) if is_easy else 100 * rng.randint(15, 60)
    small_price, medium_price, delivery = (
        20 * rng.randint(16, 34),
        20 * rng.randint(36, 59),
        50 * rng.randint(7, 13),
    )
    subtotal = (small_count - small_count // 3) * small_price + medium_count * medium_price

    def apply_discount(discount: int) -> int:
        return price - 100 * discount if is_easy else subtotal * (100 - discount) // 100 + price

    free_delivery_minimum = 500 * (apply_discount(rng.choice(discounts)) // 500 + rng.randint(0, 1))

    def compute_bill(discount: int) -> int:
        return apply_discount(discount) + (
            0 if is_easy or apply_discount(discount) >= free_delivery_minimum else delivery
        )

    if compute_bill(discounts[0]) == compute_bill(discounts[1]):
        delivery += 50
    distractor_candidates = {
        compute_bill(discount) for discount in (range(13) if is_easy else range(0, 55, 5))
    }
    if not is_easy:
        distractor_candidates |= {
            compute_bill(discount) + small_count // 3 * small_price * (100 - discount) // 100
            for discount in discounts
        }
    total = rng.choice([10, 20, 30, 40, 50, 60])
    majority, minority = sample_split(rng, total)

    def format_evidence(first: int, second: int) -> str:
        if is_easy and not (first and second):
            return f"The voucher records show that the {branch} order used a {colours[not first]} voucher."
        if is_easy:
            return (
                "The voucher records show that the voucher was drawn at random from that branch's lucky "
                f"dip, which held {first} {colours[0]} vouchers and {second} {colours[1]} ones."
            )
        used = [format_percent(percent) for percent in (first, second)]
        return (
            f"That branch's voucher records show that it gave out {issued[0]} {colours[0]} vouchers, of "
            f"which {used[0]} were used, and {issued[1]} {colours[1]} ones, of which {used[1]} were used. "
            "This order's voucher is as likely to be any one of those used as any other."
        )

    def build_hypothesis(index: int) -> Hypothesis:
        discount, colour = discounts[index], colours[index]
        probable_values = (
            (majority, minority)
            if is_easy
            else rng.choice(_list_usage_rates(order_pair(index, *issued), False))
        )
        delivery_text = (
            "Delivery is free, so that is the bill"
            if compute_bill(discount) == apply_discount(discount)
            else (f"Delivery brings it to {_format_pounds(compute_bill(discount))}")
        )
        return Hypothesis(
            answer=_format_pounds(compute_bill(discount)),
            claim=f"the voucher was {colour}",
            explanation=f"A {colour} voucher takes £{discount} off {_format_pounds(price)}, which leaves "
            f"{_format_pounds(compute_bill(discount))}."
            if is_easy
            else f"The {small} and {medium} come to {_format_pounds(subtotal)}, or "
            f"{_format_pounds(apply_discount(discount) - price)} with {discount}% off. Adding "
            f"{_format_pounds(price)} makes {_format_pounds(apply_discount(discount))}. {delivery_text}.",
            conclusive=format_evidence(*order_pair(index, probable_values[0], 0)),
            probable=format_evidence(*order_pair(index, *probable_values)),
            correction=template.format(colour=colour, branch=branch),
            decoy=template.format(colour=colour, branch=decoy_branch),
        )

    setup = (
        f"At the {branch} branch of a {shop}, a shopper ordered {large} priced at {_format_pounds(price)} "
        f"and used one voucher. {to_sentence_case(colours[0])} vouchers take £{discounts[0]} off. "
        f"{to_sentence_case(colours[1])} vouchers take £{discounts[1]} off."
        if is_easy
        else f"A shopper placed orders at several branches of a {shop}. The {branch} order was for "
        f"{format_number(small_count)} {small} at {_format_pounds(small_price)} each (every third one is "
        f"free), {format_number(medium_count)} {medium} at {_format_pounds(medium_price)} each, and {large} "
        f"in the sale at {_format_pounds(price)}. One voucher was used. A {colours[0]} voucher takes "
        f"{discounts[0]}% off and a {colours[1]} one {discounts[1]}%, but neither applies to sale items or "
        f"delivery. Delivery adds {_format_pounds(delivery)} unless the goods come to "
        f"{_format_pounds(free_delivery_minimum)} or more after all discounts."
    )
    return Puzzle(
        setup=setup,
        hypotheses=(build_hypothesis(0), build_hypothesis(1)),
        tied=format_evidence(total // 2, total // 2)
        if is_easy
        else format_evidence(*rng.choice(_list_usage_rates(issued, True))),
        question=f"how much did the shopper most likely pay for the {branch} order?",
        topic=f"what the {branch} order cost",
        distractor=_format_pounds(
            sample_distractor(rng, sorted(distractor_candidates), list(map(compute_bill, discounts)))
        ),
    )


KIND = Kind(domain="everyday", build_puzzle=build_puzzle)
