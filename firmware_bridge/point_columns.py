"""The header of a point table: which column holds what, and in which unit."""

import csv
import re
from dataclasses import dataclass

from firmware_bridge.errors import UserError

QUANTITIES = ("frame", "time", "x", "y", "z", "speed", "intensity")

# Spellings in lower case without punctuation. Where a table has several, the first one wins.
_NAMES = {
    "frame": "frame frameid framenumber framenum frameno framenr frameidx frameindex framecount",
    "time": "time t timestamp",
    "x": "x posx xpos",
    "y": "y posy ypos",
    "z": "z posz zpos",
    "speed": "doppler dopplervelocity radialvelocity velocity vel v vr speed",
    "intensity": "intensity snr peakval peakvalue power amplitude",
}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_UNITS = {
    "frame": {},
    "time": {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "x": _METRES,
    "y": _METRES,
    "z": _METRES,
    "speed": {"ms": 1.0, "mps": 1.0, "cms": 0.01, "mms": 0.001, "kmh": 1 / 3.6},
    "intensity": {"db": 1.0},
}
_SPELLINGS = {
    name + unit: (quantity, rank, unit)
    for quantity, names in _NAMES.items()
    for rank, name in enumerate(names.split())
    for unit in ("", *_UNITS[quantity])
}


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
        return _UNITS[quantity].get(self.units[quantity], 1.0)


def split_row(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without quotes and padding."""
    cells = next(csv.reader([line.strip("\n ")], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def parse_header(line: str) -> Columns | None:
    """The layout that `line` declares, or None if it is not the header of a point table."""
    for delimiter in ",;\t| ":
        header = split_row(line, delimiter)
        found = sorted(
            (*_SPELLINGS[spelling], position)
            for position, cell in enumerate(header)
            if (spelling := _plain(cell)) in _SPELLINGS
        )
        if {"x", "y"} <= {quantity for quantity, *_ in found}:
            return _choose(found, delimiter, header)
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _choose(found: list[tuple[str, int, str, int]], delimiter: str, header: list[str]) -> Columns:
    positions: dict[str, int] = {}
    units: dict[str, str] = {}
    for quantity, _, unit, position in found:
        if quantity not in positions:
            positions[quantity], units[quantity] = position, unit
        elif _plain(header[position]) == _plain(header[positions[quantity]]):
            raise UserError(f"two columns are named {header[position]!r}; remove or rename one.")
    if "frame" in positions and units.get("time") == "":
        del positions["time"], units["time"]  # with no unit, the frame counter is the safer clock
    if not positions.keys() & {"frame", "time"}:
        raise UserError("no column numbers the frames; name it 'frame', or give 'time_s'.")
    if "speed" not in positions:
        raise UserError("no column holds the speed; name it 'doppler' or 'velocity', in m/s.")
    for position, cell in enumerate(header):
        # An optional column in a foreign unit would otherwise be left out without a word.
        name = _plain(re.split(r"[(\[]", cell)[0])
        quantity = _SPELLINGS.get(name, ("",))[0]
        if quantity in ("z", "intensity") and quantity not in positions:
            if quantity == "z":
                raise UserError(f"the unit of {cell!r} is not known; give it in m, cm or mm.")
            positions[quantity], units[quantity] = position, ""
    return Columns(delimiter, header, positions, units)
