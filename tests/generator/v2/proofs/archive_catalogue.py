import re


def compute_figure(rules, records):
    pattern = r"Manuscript (\w+) started (?:in box (\w+), )?on shelf ([A-Z]+-\d+)"
    manuscript, first_box, first_shelf = re.search(pattern, rules).groups()

    def find_last_destination(name):
        return next((record.split()[-1] for record in reversed(records) if f"{name} " in record), None)

    if not first_box:
        return find_last_destination(manuscript) or first_shelf
    box = find_last_destination(manuscript) or first_box
    shelf = find_last_destination(box)
    assert shelf or box == first_box, f"the log never gives the shelf of {box}"
    return shelf or first_shelf
