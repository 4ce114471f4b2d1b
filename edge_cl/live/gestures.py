"""From overlapping candidates to one event for each gesture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_cl.live.event import Event
from edge_cl.live.judge import Cues, Judge, Verdicts, logistic
from edge_cl.live.proposals import SLACK_S
from edge_cl.live.scanner import Candidate

WEIGHTS = {
    "constant": 6.0,
    "strangeness": -7.0,
    "margin": 0.25,
    "background": 0.1,
    "before": -2.5,
    "after": -4.7,
    "movement": 0.5,
}
QUIET_WAIT_S, BUSY_WAIT_S = 0.5, 0.9
"""How long a candidate waits for a better one, when stillness follows it and when not."""
QUIET_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Guess:
    """A candidate with each task's answer, the surest first."""

    candidate: Candidate
    answers: list[tuple[float, str, str]]
    """Confidence, task and label."""

    @property
    def confidence(self) -> float:
        return self.answers[0][0]


def cues(candidates: Sequence[Candidate], verdicts: Verdicts) -> dict[str, Cues]:
    """What `WEIGHTS` weigh, for each candidate."""
    proposals = [candidate.proposal for candidate in candidates]
    return {
        "constant": np.ones(len(candidates)),
        "strangeness": verdicts.strangeness,
        "margin": verdicts.margin,
        "background": np.minimum(verdicts.over_background, verdicts.over_other_kind),
        "before": np.array([proposal.before for proposal in proposals]),
        "after": np.array([proposal.after for proposal in proposals]),
        "movement": np.log([min(proposal.movement, 100) for proposal in proposals]),
    }


def guesses(judge: Judge, candidates: Sequence[Candidate]) -> list[Guess]:
    if not candidates or "event" not in judge.kinds:
        return []
    answers: list[list[tuple[float, str, str]]] = [[] for _ in candidates]
    names = judge.model.names
    for verdicts in judge.verdicts([candidate.take for candidate in candidates], "event"):
        logits = np.sum([WEIGHTS[n] * cue for n, cue in cues(candidates, verdicts).items()], axis=0)
        for own, sure, number in zip(answers, logistic(logits), verdicts.numbers, strict=True):
            own.append((float(sure), verdicts.task, names[number]))
    return [Guess(c, sorted(a, reverse=True)) for c, a in zip(candidates, answers, strict=True)]


class Picker:
    """Reports the surest of overlapping guesses, once no better one can be expected."""

    def __init__(self) -> None:
        self._pending: list[Guess] = []
        self._reported_s = self._shown_s = -np.inf

    def push(
        self, new: Sequence[Guess], now_s: float, threshold: float, last: bool = False
    ) -> list[Event]:
        """The events that are due. With `last`, nothing waits any longer."""
        self._pending += [g for g in new if g.candidate.stretch.start_s > self._reported_s]
        events = []
        while self._pending:
            best = max(self._pending, key=lambda guess: guess.confidence)
            stretch, reported = best.candidate.stretch, best.confidence >= threshold
            quiet = best.candidate.proposal.after < QUIET_SHARE
            due_s = stretch.end_s + (QUIET_WAIT_S if quiet else BUSY_WAIT_S) - SLACK_S
            if now_s < due_s and not last:
                break
            if reported or stretch.start_s > self._shown_s:
                self._shown_s = stretch.end_s
                events += [
                    Event(now_s, label, sure, "event", task, stretch, best.candidate.take, reported)
                    for sure, task, label in best.answers[: None if reported else 1]
                    if sure >= threshold or not reported
                ]
            if reported:
                self._reported_s = stretch.end_s
            self._pending = [
                guess
                for guess in self._pending
                if guess.candidate.stretch.start_s > self._reported_s
                and guess.candidate.stretch.end_s > stretch.end_s
            ]
        return events
