"""What a virtual board has to send: the simulator's frames or a recording's bytes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from firmware_bridge.boards.base import MAX_FRAME_BYTES
from firmware_bridge.boards.ti.config import Config
from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, NO_POINTS, Frame
from firmware_bridge.recordings import RawRecording
from firmware_bridge.simulator import Radar, Simulation
from firmware_bridge.virtual.firmware import Firmware


class SimulationPlayer:
    """The simulated radar takes on the frame rate, steps and outputs of a board's .cfg."""

    def __init__(self, seed: int, person: int, radar: Radar, gestures: Sequence[str]) -> None:
        self._scene = seed, person, gestures
        self._radar = radar
        self._config: Config | None = None
        self.simulation = Simulation(seed, person, radar, gestures)

    @property
    def frame_period_s(self) -> float:
        return self._radar.frame_period_s

    def next_packet(self, firmware: Firmware) -> bytes:
        if firmware.config and firmware.config is not self._config:
            self._configure(firmware.config)
        frame = next(self.simulation)
        return firmware.packet(_as_configured(frame, self._config) if self._config else frame)

    def _configure(self, config: Config) -> None:
        self._config, axes = config, config.axes[0]
        settings = {
            "frame_period_s": config.frame_period_s,
            "range_step_m": axes.range_step_m,
            "doppler_step_mps": axes.doppler_step_mps,
            "receivers": int(config.sends("range-doppler")),
        }
        # Most .cfg files leave the scene, and what it has been asked to perform, as they are.
        if not all(
            math.isclose(getattr(self._radar, n), v, rel_tol=0.01) for n, v in settings.items()
        ):
            self._radar = replace(self._radar, **settings)  # type: ignore[arg-type]
            seed, person, gestures = self._scene
            self.simulation = Simulation(seed, person, self._radar, gestures)


class RecordingPlayer:
    """Every byte of a recording, damage included, one magic word a frame period."""

    def __init__(self, recording: RawRecording, repeat: bool) -> None:
        self.frame_period_s = recording.sensor.frame_period_s or DEFAULT_FRAME_PERIOD_S
        self._recording, self._repeat = recording, repeat
        self._packets = self._read()

    def next_packet(self, firmware: Firmware) -> bytes:
        return next(self._packets, b"")

    def _read(self) -> Iterator[bytes]:
        magic = self._recording.board.magic
        while True:
            with self._recording.path.open("rb") as file:
                rest = b""
                while chunk := file.read(MAX_FRAME_BYTES):
                    rest, start = rest + chunk, 0
                    while (end := rest.find(magic, start + 1)) >= 0:
                        yield rest[start:end]
                        start = end
                    rest = rest[start:]
                yield rest
            if not self._repeat:
                return


def _as_configured(frame: Frame, config: Config) -> Frame:
    frame = replace(frame, points=frame.points if config.sends("points") else NO_POINTS)
    if frame.range_doppler is not None:
        axes, (_, ranges, speeds) = config.axes[0], frame.range_doppler.shape
        margin = max(0, axes.doppler_bins - speeds) // 2
        padding = [(0, 0), (0, max(0, axes.range_bins - ranges)), (margin, margin)]
        first = max(0, speeds - axes.doppler_bins) // 2
        maps = np.pad(frame.range_doppler, padding)
        frame.range_doppler = maps[:, : axes.range_bins, first : first + axes.doppler_bins]
    return frame
