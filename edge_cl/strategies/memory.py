"""A bounded, class-balanced replay memory of uint8 latents."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_cl.strategies.base import Labels, Latents, State

MIN_SHARE = 1 / 8
"""The least of a class's slots that a lesson may claim, however many came before it."""
LEAST_USED = 0.8


@dataclass(frozen=True, eq=False)
class ReplayMemory:
    """Each class's takes are ordered so that any prefix is a fair sample of its lessons.

    Making room therefore only cuts classes short, and a lesson rewrites only those that it teaches.
    """

    capacity: int
    """In takes, over all classes."""
    takes: tuple[Latents, ...] = ()
    """For each class, (n, H, W, channels)."""
    lessons: tuple[int, ...] = ()
    """How many lessons have taught each class."""

    def __len__(self) -> int:
        return sum(map(len, self.takes))

    def added(self, latents: Latents, labels: Labels, rng: np.random.Generator) -> "ReplayMemory":
        """The memory after a lesson. The k-th lesson on a class gets 1/k of that class's slots."""
        new = max(0, int(labels.max()) + 1 - len(self.takes))
        takes = [*self.takes, *[latents[:0].copy()] * new]
        lessons = [*self.lessons, *[0] * new]
        taught = sorted(set(labels.tolist()))
        fresh = {c: rng.permutation(np.flatnonzero(labels == c)) for c in taught}
        offered = [len(old) + len(fresh.get(c, ())) for c, old in enumerate(takes)]
        for c, slots in enumerate(fair_slots(np.array(offered), self.capacity)):
            if c in fresh:
                lessons[c] += 1
                share = max(1 / lessons[c], MIN_SHARE)
                takes[c] = _interleaved(takes[c], latents[fresh[c][:slots]], share, slots)
            elif slots < len(takes[c]):
                takes[c] = prefix(takes[c], slots)
        return replace(self, takes=tuple(takes), lessons=tuple(lessons))

    def without(self, label: int) -> "ReplayMemory":
        return replace(
            self,
            takes=self.takes[:label] + self.takes[label + 1 :],
            lessons=self.lessons[:label] + self.lessons[label + 1 :],
        )

    @cached_property
    def stored(self) -> tuple[Latents, Labels] | None:
        """All latents and their labels, class by class; None when there are none."""
        if not len(self):
            return None
        counts = [len(takes) for takes in self.takes]
        return np.concatenate(self.takes), np.repeat(np.arange(len(counts), dtype=np.int64), counts)

    def state(self) -> State:
        arrays: State = {f"memory/{label}": takes for label, takes in enumerate(self.takes)}
        return arrays | {"memory/lessons": np.array(self.lessons, np.int64)}

    def restored(self, state: State) -> "ReplayMemory":
        """The memory in `state`, cut down if it holds more than this one's capacity."""
        lessons = tuple(state["memory/lessons"].tolist())
        takes = [state[f"memory/{label}"] for label in range(len(lessons))]
        slots = fair_slots(np.array([len(held) for held in takes], np.int64), self.capacity)
        kept = (held[:n] if n < len(held) else held for held, n in zip(takes, slots, strict=True))
        return replace(self, takes=tuple(kept), lessons=lessons)


def prefix(array: NDArray[np.uint8], count: int) -> NDArray[np.uint8]:
    """A view, unless that would keep much alive that has been dropped."""
    view = array[:count]
    assert view.base is not None
    return view if view.nbytes >= LEAST_USED * view.base.nbytes else view.copy()


def fair_slots(offered: NDArray[np.int64], capacity: int) -> NDArray[np.int64]:
    """Share `capacity` equally; what a small class cannot use goes to the others."""
    if offered.sum() <= capacity:
        return offered
    slots = np.zeros_like(offered)
    for done, label in enumerate(np.argsort(offered, kind="stable")):
        slots[label] = min(int(offered[label]), capacity // (len(offered) - done))
        capacity -= int(slots[label])
    return slots


def _interleaved(old: Latents, new: Latents, share: float, slots: int) -> Latents:
    """Merge so that `share` of every prefix is new, for as long as both last."""
    if not len(old):
        return new
    turns = np.concatenate([np.arange(len(new)) * (1 - share), (np.arange(len(old)) + 0.5) * share])
    return np.concatenate([new, old])[np.argsort(turns, kind="stable")[:slots]]
