"""Simulated frames as files, for trying the commands without a board."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from firmware_bridge.frames import Frame
from firmware_bridge.simulator.movements import GESTURES
from firmware_bridge.simulator.simulation import perform


def write_table(path: str | Path, frames: Iterable[Frame]) -> Path:
    """Save the points of `frames` in a new CSV file. An empty frame is a row of zeros."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write("frame,time_s,x,y,z,doppler,intensity\n")
        for frame in frames:
            points = frame.points if len(frame.points) else np.zeros((1, 5))
            np.savetxt(file, points, f"{frame.number},{frame.time_s:.4f}" + ",%.6g" * 5)
    return path


def write_folder(
    path: str | Path,
    gestures: Sequence[str] = GESTURES,
    people: Iterable[int] = (0, 1),
    takes: int = 5,
    seed: int = 0,
) -> Path:
    """Save `takes` takes of each gesture by each person, in a subfolder a gesture."""
    for person in people:
        for name in gestures:
            for take in range(seed * takes, (seed + 1) * takes):
                file = Path(path, name, f"person{person}_{take:02}.csv")
                write_table(file, perform(name, person, take))
    return Path(path)
