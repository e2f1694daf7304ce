from ctypes import c_uint16

from tests.generator.v2.log_reader import find_number


def compute_figure(rules, records):
    accumulator = find_number("starts at #", rules)
    if "modulo 65536" not in rules:
        signs = {"add": 1, "subtract": -1, "compare with": 0}
        instructions = [record.rsplit(" ", 1) for record in records]
        return str(accumulator + sum(signs[name] * int(operand) for name, operand in instructions))
    for opcode, operand_text in map(str.split, records):
        base, shift = operand_text.split("<<")
        operand = int(base) * 2 ** int(shift)
        results = {
            "add": accumulator + operand,
            "sub": accumulator - operand,
            "rsb": operand - accumulator,
            "cmp": accumulator,
        }
        accumulator = c_uint16(results[opcode]).value
    return str(accumulator)
