"""Reading the versions that edge-cl 0.1.0 wrote, which had no checked settings and no takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from edge_cl import strategies
from edge_cl.model import Model
from edge_cl.model.change import Change
from edge_cl.model.classes import KnownClass
from edge_cl.model.pretrained import Pretrained
from edge_cl.model.settings import Settings
from edge_cl.model.stored_takes import TakeStore
from edge_cl.storage import packing
from edge_cl.storage.packing import Record
from edge_cl.strategies.base import State
from edge_cl.strategies.gaussian_head import PLAIN_LDA
from edge_cl.strategies.settings import checked_settings
from firmware_bridge.errors import UserError, caution

_MOST_STEPS = 500
_STARTER_LESSON = "2bd13b4d922a1d71"
"""The step that taught the ti-points starter its gestures."""
Changes = Callable[[Sequence[str]], Mapping[str, Change]]


def unpack_learned(
    pretrained: Pretrained, record: Record, arrays: State, changes: Changes
) -> Model:
    """The model, less any setting that could never work, with the takes that `changes` gives."""
    record = record | {"settings": _valid(record["settings"], Settings().replaced)}
    if (method := record["method"]) in strategies.BUILT_IN:
        defaults = strategies.named(method).defaults
        valid = _valid(record["method_settings"], lambda s: checked_settings(method, defaults, s))
        if "angular" in defaults:
            valid = PLAIN_LDA | valid
        record["method_settings"] = checked_settings(method, defaults, valid)
    model = packing.unpack_learned(pretrained, record, arrays)
    held = changes([step.id for step in model.steps])
    return replace(model, classes=_classes(model, held), stored=_takes(model, held))


def _valid(settings: Record, check: Callable[[Record], object]) -> Record:
    valid = {}
    for name, value in settings.items():
        try:
            check({name: value})
            valid[name] = value
        except UserError:
            caution(f"The model's setting {name} = {value!r} is not valid, and is left out.")
    return valid


def _classes(model: Model, changes: Mapping[str, Change]) -> tuple[KnownClass, ...]:
    """With those marked that came with the trunk: its first lesson, which no file kept."""
    lessons = [step.id for step in model.steps if step.action == "learn"]
    first = {_STARTER_LESSON, *(lessons[:1] if len(model.steps) < _MOST_STEPS else ())}
    first = first - changes.keys() if model.pretrained.trunk.graph else set()
    origins = (known.origin.partition("/") for known in model.classes)
    return tuple(
        replace(known, pretrained_as=name) if step_id in first else known
        for known, (step_id, _, name) in zip(model.classes, origins, strict=True)
    )


def _takes(model: Model, changes: Mapping[str, Change]) -> TakeStore:
    """The takes of the lessons that the file kept for `push`."""
    numbers = {name: number for number, name in enumerate(model.names)}
    lessons = []
    for step in reversed(model.steps):  # `numbers` follows the classes back through their names
        if step.action == "forget":
            numbers.pop(step.names[0], None)
        elif step.action == "rename":
            numbers.pop(step.names[0], None)
            if step.names[1] in numbers:
                numbers[step.names[0]] = numbers.pop(step.names[1])
        elif step.action == "learn" and step.id in changes and changes[step.id].takes:
            lessons.append((changes[step.id], [numbers.get(name, -1) for name in step.names]))
    store = model.stored
    for change, classes in reversed(lessons):
        store = change.stored_in(store, classes, model.capacity)
    return store
