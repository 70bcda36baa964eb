"""Reads NAME:key=value,... and checks each value, since they end up in commands."""

import re

from labkit.system import UsageError

RATE_UNITS = {"kbit": 10**3, "mbit": 10**6, "gbit": 10**9}
FORMS = {
    "rate": (r"[1-9]\d*(\.\d+)?[kmg]bit|0\.\d*[1-9][mg]bit", "a rate such as 400mbit"),
    "leaves": (r"\d\d?", "a number from 0 to 99"),
    "leaf": (r"[1-9]\d?", "a leaf's number, from 1"),
    **dict.fromkeys(("after", "seconds", "every"), (r"\d{1,6}(\.\d+)?", "a number of seconds")),
    "size": (r"[1-9]\d*[kmg]", "a size such as 64k or 1m"),
    "percent": (r"100|\d\d?(\.\d+)?", "a number from 0 to 100"),
    "mtu": (r"[1-9]\d{2,4}", "a size in bytes such as 9000"),
    "cpu": (r"all|\d+", "a processor's number, or all"),
    "count": (r"[1-9]\d?", "a number from 1 to 99"),
    "action": (r"drop|reject", "drop or reject"),
    "direction": (r"in|both", "in or both"),
    "carrier": (r"yes|no", "yes or no"),
    "ipv4": (r"yes|no", "yes or no"),
}
FORMS["uplink"] = FORMS["rate"]


def read_settings(text: str, defaults: dict[str, str]) -> dict[str, str]:
    """The settings after the colon, over their defaults."""
    name, _, items = text.partition(":")
    settings = dict(defaults)
    for item in filter(None, items.split(",")):
        key, _, value = item.partition("=")
        if key not in defaults:
            raise UsageError(f"{name} has no setting '{key}': it takes {', '.join(defaults) or 'none'}")
        pattern, expected = FORMS.get(key, (r".+", "a name"))
        if not re.fullmatch(pattern, value):
            raise UsageError(f"{name}: {key} must be {expected}, not '{value}'")
        settings[key] = value
    return settings


def bits_per_second(rate: str) -> int:
    return int(float(rate[:-4]) * RATE_UNITS[rate[-4:]])
