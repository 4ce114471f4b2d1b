"""The header of a point table: which column holds what, and in which unit."""

import csv
import re
from dataclasses import dataclass
from functools import lru_cache

from firmware_bridge.errors import UserError, caution

# Spellings in lower case without punctuation. Where a table has several, the first one wins.
_NAMES = {
    "frame": "frame frameid framenumber framenum frameno framenr frameidx frameindex framecount",
    "time": "time t timestamp",
    **{axis: f"{axis} pos{axis} {axis}pos {axis}position {axis}coord" for axis in "xyz"},
    "speed": "doppler dopplervelocity radialvelocity velocity vel v vr speed",
    "intensity": "intensity snr peakval peakvalue power amplitude",
}
QUANTITIES = tuple(_NAMES)
_SPELLINGS = {
    name: (quantity, rank)
    for quantity, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}
_UNITS = {
    "time": {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    **{axis: {"m": 1.0, "cm": 0.01, "mm": 0.001} for axis in "xyz"},
    "speed": {"m/s": 1.0, "mps": 1.0, "cm/s": 0.01, "mm/s": 0.001, "km/h": 1 / 3.6},
}
_BARE_UNITS = "|".join(["db", *(unit for units in _UNITS.values() for unit in units)])
_NAME_AND_UNIT = re.compile(rf"(.*?)(?:[(\[](.*)[)\]]|[_ ]({_BARE_UNITS}))?", re.DOTALL)
_LONGEST_NAME = 64


@dataclass(frozen=True)
class Columns:
    """How the rows under a header are laid out."""

    delimiter: str
    header: list[str]
    positions: dict[str, int]
    """The place in a row of each quantity that the table has."""
    units: dict[str, str]
    """Each quantity's unit as the header gives it, or ""."""

    def scale(self, quantity: str) -> float:
        """The factor that turns a column into m, m/s or s."""
        return _UNITS.get(quantity, {}).get(self.units[quantity], 1.0)


def split_row(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without quotes and padding."""
    line = line.strip("\n ").replace("\0", "\ufffd")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


@lru_cache(maxsize=16)  # a folder's files share their header
def parse_header(line: str, unit_line: str = "") -> Columns | None:
    """The layout that `line` declares, or None if it has no columns x and y."""
    for delimiter in ",;\t| ":
        header = split_row(line.lstrip("# "), delimiter)
        units_below = dict(enumerate(split_row(unit_line, delimiter)))
        found = []
        for position, cell in enumerate(header):
            name, unit = _name_and_unit(cell)
            if name in _SPELLINGS:
                unit = unit or units_below.get(position, "").strip("()[]-").casefold()
                found.append((*_SPELLINGS[name], position, unit))
        if {"x", "y"} <= {quantity for quantity, *_ in found}:
            return _choose(sorted(found), delimiter, header)
    return None


def _name_and_unit(cell: str) -> tuple[str, str]:
    """Split "X (mm)", "x [mm]" or "x_mm"."""
    match = _NAME_AND_UNIT.fullmatch(cell[:_LONGEST_NAME].casefold())
    assert match
    return re.sub(r"[\W_]", "", match[1]), (match[2] or match[3] or "").strip()


def _choose(found: list[tuple[str, int, int, str]], delimiter: str, header: list[str]) -> Columns:
    positions: dict[str, int] = {}
    units: dict[str, str] = {}
    for quantity, _, position, unit in found:
        if quantity not in positions:
            positions[quantity], units[quantity] = position, unit
        elif header[position].casefold() == header[positions[quantity]].casefold():
            raise UserError(f"two columns are named {header[position]!r}; remove or rename one.")
    if "frame" in positions and units.get("time", "s") not in _UNITS["time"]:
        del positions["time"], units["time"]  # with no unit, the frame counter is the safer clock
    if not positions.keys() & {"frame", "time"}:
        raise UserError("no column numbers the frames; name it 'frame', or give 'time_s'.")
    if "speed" not in positions:
        raise UserError("no column holds the speed; name it 'doppler' or 'velocity', in m/s.")
    for quantity, unit in units.items():
        if unit and quantity in _UNITS and unit not in _UNITS[quantity]:
            raise UserError(
                f"column {header[positions[quantity]]!r} is in {unit!r}; "
                f"give it in one of {', '.join(_UNITS[quantity])}."
            )
    unused = [cell for at, cell in enumerate(header) if cell and at not in positions.values()]
    for quantity in ("z", "intensity"):
        if unused and quantity not in positions:
            caution(f"A table has no {quantity}; if one of {unused[:8]} is that, rename it.")
    return Columns(delimiter, header, positions, units)
