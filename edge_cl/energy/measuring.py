"""From readings to joules. Work too short for a meter is repeated, and its mean power taken."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import fmean
from typing import Literal

from edge_cl.energy.meters import Meter, MeterError

SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 0.005, 0.1
LEAST_SPAN_S, SPAN_READINGS = 2.0, 20
"""Repeated work lasts for both of these."""
LEAST_READINGS = 3
"""A span with fewer is not resolved."""

_EPOCH_S = time.time() - time.monotonic()


def clock_s() -> float:
    """Unix time, as logs have it, that does not jump when the system's clock is set."""
    return _EPOCH_S + time.monotonic()


@dataclass(frozen=True)
class Span:
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Energy:
    """What one run of some work costs."""

    gross_j: float
    above_idle_j: float | None
    """`None` where the idle power is not known."""
    rail: str
    basis: Literal["measured", "estimated"] = "measured"

    @classmethod
    def estimated(cls, watts: float, seconds: float) -> "Energy":
        return cls(watts * seconds, None, f"an assumed {watts:g} W", "estimated")

    @property
    def origin(self) -> str:
        return f"{'measured on' if self.basis == 'measured' else 'estimated from'} {self.rail}"


@dataclass(frozen=True, eq=False)
class Trace:
    """The joules used so far at each of a meter's readings."""

    rail: str
    interval_s: float
    times_s: Sequence[float]
    joules: Sequence[float]

    @classmethod
    def of_watts(
        cls, rail: str, interval_s: float, times_s: Sequence[float], watts: Sequence[float]
    ) -> "Trace":
        readings = pairwise(zip(times_s, watts, strict=True))
        steps = ((t1 - t0) * (w0 + w1) / 2 for (t0, w0), (t1, w1) in readings)
        return cls(rail, interval_s, times_s, list(accumulate(steps, initial=0.0)))

    def covers(self, span: Span) -> bool:
        """Whether readings surround the span and come often enough to resolve it."""
        inside = sum(span.start_s <= time_s <= span.end_s for time_s in self.times_s)
        refreshes = (span.end_s - span.start_s) / self.interval_s
        if refreshes < LEAST_READINGS or inside < LEAST_READINGS - 1:
            return False
        return self.times_s[0] <= span.start_s and span.end_s <= self.times_s[-1]

    def watts(self, span: Span) -> float:
        """The mean power. A reading lags by up to an interval, so a long span's start is cut."""
        import numpy as np

        start_s = span.start_s + min(2 * self.interval_s, (span.end_s - span.start_s) / 10)
        first, last = np.interp([start_s, span.end_s], self.times_s, self.joules)
        return float(last - first) / (span.end_s - start_s)

    def energy(self, busy: Span, seconds: float, idle: Span | None = None) -> Energy | None:
        """Of work that takes `seconds` and filled `busy`. `None` if that is not resolved."""
        if not self.covers(busy):
            return None
        watts = self.watts(busy)
        above_j = (watts - self.watts(idle)) * seconds if idle and self.covers(idle) else None
        return Energy(watts * seconds, above_j, self.rail)


class Watch:
    """Reads a meter in the background for the length of a `with` block. It may have no meter.

    A meter that fails never stops the work: `trace` is then `None`, and `problem` says why.
    """

    def __init__(self, meter: Meter | None) -> None:
        self.meter = meter
        self.problem: str | None = None
        self._readings: list[tuple[float, float]] = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample, name="power meter", daemon=True)

    @property
    def span_s(self) -> float:
        """How long to repeat work for."""
        return max(LEAST_SPAN_S, SPAN_READINGS * self.meter.interval_s) if self.meter else 0.0

    def __enter__(self) -> "Watch":
        if self.meter:
            self._read()
            self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self.meter:
            self._done.set()
            self._thread.join()
            self._read()

    @property
    def trace(self) -> Trace | None:
        if not (meter := self.meter) or self.problem:
            return None
        times_s, values = zip(*self._readings, strict=True)
        if meter.wraps_j is None:
            return Trace.of_watts(meter.rail, meter.interval_s, times_s, values)
        steps = ((after - before) % meter.wraps_j for before, after in pairwise(values))
        return Trace(meter.rail, meter.interval_s, times_s, list(accumulate(steps, initial=0.0)))

    @property
    def energy(self) -> Energy | None:
        """Of the whole block, if the meter resolves it."""
        if not (trace := self.trace):
            return None
        span = Span(trace.times_s[0], trace.times_s[-1])
        return trace.energy(span, span.end_s - span.start_s)

    def _sample(self) -> None:
        assert self.meter
        pause_s = min(max(self.meter.interval_s / 2, SHORTEST_PAUSE_S), LONGEST_PAUSE_S)
        while not self.problem and not self._done.wait(pause_s):
            self._read()

    def _read(self) -> None:
        assert self.meter
        try:
            value = self.meter.read()
            self._readings.append((clock_s(), value))
        except MeterError as error:
            self.problem = str(error)


def idle(seconds: float) -> Span:
    """Do nothing, for the baseline."""
    start_s = clock_s()
    time.sleep(seconds)
    return Span(start_s, clock_s())


def repeated(
    work: Callable[[], object],
    seconds: float,
    least: int = 1,
    between: Callable[[], object] | None = None,
) -> tuple[Span, list[float], float]:
    """Run `work` for `seconds` and `least` times or more, with `between` untimed after each run.

    Returns the span, each run's seconds, and a run's mean CPU seconds over all threads.
    """
    runs_s: list[float] = []
    start_s, cpu_s = clock_s(), time.process_time()
    while len(runs_s) < least or clock_s() < start_s + seconds:
        before_s = time.perf_counter()
        work()
        runs_s.append(time.perf_counter() - before_s)
        if between:
            cpu_s -= time.process_time()
            between()
            cpu_s += time.process_time()
    return Span(start_s, clock_s()), runs_s, (time.process_time() - cpu_s) / len(runs_s)


def energies(
    meter: Meter, works: Sequence[Callable[[], object]], parts: int
) -> list[Energy | None]:
    """The energy of one of the `parts` of each piece of work, after one idle span for all."""
    with Watch(meter) as watch:
        quiet = idle(watch.span_s)
        runs = [repeated(work, watch.span_s) for work in works]
    if not (trace := watch.trace):
        return [None] * len(works)
    return [trace.energy(span, fmean(runs_s) / parts, quiet) for span, runs_s, _ in runs]
