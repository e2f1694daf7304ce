import re


def compute_figure(rules, records):
    booking, first_time = re.search(r"Booking (\w+) was first set for (\d\d:\d\d)", rules).groups()
    return next((record[-5:] for record in reversed(records) if booking in record), first_time)
