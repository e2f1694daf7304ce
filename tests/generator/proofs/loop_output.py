import re
from collections import Counter


def compute_weights(text, update):
    """Runs the script under each value that the launcher can pass."""
    code = re.search(r"(?s)```python\n(.*?)```", text)[1]
    run, name = re.match(r"Run (\d+).*?`(\w+)`", text).groups()
    notes = text.split("```")[-1]
    values = Counter()
    if update and f"run {run}" in update:
        values[re.search(r"= (\d+)", update)[1]] = 1
    else:
        share = int((re.findall(r"random (\d+)%", notes) or [100])[0])
        for source, weight in zip(notes.split("The rest"), (share, 100 - share), strict=False):
            certain = [(value, 100) for value in re.findall(r"(?:always|=) (\d+)", source)]
            for value, percent in certain + re.findall(r"(\d+) \((\d+)% chance", source):
                values[value] += weight * int(percent)
    answer_weights = Counter()
    for value, weight in values.items():
        printed = []
        exec(code, {name: int(value), "print": printed.append})
        answer_weights[str(*printed)] += weight
    return answer_weights
