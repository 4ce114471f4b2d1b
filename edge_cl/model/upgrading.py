"""Carrying a model's classes and settings to another trunk, by teaching it the stored takes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from edge_cl._util.records import require_type
from edge_cl._util.threads import one_blas_thread
from edge_cl._util.wording import listed
from edge_cl.model.applying import settings_for
from edge_cl.model.change import Change
from edge_cl.model.classes import KnownClass
from edge_cl.model.cross_validation import left_out_recalls, overlap
from edge_cl.model.model import Model
from edge_cl.model.settings import Settings
from edge_cl.model.stored_takes import PackedTake, TakeStore
from edge_cl.model.take_checks import shows_movement
from edge_cl.strategies.gaussian_head import PLAIN_LDA
from firmware_bridge.errors import UserError

SAME_CLASS_OVERLAP = 0.25
"""Classes that came with two trunks under one name are one class if their takes overlap so."""


@dataclass(frozen=True)
class Carried:
    """What became of one class."""

    name: str
    takes: int
    """How many stored takes the new trunk was taught."""
    from_target: bool
    """The target knew the class already, and the takes only adapted it."""
    adaptation_lost: bool
    """It is the target's now, without later lessons of which no take was stored."""
    before: float | None
    after: float | None
    """Recall on its stored takes, each left out in turn. `None` where fewer than two are stored."""


@dataclass(frozen=True)
class UpgradeReport:
    classes: tuple[Carried, ...]
    dropped: tuple[str, ...]
    """The classes that had no takes to teach."""

    def record(self) -> dict[str, Any]:
        """The JSON form."""
        return {"carried": [asdict(c) for c in self.classes], "dropped": list(self.dropped)}


@one_blas_thread
def upgrade(model: Model, target: Model, *, force: bool = False) -> tuple[Model, UpgradeReport]:
    """`model`'s classes, method and settings on `target`'s trunk.

    A class that `target` knows too is kept as it is there, and adapted to the takes that it has not
    seen. Its other classes are left out. A class with no takes is refused, or dropped if forced.
    """
    require_type(target, Model, "a Model, such as `starter('ti-points')`")
    _check_signals(model, target)
    twins = _twins(model, target)
    lessons = {
        known.name: _unseen(own, twins.get(known.name), known, target)
        for known, own in zip(model.classes, map(list, model.stored.classes), strict=True)
    }
    dropped = tuple(name for name, takes in lessons.items() if not takes and name not in twins)
    if dropped and not force:
        raise UserError(
            f"The model stores no takes of {listed(dropped, len(dropped))}, so another trunk "
            "cannot learn them; teach them again first, or add --force to drop them."
        )
    upgraded = _cleared(target, twins, model)
    for task, kind in dict.fromkeys((known.task, known.kind) for known in model.classes):
        names = [k.name for k in model.classes if (k.task, k.kind) == (task, kind)]
        labels = [name for name in names for _ in lessons[name]]
        if takes := [packed.take() for name in names for packed in lessons[name]]:
            upgraded, _ = upgraded.taught(takes, labels, task=task, kind=kind, force=True)
    upgraded = _with_past_of(model, upgraded, twins, dropped)
    before, after = left_out_recalls(model), left_out_recalls(upgraded)
    carried = (
        Carried(
            name,
            len(takes),
            name in twins,
            not takes and _was_adapted(model, known, target),
            before.get(name),
            after.get(name),
        )
        for known, (name, takes) in zip(model.classes, lessons.items(), strict=True)
        if name not in dropped
    )
    return upgraded, UpgradeReport(tuple(carried), dropped)


def _check_signals(model: Model, target: Model) -> None:
    ours, theirs = model.pretrained.encoder.signal, target.pretrained.encoder.signal
    if ours != theirs and not (model.awaits_signal or target.awaits_signal):
        raise UserError(
            f"The model reads {ours} data and the target {theirs}; choose one made for this sensor."
        )


def _twins(model: Model, target: Model) -> dict[str, KnownClass]:
    """For the model's classes, by name: the same class in the target."""
    by_origin = {known.origin: known for known in target.classes}
    by_first_name = {known.pretrained_as: known for known in target.classes if known.pretrained_as}
    twins = {}
    for known, own in zip(model.classes, model.stored.classes, strict=True):
        twin = by_origin.get(known.origin)
        if not twin and (twin := by_first_name.get(known.pretrained_as)):
            takes = [packed for packed in own if packed.pretraining]
            twin = twin if not takes or _is_same(target, twin, takes) else None
        if twin and (twin.task, twin.kind) == (known.task, known.kind):
            twins[known.name] = twin
    return twins


def _is_same(target: Model, known: KnownClass, takes: Sequence[PackedTake]) -> bool:
    if (stored := target.strategy.stored_takes()) is None:
        return False
    theirs = stored[0][stored[1] == target.names.index(known.name)]
    ours = target.pretrained.latents([packed.take() for packed in takes])
    return overlap(target, theirs, ours) >= SAME_CLASS_OVERLAP


def _unseen(
    takes: list[PackedTake], twin: KnownClass | None, known: KnownClass, target: Model
) -> list[PackedTake]:
    """The takes of a class that the target must be taught."""
    if twin:
        seen = {step.id for step in target.steps}
        takes = [packed for packed in takes if not packed.pretraining and packed.lesson not in seen]
    # Pre-training lets blank takes through, and a lesson does not.
    return [
        p for p in takes if not (p.pretraining and known.is_gesture) or shows_movement(p.take())
    ]


def _was_adapted(model: Model, known: KnownClass, target: Model) -> bool:
    """Whether a class has had a lesson, after its first, that the target has not."""
    seen = {known.origin.partition("/")[0], *(step.id for step in target.steps)}
    lessons = (step for step in model.steps if step.action == "learn" and step.id not in seen)
    return any({known.name, known.pretrained_as} & {*step.names} for step in lessons)


def _cleared(target: Model, twins: dict[str, KnownClass], model: Model) -> Model:
    """The target with only the classes that both know, as the model names and learns them."""
    names = {twin.name: name for name, twin in twins.items()}
    for name in target.names:
        target = target if name in names else target.without(name)
    classes = tuple(replace(known, name=names[known.name]) for known in target.classes)
    # The stored takes are levelled already, so the scene comes back only after the lessons.
    target = replace(target, classes=classes, settings=Settings())
    # Format 1 had plain LDA on every trunk, and no choice in it.
    earlier = PLAIN_LDA if model.method_settings.get("angular") == 0 else {}
    return target.switched(model.method, **settings_for(target.pretrained, model, earlier))


def _with_past_of(
    model: Model, upgraded: Model, twins: dict[str, KnownClass], dropped: Sequence[str]
) -> Model:
    """With the settings, steps and origins by which other devices know the model."""
    numbers = [model.names.index(name) for name in upgraded.names]
    stored = [
        new if known.name in twins and not len(model.stored.classes[n]) else model.stored.classes[n]
        for n, known, new in zip(numbers, upgraded.classes, upgraded.stored.classes, strict=True)
    ]
    steps = [*model.steps, *(model.change("forget", name).step for name in dropped)]
    details = {"trunk": upgraded.pretrained.fingerprint}
    return replace(
        upgraded,
        classes=tuple(
            replace(model.classes[number], movement=known.movement)
            for number, known in zip(numbers, upgraded.classes, strict=True)
        ),
        settings=model.settings,
        steps=(*steps, Change.after(model.id, "upgrade", (), details).step),
        stored=TakeStore(tuple(stored)).within(model.capacity),
    )
