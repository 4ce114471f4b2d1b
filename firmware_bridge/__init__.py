"""Radar frames from boards, recordings and the simulator, and the push link."""

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor
from firmware_bridge.opening import open_source
from firmware_bridge.source import Health, Source
from firmware_bridge.summary import summarise

__all__ = ["Frame", "Health", "Sensor", "Source", "UserError", "open_source", "summarise"]
