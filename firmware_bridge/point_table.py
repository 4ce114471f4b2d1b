"""Point clouds saved as a CSV table, one point a row."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import UserError
from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, MAX_DISTANCE_M, Frame, Sensor
from firmware_bridge.point_columns import QUANTITIES, Columns
from firmware_bridge.point_rows import read_rows

TABLE_SUFFIXES = (".csv", ".tsv")
MAX_FRAME_POINTS = 65_536
MAX_SPEED_MPS = 75.0
POINT_LIMITS = np.array([*[MAX_DISTANCE_M] * 3, MAX_SPEED_MPS, 1e30])
"""The largest size of each column of a point that is not garbage."""
_RESTART_PAUSE_S = 2.0
_FILLED_GAP_S = 60.0
_SLOWEST_FRAME_S = 5.0


class Block(NamedTuple):
    """Consecutive whole frames."""

    numbers: NDArray[np.int64]
    times_s: NDArray[np.float64]
    counts: NDArray[np.int64]
    """Points in each frame."""
    points: NDArray[np.float32]
    """(sum of counts, 5), as in `Frame.points`."""


class PointTable:
    """A table's frames, in bounded memory.

    Frame numbers that the table skips and rows of zeros are empty frames. Time comes from a time
    column if there is one, and otherwise from the frame number and `frame_period_s`.
    """

    def __init__(self, path: str | Path, frame_period_s: float | None = None) -> None:
        self.path = Path(path)
        self.sensor = Sensor(frame_period_s=frame_period_s)
        self.damaged = 0
        """Frames so far that lost rows because these held missing or impossible values."""
        self._period_s = frame_period_s or DEFAULT_FRAME_PERIOD_S

    def __iter__(self) -> Iterator[Frame]:
        last: Frame | None = None
        for block in self.blocks():
            clouds = np.split(block.points, np.cumsum(block.counts)[:-1])
            for number, time_s, points in zip(
                block.numbers.tolist(), block.times_s.tolist(), clouds, strict=True
            ):
                frame = Frame(number, time_s, points)
                if last is not None:
                    yield from self._empty_frames(last, frame)
                yield (last := frame)

    def blocks(self) -> Iterator[Block]:
        """The table's own frames in bulk, which is far quicker than one `Frame` at a time."""
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                columns, blocks = read_rows(file)
                rows = (_in_si_units(block, columns) for block in blocks)
                yield from self._timed(_whole_frames(rows), columns)
        except OSError as error:
            raise UserError(f"{self.path}: {error.strerror}; check the path.") from error
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from None

    def _empty_frames(self, before: Frame, after: Frame) -> Iterator[Frame]:
        """What the board sent between two frames of a table that leaves out empty ones."""
        gap_s = after.time_s - before.time_s
        steps = after.number - before.number
        if steps < 1:
            steps = round(gap_s / self._period_s)
        for step in range(1, min(steps, math.ceil(_FILLED_GAP_S / self._period_s))):
            yield Frame(before.number + step, before.time_s + step * gap_s / steps)

    def _timed(self, tables: Iterator[NDArray[np.float64]], columns: Columns) -> Iterator[Block]:
        has_time = "time" in columns.positions
        tick_s = 1.0 if has_time else self._period_s
        frames = restarts = self.damaged = 0
        last_clock, ticks = None, np.zeros(1)
        for rows in tables:
            starts = _frame_starts(rows)
            clock = rows[starts, 1 if has_time else 0]
            steps = np.diff(clock, prepend=clock[0] if last_clock is None else last_clock)
            restarted = steps < 0
            # A counter that restarts at n has been running for n frames.
            pause = np.clip(clock[restarted] * tick_s, self._period_s, _RESTART_PAUSE_S)
            steps[restarted] = pause / tick_s
            ticks, last_clock = ticks[-1] + np.cumsum(steps), clock[-1]
            keep, damaged = _usable_rows(rows[:, 2:], starts)
            if "frame" in columns.positions:
                numbers = rows[starts, 0].astype(np.int64)
            else:
                numbers = np.round(ticks / self._period_s).astype(np.int64)
            frames += len(starts)
            restarts += int(restarted.sum())
            self.damaged += damaged
            self._check(frames, restarts)
            _check_clock(steps[1:], has_time)
            counts = np.add.reduceat(keep, starts, dtype=np.int64)
            yield Block(numbers, ticks * tick_s, counts, rows[keep, 2:].astype(np.float32))
        if not frames:
            raise UserError("there are no rows under the header; record it again.")

    def _check(self, frames: int, restarts: int) -> None:
        if restarts > 1 and restarts > frames / 4:
            raise UserError("the rows are not in order of time; sort them by frame.")
        if self.damaged > frames / 2:
            raise UserError(
                f"most frames hold missing values, or ones beyond {MAX_DISTANCE_M:g} m or "
                f"{MAX_SPEED_MPS:g} m/s; fill them in, or name the unit as in 'x (mm)'."
            )


