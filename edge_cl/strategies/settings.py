"""The type and range of each setting of a method. A name means the same in every method."""

import sys
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from edge_cl._util.records import plain
from firmware_bridge.errors import UserError

Amount = Annotated[float, Meta(ge=0, le=sys.float_info.max, title="a number of 0 or more")]
Scale = Annotated[float, Meta(gt=0, le=1e9, title="a number above 0")]
Share = Annotated[float, Meta(ge=0, le=1, title="a number from 0 to 1")]
Part = Annotated[float, Meta(ge=0, lt=1, title="a number from 0 to below 1")]
Temperature = Annotated[float, Meta(ge=1, le=1e9, title="a number of 1 or more")]
Switch = Annotated[int, Meta(ge=0, le=1, title="0 or 1")]
Count = Annotated[int, Meta(ge=0, le=1 << 40, title="a whole number of 0 or more")]
Size = Annotated[int, Meta(ge=1, le=1 << 20, title="a whole number of 1 or more")]

_NAMES: dict[Any, str] = {
    Scale: "sharpness",
    Share: "shrinkage adaptation decay_within decay_between rate_floor importance_decay saturated "
    "fisher_decay doubt",
    Part: "dropout smoothing momentum angular boundary_shift",
    Temperature: "temperature",
    Switch: "decay si online",
    Count: "memory min_steps max_steps fisher_takes population tournaments tournament_steps",
    Size: "batch units code_size modules active layers",
}
TYPES = {name: kind for kind, names in _NAMES.items() for name in names.split()}
"""Any other setting is an `Amount`."""


def checked_settings(
    method: str, defaults: Mapping[str, float], given: Mapping[str, object]
) -> dict[str, float]:
    """All of a method's settings: those given, checked, else its defaults."""
    if unknown := sorted(given.keys() - defaults.keys()):
        raise UserError(f"{method} has no setting {unknown[0]!r}; it has {', '.join(defaults)}.")
    # Every lesson comes through here with all of a model's settings, and few of them differ.
    usual = {n for n, v in given.items() if type(v) is type(defaults[n]) and v == defaults[n]}
    return {**defaults, **{n: _checked(n, value) for n, value in given.items() if n not in usual}}


def _checked(name: str, value: object) -> float:
    kind: Any = TYPES.get(name, Amount)
    try:
        number = msgspec.convert(plain(value), bool | int | float)
        number = int(number) if float(number).is_integer() else number
        msgspec.convert(number, kind)
    except (msgspec.ValidationError, TypeError, OverflowError):
        raise UserError(f"{name} cannot be {value!r}; give {kind.__metadata__[0].title}.") from None
    return float(number) if isinstance(number, float) else int(number)
