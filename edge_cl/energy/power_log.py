"""An external power meter's log: a table with a clock time, and power or voltage and current."""

import csv
import math
import re
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

from edge_cl.energy.measuring import Span, Trace, clock_s
from firmware_bridge.errors import UserError

FLUSH_S = 5.0
_QUANTITIES = {"w": "power|watts?", "v": "voltage|volts?|vbus", "a": "current|amps?|ibus"}
_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6}
_YEAR_2001_S = 1e9


def read_power_log(path: str | Path, offset_s: float = 0.0) -> Trace:
    """`offset_s` is added to the log's times, to put them on the device's clock."""
    path = Path(path)
    text = path.read_text("utf-8-sig", errors="replace")
    lines = text.splitlines(keepends=True)
    if not text.endswith(("\n", "\r")) and len(lines) > 1:
        lines.pop()  # the logger may be in the middle of it
    header, *rows = csv.reader(lines or [""], delimiter=max(",;\t", key=text[:2000].count))
    titles = [re.findall(r"[^\W_]+", title.lower()) for title in header]
    clock = [n for n, words in enumerate(titles) if re.search("time|date", " ".join(words))]
    power, volts, amperes = (_column(titles, unit) for unit in _QUANTITIES)
    factors = [power] if power else [volts, amperes] if volts and amperes else []
    if not clock or not factors:
        raise UserError(
            f"{path} has no columns of time and power; name them as in time,power_w or "
            "time,voltage_v,current_ma."
        )
    readings = {}
    for line, row in enumerate(rows, 2):
        if not any(row):
            continue
        try:
            watts = math.prod(_number(row[column]) * factor for column, factor in factors)
            readings[_unix_s(" ".join(row[n].strip() for n in clock)) + offset_s] = watts
        except (ValueError, IndexError):
            raise UserError(
                f"Line {line} of {path} cannot be read; it needs numbers, and a time in Unix "
                "seconds or as in 2027-01-31 14:05:09.25."
            ) from None
    if len(readings) < 2:
        raise UserError(f"{path} holds under two readings; start the logger before the profile.")
    times_s = sorted(readings)
    interval_s = median(after - before for before, after in pairwise(times_s))
    return Trace.of_watts(path.name, interval_s, times_s, [readings[t] for t in times_s])


def caught_up(path: Path, span: Span) -> Trace:
    """A log that is being written, once it reaches the end of `span` or has had time to."""
    while (trace := read_power_log(path)).times_s[-1] < span.end_s:
        if clock_s() > span.end_s + FLUSH_S:
            break
        time.sleep(0.25)
    return trace


def _column(titles: list[list[str]], unit: str) -> tuple[int, float] | None:
    """The column of a quantity, and the factor to its SI unit."""
    for number, words in enumerate(titles):
        for prefix, factor in _PREFIXES.items():
            if words[-1:] == [prefix + unit]:
                return number, factor
        if len(words) == 1 and re.fullmatch(_QUANTITIES[unit], words[0]):
            return number, 1.0
    return None


def _number(cell: str) -> float:
    if not math.isfinite(value := float(cell.replace(",", "."))):
        raise ValueError(cell)
    return value


def _unix_s(cell: str) -> float:
    """Unix seconds or milliseconds, or ISO 8601, which is local time unless it names a zone."""
    if re.fullmatch(r"[\d.,]+", cell):
        value = _number(cell)
        return value / 1e3 if value > 1e3 * _YEAR_2001_S else value
    # Python 3.10 reads neither Z nor a fraction of any length.
    fraction = re.search(r"[.,]\d+", cell)
    whole = cell.replace(fraction[0], "") if fraction else cell
    moment = datetime.fromisoformat(whole.replace("Z", "+00:00"))
    return moment.timestamp() + (_number(fraction[0]) if fraction else 0.0)
