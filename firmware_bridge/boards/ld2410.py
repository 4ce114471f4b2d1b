"""Hi-Link LD2410, LD2410B and LD2410C: moving and still energy in nine range gates."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from serial import Serial

from firmware_bridge.boards import hilink
from firmware_bridge.boards.base import Board, Decoder
from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame
from firmware_bridge.ports import Wiring

MAGIC, END = b"\xf4\xf3\xf2\xf1", b"\x55\x00\xf8\xf7\xf6\xf5"
ENGINEERING, BASIC = 1, 2
GATES = 9
REPORT = struct.Struct("<4sHBBBHBHBH")
_GATES_AT = REPORT.size + 2
_TARGET = ("state", "moving_cm", "moving_energy", "still_cm", "still_energy", "detection_cm")


class Ld2410Decoder(Decoder):
    """Reports have no counter, so frames are numbered by packet, damaged ones included."""

    magic, header_bytes = MAGIC, REPORT.size

    def size(self, buffer: bytes, start: int) -> int:
        return 10 + int.from_bytes(buffer[start + 4 : start + 6], "little")

    def parse(self, buffer: bytes, start: int, end: int) -> Frame | None:
        packet = buffer[start:end]
        _, _, mode, marker, *target = REPORT.unpack_from(packet)
        if marker != 0xAA or mode not in (ENGINEERING, BASIC) or not packet.endswith(END):
            return None
        frame = Frame(self.packets, 0.0, extras=dict(zip(_TARGET, target, strict=True)))
        if mode == ENGINEERING:
            # The two lists are as long as the highest gates that the report names.
            moving, still = (highest + 1 for highest in packet[REPORT.size : _GATES_AT])
            energies = list(packet[_GATES_AT : -len(END)][: moving + still])
            if max(moving, still) > GATES or len(energies) < moving + still or max(energies) > 100:
                return None
            frame.gates = np.zeros((2, GATES), np.uint8)
            frame.gates[0, :moving], frame.gates[1, :still] = energies[:moving], energies[moving:]
        return frame


class Ld2410(Board):
    """Gate energies come only in engineering mode, which the board forgets with its power."""

    name, magic, bauds, signals = "ld2410", MAGIC, hilink.BAUDS, ("gates",)

    def decoder(self) -> Decoder:
        return Ld2410Decoder()

    def require(self, signal: str, frames: Sequence[Frame] = ()) -> None:
        super().require(signal)
        if frames and all(frame.gates is None for frame in frames):
            raise UserError(
                "The LD2410's reports hold no gate energies, as engineering mode is off; "
                "wire the board's RX pin too, so that edge-cl can switch it on."
            )

    def needs_restart(self, frame: Frame) -> bool:
        return frame.gates is None

    @contextmanager
    def connect(self, wiring: Wiring) -> Iterator[Serial]:
        with super().connect(wiring) as port:
            if hilink.command(port, hilink.ENTER_SETUP, b"\x01\x00"):
                try:
                    hilink.command(port, hilink.ENGINEERING_ON)
                finally:  # reports are paused until this
                    hilink.command(port, hilink.LEAVE_SETUP)
            yield port


BOARD = Ld2410
