"""What the page draws, as JSON. It is computed on request, so with no viewer it costs nothing."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.radar.scene import Scene
from edge_cl.radar.take import Signal
from firmware_bridge.frames import Frame, Sensor

TOP_SPEED_MPS = 3.0  # of a hand; a board's own limit can be ten times that
FINEST_STEP_MPS = 0.1
MOST_POINTS = 400
MOST_RANGE_CELLS, MOST_SPEED_CELLS = 128, 64


@dataclass(frozen=True)
class View:
    """One signal of one sensor."""

    signal: Signal
    sensor: Sensor
    scene: Scene

    def picture(self, frames: Sequence[Frame]) -> dict[str, Any] | None:
        """Speed against time, a column a frame. Gates carry no speed, and give range instead."""
        frames = [frame for frame in frames if self._carries(frame)]
        if not frames:
            return None
        columns = [self._column(frame) for frame in frames]
        return {
            "axis": columns[-1][0],
            "columns": [
                {"time_s": round(frame.time_s, 3), "levels": _rounded(levels)}
                for frame, (_, levels) in zip(frames, columns, strict=True)
            ],
        }

    def frame(self, frame: Frame) -> dict[str, Any] | None:
        """One frame: its levelled points, its range-Doppler map, or its gates."""
        if self.signal == "points":
            points = replace(self.scene, zone=None).view(frame.points)
            thinned = points[:: math.ceil(len(points) / MOST_POINTS) or 1, :4]
            return {"points": _rounded(thinned), "zone": self.scene.zone}
        if self.signal == "gates" and frame.gates is not None:
            return {"gates": frame.gates.tolist(), "range": self._gate_axis(frame.gates)}
        if frame.range_doppler is None:
            return None
        ranges, speeds, cells = self._map(frame.range_doppler)
        floor, peak = float(np.median(cells)), float(cells.max())
        shades = np.clip((cells - floor) / (peak - floor or 1), 0, 1) * 255
        return {
            "map": base64.b64encode(shades.astype(np.uint8).tobytes()).decode(),
            "range": ranges,
            "speed": speeds,
        }

    def _carries(self, frame: Frame) -> bool:
        values = frame.gates if self.signal == "gates" else frame.range_doppler
        return self.signal == "points" or values is not None

    def _column(self, frame: Frame) -> tuple[dict[str, Any], NDArray[Any]]:
        if self.signal == "gates" and frame.gates is not None:
            return self._gate_axis(frame.gates), frame.gates[0]
        if self.signal == "range-doppler" and frame.range_doppler is not None:
            _, speeds, cells = self._map(frame.range_doppler)
            return speeds, cells.max(axis=0)
        # Whole speed steps, as rows that fall between the board's speeds would stay empty.
        step_mps = self.sensor.doppler_step_mps or FINEST_STEP_MPS
        step_mps *= math.ceil(FINEST_STEP_MPS / step_mps)
        half = math.ceil(min(self.sensor.max_speed_mps or math.inf, TOP_SPEED_MPS) / step_mps)
        speeds_mps = np.nan_to_num(self.scene.view(frame.points)[:, 3], posinf=0, neginf=0)
        rows = np.clip(np.rint(speeds_mps / step_mps), -half, half).astype(np.intp) + half
        counts = np.bincount(rows, minlength=2 * half + 1)
        return _axis("speed", "m/s", step_mps, -half, len(counts)), np.log1p(counts)

    def _gate_axis(self, gates: NDArray[np.uint8]) -> dict[str, Any]:
        return _axis("range", "m", self.sensor.range_step_m, 0.5, gates.shape[1], unknown="gate")

    def _map(self, maps: NDArray[Any]) -> tuple[dict[str, Any], dict[str, Any], NDArray[Any]]:
        """The axes, and the receivers' mean as (range, speed) cells, pooled to a drawable size."""
        cells = np.nan_to_num(maps.mean(axis=0, dtype=np.float32))
        ranges, speeds = cells.shape
        for axis, most in enumerate((MOST_RANGE_CELLS, MOST_SPEED_CELLS)):
            if (size := cells.shape[axis]) > most:
                cells = np.maximum.reduceat(cells, np.arange(most) * size // most, axis)
        return (
            _axis("range", "m", self.sensor.range_step_m, 0, ranges) | {"cells": cells.shape[0]},
            _axis("speed", "m/s", self.sensor.doppler_step_mps, -(speeds // 2), speeds)
            | {"cells": cells.shape[1]},
            cells,
        )


def _axis(
    name: str, unit: str, step: float | None, first: float, cells: int, unknown: str = "bin"
) -> dict[str, Any]:
    """From the outer edge of the cell centred `first` steps from zero to that of the last."""
    low, high = ((first + edge - 0.5) * (step or 1) for edge in (0, cells))
    return {
        "name": name,
        "unit": unit if step else unknown,
        "low": low,
        "high": high,
        "cells": cells,
    }


def _rounded(values: NDArray[Any]) -> Any:
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0).round(3).tolist()
