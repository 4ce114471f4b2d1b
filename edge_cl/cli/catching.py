"""Catching a live lesson's takes, counted on the terminal."""

import math
from pathlib import Path

from edge_cl.classes import BACKGROUND, Kind
from edge_cl.cli import output
from edge_cl.cli.boards import interrupted_by_termination
from edge_cl.learner import Learner
from edge_cl.live.catcher import COUNTDOWN_S, Catcher
from edge_cl.live.judge import signal_needed
from edge_cl.live.relay import borrow
from edge_cl.radar.movement import measured
from edge_cl.radar.scene import check_fit
from edge_cl.radar.take import Take
from firmware_bridge import open_source
from firmware_bridge.errors import UserError
from firmware_bridge.frames import Sensor
from firmware_bridge.source import Source

HINT_AFTER_S = 15.0


def teach_live(
    model_path: Path,
    spec: str,
    label: str,
    takes: int | None,
    seconds: float | None,
    kind: Kind,
    cfg: str | Path | None,
    command_port: str | None,
) -> tuple[list[Take], Sensor]:
    """Catch from a source, or from the `run` that holds it. Nothing is learned or saved here."""
    model = Learner.open(model_path, quick=True).model
    signal = signal_needed(model)
    catcher = Catcher(label, kind, takes, seconds)
    performer = _performing(catcher) if spec == "sim" and signal in (None, "points") else None
    with (
        interrupted_by_termination(),
        performer or borrow(spec) or open_source(spec, cfg, command_port, needs=signal) as source,
    ):
        check_fit(model.sensor, source.sensor)
        if not source.is_live:
            catcher = Catcher(label, kind, takes, seconds, countdown_s=0, endless=True)
        voice = _Voice(catcher, source.is_live)
        try:
            for frame, movement in measured(source, signal, model.scene, not source.is_live):
                catcher.push(frame, movement)
                voice.follow()
                if catcher.phase == "ready":
                    break
            else:
                if source.is_live:
                    raise UserError("The `run` that held the port stopped; nothing was changed.")
                catcher.flush()
                voice.follow()
        except KeyboardInterrupt:
            output.note("Stopped; nothing was changed.")
            raise
    caught = catcher.takes(signal)
    if takes is not None and len(caught) < takes:
        if 2 * len(caught) < takes:
            raise UserError(f"{spec} holds {len(caught)} takes, not {takes}; record more.")
        output.note(f"{spec} ended after {len(caught)} of {takes} takes.")
    if not catcher.by_clock:
        output.note(
            "Takes from one person work best for that person. For others, have a second teacher "
            "run the same command."
        )
    return caught, source.sensor


def _performing(catcher: Catcher) -> Source:
    """The simulator, with a person who performs the class and nothing else."""
    from firmware_bridge.simulated import SimulatedSource
    from firmware_bridge.simulator import FIDGET, GESTURES, STATES, Simulation

    name = FIDGET if catcher.label == BACKGROUND else catcher.label
    if name not in (*GESTURES, *STATES, FIDGET):
        raise UserError(
            f"The simulated person cannot perform {name!r}; "
            f"choose from {', '.join((*GESTURES, *STATES))} or {BACKGROUND}."
        )
    simulation = Simulation(seed=1, gestures=(name,) if name in GESTURES else ())
    if name not in GESTURES:
        simulation.perform(name, seconds=(catcher.wanted_s or 600) + COUNTDOWN_S)
    return SimulatedSource(simulation)


class _Voice:
    """Says each thing that has changed since the last frame."""

    def __init__(self, catcher: Catcher, is_live: bool) -> None:
        self._catcher, self._is_live = catcher, is_live
        self._said: object = None
        self._numbers: list[int] = []
        self._news_s = 0.0
        if is_live:
            output.note(self._instructions())

    def follow(self) -> None:
        catcher = self._catcher
        if self._is_live:
            self._tell_time()
        if catcher.by_clock:
            return
        numbers = list(catcher.caught)
        if faint := len(set(self._numbers) - set(numbers)):
            output.note(f"Left out {faint} that had far less movement than the others.")
        if numbers and numbers[-1] not in self._numbers:
            take = catcher.caught[numbers[-1]]
            wanted = f" of {catcher.wanted_takes}" if catcher.wanted_takes else ""
            output.note(f"Take {len(numbers)}{wanted} ({take.end_s - take.start_s:.1f} s)")
            self._news_s = catcher.elapsed_s
        elif self._is_live and catcher.elapsed_s > self._news_s + HINT_AFTER_S:
            output.note("No take stands out. Hold still for a second after each, or come closer.")
            self._news_s = catcher.elapsed_s
        self._numbers = numbers

    def _tell_time(self) -> None:
        catcher = self._catcher
        if catcher.phase == "countdown":
            text = f"{math.ceil(-catcher.elapsed_s)}..."
        elif catcher.by_clock and catcher.elapsed_s >= 5:
            wanted = f" of {catcher.wanted_s:g}" if catcher.wanted_s else ""
            text = f"{catcher.elapsed_s // 5 * 5:g}{wanted} s"
        else:
            text = "Go."
        if text != self._said:
            self._said = text
            output.note(text)

    def _instructions(self) -> str:
        catcher = self._catcher
        if catcher.label == BACKGROUND:
            task = "Go about ordinary life in view of the radar, with none of the gestures"
        elif catcher.by_clock:
            task = f"Keep up {catcher.label!r} from Go until told"
        else:
            task = f"Perform {catcher.label!r} again and again, holding still a second after each"
        return f"{task}. Ctrl-C stops and changes nothing."
