from tests.generator.v2.log_reader import find_number

SIGNS = {"received": 1, "in": 1, "shipped": -1, "out": -1, "reshelved": 0, "move": 0}


def compute_figure(rules, records):
    sizes = {"units": 1, "U": 1}
    if "pack type" in rules:
        sizes |= {"P": find_number("P is a pack of #", rules), "C": find_number("C is a case of #", rules)}
    stock = find_number("starts at #", rules)
    for movement, quantity, pack in map(str.split, records):
        stock += SIGNS[movement] * int(quantity) * sizes[pack]
    return str(stock)
