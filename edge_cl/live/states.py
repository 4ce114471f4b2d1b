"""Which state holds, reported when it changes."""

from collections import deque

import numpy as np

from edge_cl.live.event import Event
from edge_cl.live.judge import Judge, logistic
from edge_cl.radar.segment import Stretch
from edge_cl.radar.take import Take

AGREEING_WINDOWS = 4
"""Windows in a row, half a second apart, that a change needs."""
ENDING_WINDOWS = 8
"""A state ends without a successor more slowly, so that a gesture does not interrupt it."""
STRANGENESS_LIMIT, LIMIT_AMONG_RIVALS = 1.6, 2.2
"""A lone state is known only by its likeness; among several, the nearest mostly holds."""
STRANGENESS_WEIGHT, FAINTNESS_WEIGHT = 8.0, 0.2


class StateTracker:
    def __init__(self) -> None:
        self.current: dict[str, Event] = {}
        """By task, the event that began its state. It is replaced, never changed."""
        self._votes: dict[str, deque[tuple[str | None, float]]] = {}

    def push(self, judge: Judge, window: Stretch, take: Take, threshold: float) -> list[Event]:
        votes: dict[str, tuple[str | None, float]] = dict.fromkeys(self.current, (None, 1.0))
        for verdicts in judge.verdicts([take], "state") if "state" in judge.kinds else ():
            if verdicts.rivals:
                room = LIMIT_AMONG_RIVALS - verdicts.strangeness
            else:
                room = (
                    STRANGENESS_LIMIT - verdicts.strangeness - FAINTNESS_WEIGHT * verdicts.faintness
                )
            familiar = STRANGENESS_WEIGHT * room
            leads = np.concatenate([familiar, verdicts.margin, verdicts.over_background])
            sure = float(logistic(leads).prod())
            if verdicts.over_other_kind[0] < 0 and sure >= threshold:  # a gesture hides the state
                votes.pop(verdicts.task, None)
            elif sure >= threshold:
                votes[verdicts.task] = judge.model.names[verdicts.numbers[0]], sure
            else:
                votes[verdicts.task] = None, 1 - sure
        events = []
        for task, vote in votes.items():
            recent = self._votes.setdefault(task, deque(maxlen=ENDING_WINDOWS))
            recent.append(vote)
            label, needed = vote[0], AGREEING_WINDOWS if vote[0] else ENDING_WINDOWS
            agreeing = [sure for voted, sure in list(recent)[-needed:] if voted == label]
            held = self.current[task].label if task in self.current else None
            if label != held and len(agreeing) == needed:
                event = Event(
                    window.end_s, label, sum(agreeing) / needed, "state", task, window, take
                )
                events.append(event)
                self.current = {t: e for t, e in (self.current | {task: event}).items() if e.label}
        return events
