"""Hi-Link LD2450: up to three tracked targets, given as points with z 0 and intensity 1."""

import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from firmware_bridge.boards import hilink
from firmware_bridge.boards.base import Board, Decoder
from firmware_bridge.frames import Frame, Sensor

MAGIC, END = b"\xaa\xff\x03\x00", b"\x55\xcc"
FRAME_BYTES = 30
SLOT = struct.Struct("<4H")
POSITIVE = 0x8000


def _signed(word: int) -> int:
    return word - POSITIVE if word & POSITIVE else -word


class Ld2450Decoder(Decoder):
    """Reports have no counter, so frames are numbered by packet, damaged ones included."""

    magic, header_bytes = MAGIC, len(MAGIC)

    def size(self, buffer: bytes, start: int) -> int:
        return FRAME_BYTES

    def parse(self, buffer: bytes, start: int, end: int) -> Frame | None:
        packet = buffer[start:end]
        if not packet.endswith(END):
            return None
        slots = [slot for slot in SLOT.iter_unpack(packet[len(MAGIC) : -len(END)]) if any(slot)]
        rows = [
            (_signed(x) / 1e3, _signed(y) / 1e3, 0, _signed(v) / 1e2, 1) for x, y, v, _ in slots
        ]
        points = np.array(rows, np.float32).reshape(-1, 5)
        return Frame(self.packets, 0.0, points, extras={"resolution_mm": [s[3] for s in slots]})


class Ld2450(Board):
    """It reports from the moment it has power, so there is nothing to start."""

    name, magic, bauds, signals = "ld2450", MAGIC, hilink.BAUDS, ("points",)

    def decoder(self) -> Decoder:
        return Ld2450Decoder()

    def describe(self, frames: Sequence[Frame], recording: Path | None = None) -> Sensor:
        return Sensor(board=self.name, frame_period_s=0.1)


BOARD = Ld2450
