"""From overlapping candidates to one event for each gesture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_cl.live.event import Event
from edge_cl.live.judge import Cues, Judge, Verdicts, logistic
from edge_cl.live.proposals import LATER_S, SLACK_S
from edge_cl.live.scanner import Candidate

WEIGHTS = {
    "constant": 3.22,
    "strangeness": -2.84,
    "distinctness": 3.97,
    "no distinctness": -1.64,
    "margin": 0.3,
    "no rivals": 2.47,
    "plain": 7.02,
    "plain strangeness": -5.82,
    "plain, no rivals": -1.97,
    "background": 1.0,
    "faintness": -0.55,
    "lane": -1.53,
    "earlier": -3.08,
    "before": -7.4,
    "after": -9.93,
    "later": -2.92,
}
"""The confidence's logit is the sum of these times `cues`. See `benchmarks.fit_confidence`."""
BUSY_WAIT_S = 1.2
"""How long a candidate that movement follows waits for a better one."""
QUIET_SHARE = 0.05
WHOLENESS = 2.0
"""Part of one gesture can look just like another, so the longer of two guesses is favoured."""
TWITCH_FAINTNESS = 2.0


def cues(candidates: Sequence[Candidate], verdicts: Verdicts) -> dict[str, Cues]:
    """What `WEIGHTS` weigh, for each candidate. None depends on a board's units."""
    leads = np.minimum(verdicts.over_background, verdicts.over_other_kind)
    ones, lone = np.ones(len(candidates)), not verdicts.rivals
    return {
        "constant": ones,
        "strangeness": verdicts.strangeness,
        "distinctness": np.nan_to_num(verdicts.distinctness),
        "no distinctness": np.isnan(verdicts.distinctness) * ones,
        "margin": np.log1p(verdicts.margin),
        "no rivals": lone * ones,
        "plain": verdicts.plain * ones,
        "plain strangeness": verdicts.plain * verdicts.strangeness,
        "plain, no rivals": verdicts.plain * lone * ones,
        "background": np.minimum(leads, 0),
        "faintness": verdicts.faintness,
        "lane": np.array([candidate.in_lane for candidate in candidates], float),
    } | {
        edge: np.array([getattr(candidate.proposal, edge) for candidate in candidates])
        for edge in ("earlier", "before", "after", "later")
    }


@dataclass(frozen=True, eq=False)
class Guess:
    """A candidate with each task's answer."""

    candidate: Candidate
    answers: list[tuple[float, str, str]]
    """Confidence, task and label, the surest first."""
    is_twitch: bool = False

    @cached_property
    def span_s(self) -> tuple[float, float]:
        return self.candidate.stretch.start_s, self.candidate.stretch.end_s

    @cached_property
    def due_s(self) -> float:
        proposal = self.candidate.proposal
        quiet = max(proposal.after, proposal.later) < QUIET_SHARE
        return self.span_s[1] + (LATER_S if quiet else BUSY_WAIT_S) - SLACK_S

    @cached_property
    def _rank(self) -> float:
        sure = min(max(self.answers[0][0], 1e-12), 1 - 1e-12)
        duration_s = self.span_s[1] - self.span_s[0]
        return math.log(sure / (1 - sure)) + WHOLENESS * math.log(duration_s + 0.1)

    def rank(self, threshold: float) -> tuple[bool, float]:
        """Of overlapping guesses, the highest is the one to report."""
        return self.answers[0][0] >= threshold, self._rank

    def overlaps(self, other: "Guess") -> bool:
        return self.span_s[0] <= other.span_s[1] and other.span_s[0] <= self.span_s[1]


def guesses(judge: Judge, candidates: Sequence[Candidate]) -> list[Guess]:
    if not candidates or "event" not in judge.kinds:
        return []
    answers: list[list[tuple[float, str, str]]] = [[] for _ in candidates]
    names, twitches = judge.model.names, np.ones(len(candidates), bool)
    for verdicts in judge.verdicts([candidate.take for candidate in candidates], "event"):
        seen = cues(candidates, verdicts)
        twitches &= seen["faintness"] > TWITCH_FAINTNESS
        confidences = logistic(np.sum([WEIGHTS[name] * seen[name] for name in WEIGHTS], axis=0))
        for own, sure, number in zip(answers, confidences, verdicts.numbers, strict=True):
            own.append((float(sure), verdicts.task, names[number]))
    return [
        Guess(candidate, sorted(own, reverse=True), twitch)
        for candidate, own, twitch in zip(candidates, answers, twitches.tolist(), strict=True)
    ]


class Picker:
    """Reports the surest of overlapping guesses, once no better one can be expected."""

    def __init__(self) -> None:
        self._pending: list[Guess] = []
        self._reported_s = self._shown_s = -np.inf

    def push(
        self, new: Sequence[Guess], now_s: float, threshold: float, last: bool = False
    ) -> list[Event]:
        """The events that are due. With `last`, nothing waits any longer."""
        self._pending += [guess for guess in new if guess.span_s[0] > self._reported_s]
        self._pending.sort(key=lambda guess: guess.due_s)
        events = []
        while self._pending and (last or self._pending[0].due_s <= now_s):
            guess = self._pending.pop(0)
            rank = guess.rank(threshold)
            if not any(r.overlaps(guess) and r.rank(threshold) > rank for r in self._pending):
                events += self._decided(guess, now_s, threshold)
        return events

    def _decided(self, guess: Guess, now_s: float, threshold: float) -> list[Event]:
        start_s, end_s = guess.span_s
        answers = [answer for answer in guess.answers if answer[0] >= threshold]
        if answers:
            self._reported_s = end_s
            self._pending = [later for later in self._pending if later.span_s[0] > end_s]
        elif guess.is_twitch or start_s <= self._shown_s:
            return []
        self._shown_s = end_s
        stretch, take = guess.candidate.stretch, guess.candidate.take
        return [
            Event(now_s, label, sure, "event", task, stretch, take, reported=bool(answers))
            for sure, task, label in answers or guess.answers[:1]
        ]
