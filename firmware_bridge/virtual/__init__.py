"""A board without hardware, on pseudo-terminals. It needs Linux or macOS."""

from firmware_bridge.virtual.board import VirtualBoard

__all__ = ["VirtualBoard"]
