import re
from datetime import datetime, timedelta

from tests.generator.proofs.evidence_weights import aggregate_by_answer, compute_hypothesis_weights
from tests.generator.proofs.text_parsing import extract_numbers


def compute_weights(text, update):
    """Iterates over each timetable to the first departure after the traveller arrives."""

    def parse_time(time):
        return datetime.strptime(time, "%H:%M")

    def extract_duration(pattern):
        return timedelta(minutes=extract_numbers(pattern, text)[0])

    def compute_arrival(service, now):
        interval, first, length = re.search(
            rf"{service} leave every (\d+) minutes from (\S+) and take (\d+)", text
        ).groups()
        departure = parse_time(first)
        while departure < now:
            departure += timedelta(minutes=int(interval))
        return departure + timedelta(minutes=int(length))

    def compute_answer(road):
        if train := re.search(rf"{road} catch (the \S+ train)", text):
            return train[1]
        now = parse_time(re.search(r"left at (\S+),", text)[1]) + extract_duration(
            rf"(\d+) (?:minutes )?by the {road}"
        )
        now = compute_arrival("Trains", now + extract_duration(r"platform takes (\d+)"))
        return f"{compute_arrival('Ferries', now + extract_duration(r'pier takes ([0-9]+)')):%H:%M}"

    return aggregate_by_answer(
        compute_hypothesis_weights(text, update, "booking", r"\w+ road"), compute_answer
    )
