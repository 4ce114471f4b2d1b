"""From overlapping candidates to one event for each gesture: non-maximum suppression."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edge_cl.live.event import Event
from edge_cl.live.judge import Judge
from edge_cl.live.proposals import EDGE_S, SLACK_S
from edge_cl.live.scanner import Candidate
from edge_cl.model.detector import Verdicts, confidence
from edge_cl.radar.signals import kind_of

BUSY_WAIT_S = 1.2
"""How long a candidate that movement follows waits for a better one."""
QUIET_SHARE = 0.05
WHOLENESS = 0.1
"""Part of one gesture can look just like another, so the longer of two guesses is favoured."""
LEAST_SHOWN_S = 0.4
"""A rejected movement that is shorter is a twitch, and not worth showing."""


class Guess(NamedTuple):
    """A candidate with each task's answer."""

    candidate: Candidate
    answers: list[tuple[float, str, str]]
    """Confidence, task and label, the surest first."""
    start_s: float
    end_s: float
    due_s: float
    merit: float

    def rank(self, threshold: float) -> tuple[bool, float]:
        """Of overlapping guesses, the highest is the one to report."""
        return self.answers[0][0] >= threshold, self.merit

    def overlaps(self, other: "Guess") -> bool:
        return self.start_s <= other.end_s and other.start_s <= self.end_s


def moves_enough(judge: Judge, candidate: Candidate) -> bool:
    """To be worth the trunk's time. Stray points add up, so each second of a cloud needs more."""
    stretch, least = candidate.stretch, min(judge.least_movement.values(), default=math.inf)
    if kind_of(judge.model.pretrained.encoder.signal).has_positions:
        least *= 1 + stretch.end_s - stretch.start_s
    return candidate.movement >= least


def guesses(
    judge: Judge, candidates: Sequence[Candidate], verdicts: Sequence[Verdicts]
) -> list[Guess]:
    """From each task's verdicts on these candidates' takes."""
    found = []
    for row, candidate in enumerate(candidates):
        ranked = []
        for task, _, numbers, margins in verdicts:
            label = judge.model.classes[numbers[row]].name
            if candidate.movement >= judge.least_movement[label]:
                ranked.append((float(margins[row]) - candidate.penalty, task, label))
        if ranked:
            found.append(_guess(candidate, sorted(ranked, reverse=True)))
    return found


def _guess(candidate: Candidate, ranked: list[tuple[float, str, str]]) -> Guess:
    start_s, end_s = candidate.stretch.start_s, candidate.stretch.end_s
    due_s = end_s + (EDGE_S if candidate.after < QUIET_SHARE else BUSY_WAIT_S) - SLACK_S
    merit = ranked[0][0] + WHOLENESS * math.log(end_s - start_s + 0.1)
    answers = [(confidence(margin), task, label) for margin, task, label in ranked]
    return Guess(candidate, answers, start_s, end_s, due_s, merit)


class GestureTracker:
    """Reports the best of overlapping guesses, once no better one can be expected."""

    def __init__(self) -> None:
        self._pending: list[Guess] = []
        self._reported_s = self._shown_s = -math.inf

    @property
    def due_s(self) -> float:
        """Of the first guess that waits."""
        return self._pending[0].due_s if self._pending else math.inf

    def is_open(self, candidate: Candidate) -> bool:
        """Whether it starts after the last gesture that was reported."""
        return candidate.stretch.start_s > self._reported_s

    def push(
        self, new: Sequence[Guess], now_s: float, threshold: float, last: bool = False
    ) -> list[Event]:
        """The events that are due. With `last`, nothing waits any longer."""
        if new:
            self._pending += [guess for guess in new if self.is_open(guess.candidate)]
            self._pending.sort(key=lambda guess: guess.due_s)
        events = []
        while self._pending and (last or self._pending[0].due_s <= now_s):
            guess = self._pending.pop(0)
            rank = guess.rank(threshold)
            if not any(r.overlaps(guess) and r.rank(threshold) > rank for r in self._pending):
                events += self._decided(guess, now_s, threshold)
        return events

    def _decided(self, guess: Guess, now_s: float, threshold: float) -> list[Event]:
        answers = [answer for answer in guess.answers if answer[0] >= threshold]
        if answers:
            self._reported_s = guess.end_s
            self._pending = [later for later in self._pending if later.start_s > guess.end_s]
        elif guess.end_s - guess.start_s < LEAST_SHOWN_S or guess.start_s <= self._shown_s:
            return []
        self._shown_s = guess.end_s
        stretch, take = guess.candidate.stretch, guess.candidate.take
        return [
            Event(now_s, label, sure, "event", task, stretch, take, reported=bool(answers))
            for sure, task, label in answers or guess.answers[:1]
        ]
