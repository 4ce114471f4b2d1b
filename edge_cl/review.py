"""What a lesson did to the model, and whether to keep it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.change import Change
from edge_cl.classes import BACKGROUND
from edge_cl.strategies.base import Latents
from firmware_bridge.errors import UserError

if TYPE_CHECKING:
    from edge_cl.model import Model

SAMPLE_TAKES = 64  # scoring the whole memory twice would take longer than the lesson
SUSPECT_DROP = 0.25
WRECKED_CLASS_DROP = 0.5
WRECKED_MEAN_DROP = 0.2
MIN_TAKES_TO_JUDGE = 5
CURE = "Nothing was changed; check the takes and their labels, or add --force."


@dataclass(frozen=True)
class Regression:
    """Mean recall of the old classes on their stored takes, from 0 to 1."""

    before: float
    after: float
    takes: int
    per_class: dict[str, tuple[float, float]]
    """Each class's recall before and after."""


@dataclass(frozen=True, eq=False)
class Report:
    """The outcome of a lesson."""

    change: Change = field(repr=False)
    added: tuple[str, ...]
    adapted: tuple[str, ...]
    takes: int
    regression: Regression | None
    """`None` where no takes of old classes are stored."""
    faults: tuple[str, ...] = ()
    """Why the lesson is refused unless forced."""
    seconds: float = 0.0
    """From takes in to model ready, and saved if it has a file."""

    def record(self) -> dict[str, Any]:
        """The JSON form."""
        return {
            "seconds": self.seconds,
            "takes": self.takes,
            "added": list(self.added),
            "adapted": list(self.adapted),
            "regression": asdict(self.regression) if self.regression else None,
            "faults": list(self.faults),
        }

    def lines(self) -> list[str]:
        """The form for people."""
        done = [
            f"{verb} {listed(names)}"
            for verb, names in (("added", self.added), ("adapted", self.adapted))
            if names
        ]
        lines = [f"Learned from {self.takes} takes in {self.seconds:.2f} s: {'; '.join(done)}."]
        if check := self.regression:
            lines.append(
                f"Old classes, on {check.takes} stored takes: "
                f"{check.before:.0%} right before, {check.after:.0%} after."
            )
        else:
            lines.append("Old classes: not checked, as no takes of them are stored.")
        return lines + [f"Forced, although: {fault}" for fault in self.faults]


class LessonRefused(UserError):
    """A lesson that would do harm. `force=True` overrides it."""

    def __init__(self, report: Report) -> None:
        super().__init__(f"Lesson refused: {report.faults[0]} {CURE}")
        self.report = report


def listed(names: tuple[str, ...] | list[str], most: int = 6) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def review(before: Model, after: Model, change: Change) -> Report:
    names, known = change.step.names, set(before.names)
    stored = before.strategy.stored_takes() if before.classes else None
    regression, faults = None, []
    if stored is not None and len(stored[1]):
        regression = _regression(before, after, *stored)
        faults += _wreckage(regression, np.bincount(stored[1]), before.names)
    return Report(
        change,
        added=tuple(name for name in names if name not in known),
        adapted=tuple(name for name in names if name in known),
        takes=len(change.arrays["labels"]),
        regression=regression,
        faults=tuple(faults),
    )


def _regression(
    before: Model, after: Model, latents: Latents, labels: NDArray[np.int64]
) -> Regression:
    """Score a sample of each class's stored takes, and all of a class that seems to suffer."""
    members = [np.flatnonzero(labels == number) for number in np.unique(labels)]
    share = max(1, SAMPLE_TAKES // len(members))
    right = np.full((2, len(labels)), np.nan)

    def score(rows: NDArray[np.intp]) -> NDArray[np.float64]:
        for side, model in enumerate((before, after)):
            right[side, rows] = model.best(latents[rows], labels[rows]) == labels[rows]
        return np.array([np.nanmean(right[:, own], axis=1) for own in members])

    recalls = score(np.concatenate([spread(own, share) for own in members]))
    suspects = np.flatnonzero(recalls[:, 0] - recalls[:, 1] >= SUSPECT_DROP)
    if len(suspects):
        recalls = score(np.concatenate([members[index] for index in suspects]))
    names = [before.classes[labels[own[0]]].name for own in members]
    return Regression(
        *recalls.mean(axis=0).tolist(),
        takes=int(np.isfinite(right[0]).sum()),
        per_class={n: (old, new) for n, (old, new) in zip(names, recalls.tolist(), strict=True)},
    )


def _wreckage(check: Regression, stored: NDArray[np.intp], names: list[str]) -> Iterator[str]:
    counts = dict(zip(names, stored, strict=False))
    for name, (old, new) in check.per_class.items():
        judged = name != BACKGROUND and counts[name] >= MIN_TAKES_TO_JUDGE
        if judged and old - new > WRECKED_CLASS_DROP:
            yield f"it wrecks {name!r}, whose stored takes go from {old:.0%} right to {new:.0%}."
    if check.before - check.after > WRECKED_MEAN_DROP:
        yield f"it wrecks old classes, from {check.before:.0%} right to {check.after:.0%}."


def spread(rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """At most `count` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(np.intp)]
