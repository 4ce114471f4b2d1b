"""Joules from the device's own power sensors, or from an external meter's log."""

from edge_cl.energy.measuring import Energy, Span, Trace, Watch, energies, idle, repeated
from edge_cl.energy.meters import Meter, MeterError, Survey, find_meter, survey
from edge_cl.energy.power_log import caught_up, read_power_log

__all__ = [
    "Energy",
    "Meter",
    "MeterError",
    "Span",
    "Survey",
    "Trace",
    "Watch",
    "caught_up",
    "energies",
    "find_meter",
    "idle",
    "read_power_log",
    "repeated",
    "survey",
]
