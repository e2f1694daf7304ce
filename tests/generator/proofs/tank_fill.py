import re
from collections import Counter
from datetime import datetime

from tests.generator.proofs.text_parsing import is_update_relevant


def compute_weights(text, update):
    """Simulates each logged run minute by minute."""
    rate = int(re.findall(r"(\d+) litres (?:of water )?a minute(?! throughout)", text)[-1])
    warm_up_match = re.search(r"moves (\d+) litres of water a minute for the first (\d+) minutes", text)
    warm_up_rate, warm_up = map(int, warm_up_match.groups()) if warm_up_match else (0, 0)
    leak_rate = sum(map(int, re.findall(r"leaks (\d+)", text)))
    if is_update_relevant("pump", text, update):
        durations = [int(re.search(r"(\d+) minutes", update)[1])]
    elif spans := re.findall(r"(\d\d:\d\d)-(\d\d:\d\d)", text):
        times = [[datetime.strptime(time, "%H:%M") for time in span] for span in spans]
        durations = [(stop - start).seconds // 60 for start, stop in times]
    else:
        number_names = ["one", "two", "three", "four", "five", "six", "seven", "eight"]
        counts = re.findall(r"(\w+) (?:run )?lasted (\d+)", text)
        durations = [
            int(n)
            for count, n in counts
            for _ in range(1 if count == "this" else number_names.index(count) + 1)
        ]
    return Counter(
        f"{sum((warm_up_rate if minute < warm_up else rate) - leak_rate for minute in range(duration))} L"
        for duration in durations
    )
