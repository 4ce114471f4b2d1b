"""The takes that a model keeps, so that another trunk can be taught its classes.

They are chosen as a replay memory chooses its latents, and compressed without loss.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from edge_cl._util import limits
from edge_cl.radar.take import Signal, Take
from edge_cl.strategies.base import Labels, State
from edge_cl.strategies.memory import ReplayMemory, fair_slots, prefix
from firmware_bridge.errors import UserError

BYTES_A_SLOT = 1 << 16
"""Large takes, such as raw radar's, fill the memory before their number does."""
LENGTH_BYTES = 4
_DAMAGED = "A stored take cannot be read; restore the model from a backup."


class PackedTake(msgspec.Struct, frozen=True, array_like=True):
    signal: Signal
    dtype: Literal["|u1", "<u2", "<f4"]
    shape: tuple[Annotated[int, msgspec.Meta(ge=0)], ...]
    data: bytes
    """One Zstandard frame of the values' first bytes, then their second, and so on."""
    lesson: str = ""
    """The id of the step that taught it."""
    pretraining: bool = False
    """The trunk was trained on it."""

    @classmethod
    def of(cls, take: Take, lesson: str = "", pretraining: bool = False) -> "PackedTake":
        import zstandard

        values = take.values
        if values.dtype.str not in ("|u1", "<u2"):
            values = values.astype("<f4", copy=False)
        # Like beside like compresses best: all the x of a table, and all the exponents.
        flat = values.ravel(_order(values.shape))
        planes = flat.view(np.uint8).reshape(-1, values.itemsize).T
        data = zstandard.compress(planes.tobytes(), 1)
        return cls(take.signal, values.dtype.str, values.shape, data, lesson, pretraining)  # type: ignore[arg-type]

    def take(self, origin: str = "") -> Take:
        import zstandard

        item_bytes = np.dtype(self.dtype).itemsize
        limits.check_array_size(self.shape, item_bytes)
        try:
            if zstandard.frame_content_size(self.data) != math.prod(self.shape) * item_bytes:
                raise UserError(_DAMAGED)
            planes = np.frombuffer(zstandard.decompress(self.data), np.uint8)
        except zstandard.ZstdError:
            raise UserError(_DAMAGED) from None
        flat = planes.reshape(item_bytes, -1).T.flatten().view(self.dtype)
        values = flat.reshape(self.shape, order=_order(self.shape))
        return Take(self.signal, np.ascontiguousarray(values), origin)


@dataclass(frozen=True, eq=False)
class ClassTakes:
    """One class's takes, in an order of which any prefix is a fair sample of its lessons."""

    data: NDArray[np.uint8]
    """Each take as its length and its `PackedTake` in MessagePack."""
    lessons: int = 0

    @classmethod
    def of(
        cls, records: Iterable[bytes], lessons: int, most_bytes: float = math.inf
    ) -> "ClassTakes":
        """Of as many of the records as fit. The others are not asked for."""
        data = bytearray()
        for record in records:
            if len(data) + LENGTH_BYTES + len(record) > most_bytes:
                break
            data += len(record).to_bytes(LENGTH_BYTES, "little") + record
        return cls(np.frombuffer(data, np.uint8), lessons)

    @cached_property
    def ends(self) -> list[int]:
        """The offset of each take, and of the end."""
        data, ends = self.data.data, [0]
        while (start := ends[-1]) < len(data):
            length = int.from_bytes(data[start : start + LENGTH_BYTES], "little")
            ends.append(start + LENGTH_BYTES + length)
        return ends

    def __len__(self) -> int:
        return len(self.ends) - 1

    def __iter__(self) -> Iterator[PackedTake]:
        try:
            for index in range(len(self)):
                yield msgspec.msgpack.decode(self.record(index), type=PackedTake)
        except msgspec.DecodeError:
            raise UserError(_DAMAGED) from None

    def record(self, index: int) -> bytes:
        return self.data[self.ends[index] + LENGTH_BYTES : self.ends[index + 1]].tobytes()

    def cut(self, count: int, most_bytes: float = math.inf) -> "ClassTakes":
        ends = self.ends[: min(count + 1, bisect_right(self.ends, most_bytes))]
        if ends[-1] == len(self.data):
            return self
        kept = ClassTakes(prefix(self.data, ends[-1]), self.lessons)
        vars(kept)["ends"] = ends  # spares each lesson a walk through all takes
        return kept


NO_TAKES = ClassTakes.of([], 0)


@dataclass(frozen=True, eq=False)
class TakeStore:
    """Takes as the model saw them: levelled, and cut to its zone."""

    classes: tuple[ClassTakes, ...] = ()
    """In the order of the model's classes."""

    @property
    def counts(self) -> list[int]:
        return [len(own) for own in self.classes]

    def takes(self, number: int) -> list[Take]:
        return [packed.take() for packed in self.classes[number]]

    def grown(self, classes: int) -> "TakeStore":
        return TakeStore((*self.classes, *[NO_TAKES] * (classes - len(self.classes))))

    def without(self, number: int) -> "TakeStore":
        return TakeStore(self.classes[:number] + self.classes[number + 1 :])

    def added(
        self,
        takes: Sequence[Take],
        labels: Labels,
        capacity: int,
        seed: int,
        lesson: str,
        pretraining: bool = False,
    ) -> "TakeStore":
        """After a lesson, whose classes the store has been `grown` to."""
        # The memory is given indices in place of latents: old ones from 0 up, new from -1 down.
        old = tuple(np.arange(count) for count in self.counts)
        memory = ReplayMemory(capacity, old, tuple(own.lessons for own in self.classes))  # type: ignore[arg-type]
        memory = memory.added(~np.arange(len(takes)), labels, np.random.default_rng(seed))  # type: ignore[arg-type]
        share_bytes = capacity * BYTES_A_SLOT / len(set(labels.tolist()))

        def kept(own: ClassTakes, rows: list[int], lessons: int) -> ClassTakes:
            if lessons == own.lessons:
                return own.cut(len(rows))
            records = (
                own.record(row)
                if row >= 0
                else msgspec.msgpack.encode(PackedTake.of(takes[~row], lesson, pretraining))
                for row in rows
            )
            return ClassTakes.of(records, lessons, share_bytes)

        rows = (chosen.tolist() for chosen in memory.takes)
        return TakeStore(tuple(map(kept, self.classes, rows, memory.lessons))).within(capacity)

    def within(self, capacity: int) -> "TakeStore":
        """Cut down to `capacity` takes and the bytes that so many may fill, shared equally."""
        sizes = [len(own.data) for own in self.classes]
        if sum(self.counts) <= capacity and sum(sizes) <= capacity * BYTES_A_SLOT:
            return self
        slots = fair_slots(np.array(self.counts), capacity).tolist()
        shares = fair_slots(np.array(sizes), capacity * BYTES_A_SLOT).tolist()
        return TakeStore(tuple(map(ClassTakes.cut, self.classes, slots, shares)))

    def arrays(self) -> State:
        arrays: State = {str(n): own.data for n, own in enumerate(self.classes)}
        return arrays | {"lessons": np.array([own.lessons for own in self.classes], np.int64)}

    @classmethod
    def restored(cls, arrays: State) -> "TakeStore":
        lessons = arrays["lessons"].tolist() if arrays else []
        return cls(tuple(ClassTakes(arrays[str(n)], count) for n, count in enumerate(lessons)))


def _order(shape: tuple[int, ...]) -> Literal["C", "F"]:
    return "F" if len(shape) == 2 else "C"
