import re
from collections import Counter
from itertools import product


def compute_weights(text, update):
    """Runs the jobs in the order that each pairing of delays gives."""
    if update and re.match(r"Build (\d+)", text)[1] in update:
        first_jobs = re.findall(r"`(\w+)` ran before", update)
    elif delays := re.findall(r"`(\w+)` from (.*?) ms", text):
        choices = [[(int(ms), job) for ms in re.findall(r"\d+", options)] for job, options in delays]
        first_jobs = [min(pairing)[1] for pairing in product(*choices)]
    else:
        shares = re.findall(r"`(\w+)` (?:runs first )?in (\d+)%", text)
        first_jobs = re.findall(r"`(\w+)` ran first", text) + [
            job for job, n in shares for _ in range(int(n))
        ]
    if appended := dict(re.findall(r"`(\w+)` job appended (\d+)", text)):
        return Counter(appended[first] for first in first_jobs)
    code = re.search(r"(?s)```python\n(.*?)```", text)[1]
    jobs = re.findall(r"def (\w+)", code)
    answer_weights = Counter()
    for first, weight in Counter(first_jobs).items():
        namespace = {}
        exec(code, namespace)
        for job in sorted(jobs, key=first.__ne__):
            namespace[job]()
        answer_weights[str(namespace[code.split()[0]])] += weight
    return answer_weights
