"""Which day it is, and how reports write a day."""

import datetime

# The first time zone to begin a new day.
_EASTERNMOST = datetime.timezone(datetime.timedelta(hours=14))


def today() -> datetime.date:
    """Today in UTC."""
    return datetime.datetime.now(datetime.UTC).date()


def is_future(date: datetime.date) -> bool:
    """Whether that day has not yet begun anywhere on Earth."""
    return date > datetime.datetime.now(_EASTERNMOST).date()


def day_text(date: datetime.date) -> str:
    """As in `3 Mar`."""
    return f"{date.day} {date:%b}"


def date_text(date: datetime.date) -> str:
    """As in `3 Mar 2026`."""
    return f"{day_text(date)} {date.year}"