def _check_clock(steps: NDArray[np.float64], is_time: bool) -> None:
    """Refuse a clock that would stretch or squash every movement."""
    if len(steps) < 3:
        return
    if is_time and np.median(steps) > _SLOWEST_FRAME_S:
        raise UserError("the time column is not in seconds; name its unit, as in 'time_ms'.")
    if is_time and np.median(steps) == 0:
        raise UserError("the time column is too coarse to tell frames apart; remove it.")
    if not is_time and steps.min() >= 10 and steps.max() <= 1.5 * steps.min():
        raise UserError(
            f"the frame numbers step by {steps.min():g}; count in ones, "
            "or if they are times name the column as in 'time_ms'."
        )


def _in_si_units(block: NDArray[np.float64], columns: Columns) -> NDArray[np.float64]:
    """(rows, 7) in the order of `QUANTITIES`. Rows that mark an empty frame are all zero."""
    rows = np.zeros((len(block), len(QUANTITIES)))
    rows[:, 6] = 1.0
    for values, quantity in zip(block.T, columns.positions, strict=True):
        if quantity == "intensity" and columns.units[quantity] == "db":
            values = 10 ** (np.minimum(values, 300) / 10)
        if quantity not in ("z", "intensity") or not np.isnan(values).all():  # else left blank
            rows[:, QUANTITIES.index(quantity)] = values * columns.scale(quantity)
    if not (np.abs(rows[:, :2]) < 2.0**53).all():
        raise UserError("a row has no frame number or time; fill it in on every row.")
    if (fractional := rows[:, 0] % 1 != 0).any():
        raise UserError(
            f"frame number {rows[fractional, 0][0]:g} is not whole; "
            "save the numbers with no thousands separator."
        )
    rows[np.isnan(rows[:, 2]) & np.isnan(rows[:, 3]) & np.isnan(rows[:, 5]), 2:] = 0
    if "frame" not in columns.positions:
        rows[:, 0] = rows[:, 1]
    return rows


def _frame_starts(rows: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.flatnonzero(np.diff(rows[:, 0], prepend=np.nan))


def _whole_frames(tables: Iterator[NDArray[np.float64]]) -> Iterator[NDArray[np.float64]]:
    """Move the rows at each table's end to the next, so that no frame is split."""
    held = np.zeros((0, len(QUANTITIES)))
    for rows in tables:
        if len(held) and (cut := _frame_starts(held)[-1]):
            yield held[:cut]
            held = held[cut:]
        held = np.concatenate([held, rows])
        if np.diff(_frame_starts(held), append=len(held)).max(initial=0) > MAX_FRAME_POINTS:
            raise UserError(
                f"a frame has more than {MAX_FRAME_POINTS:,} points; check the frame column."
            )
    if len(held):
        yield held


def _usable_rows(
    points: NDArray[np.float64], starts: NDArray[np.int64]
) -> tuple[NDArray[np.bool_], int]:
    """Which rows are real points, and how many frames had rows that are garbage."""
    size = np.abs(points)
    keep = size[:, :4] @ np.ones(4) > 0
    if (size <= POINT_LIMITS).all():
        return keep, 0
    finite = np.isfinite(points).all(axis=1)
    impossible = finite & (size > POINT_LIMITS).any(axis=1)
    # An impossible value means that the logger lost its place in the bytes, so the other rows of
    # that frame cannot be trusted either, however plausible.
    in_bad_frame = np.logical_or.reduceat(impossible, starts)
    garbage = ~finite | np.repeat(in_bad_frame, np.diff(starts, append=len(points)))
    return keep & ~garbage, int(np.logical_or.reduceat(garbage, starts).sum())
