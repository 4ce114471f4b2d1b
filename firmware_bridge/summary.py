"""What a recording holds."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, Frame
from firmware_bridge.recordings import RawRecording, open_recording

_PROGRESS_FRAMES = 1000


def summarise(
    path: str | Path,
    cfg: str | Path | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> dict[str, Any]:
    """Read a recording through, and count its whole `frames`, `points` and `damaged` frames.

    A frame that the end of the file cuts short is damaged. `missing` frames are those that the
    counter skips, damaged ones among them. `problem` is None unless the frames cannot be used.
    """
    frames = points = missing = 0
    last: Frame | None = None
    signals: set[str] = set()
    with open_recording(Path(path), cfg) as recording:
        period_s = recording.sensor.frame_period_s or DEFAULT_FRAME_PERIOD_S
        for frame in recording:
            frames += 1
            points += len(frame.points)
            if last is not None and frame.number > last.number + 1:
                missing += max(0, round((frame.time_s - last.time_s) / period_s) - 1)
            last = frame
            if frame.range_doppler is not None:
                signals.add("range-doppler")
            if frame.gates is not None:
                signals.add("gates")
            if progress and frames % _PROGRESS_FRAMES == 0:
                progress(recording.share_read, 1)
        problem = None
        if isinstance(recording, RawRecording) and (problem := recording.problem):
            frames += recording.decoder.foreign
    return {
        "frames": frames,
        "points": points,
        "damaged": recording.health.damaged,
        "missing": missing,
        "seconds": round(last.time_s + period_s, 3) if last else 0.0,
        "signals": sorted(signals | ({"points"} if points else set())),
        "sensor": asdict(recording.sensor),
        "problem": problem,
    }
