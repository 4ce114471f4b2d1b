"""What each kind of change does to a model."""

from dataclasses import replace
from typing import Any

import numpy as np

from edge_cl import strategies
from edge_cl._util.records import checked
from edge_cl.model.change import Change, SwitchDetails
from edge_cl.model.classes import after_lesson, clean_name, number_of
from edge_cl.model.classifier import AnyModel, Classifier
from edge_cl.model.pretrained import Pretrained
from edge_cl.model.settings import stated
from edge_cl.radar import encoders
from edge_cl.strategies.base import Lesson, Strategy
from firmware_bridge.errors import UserError


def apply(model: AnyModel, change: Change) -> AnyModel:
    actions = {
        "learn": _learn,
        "forget": _forget,
        "rename": _rename,
        "configure": _configure,
        "switch": _switch,
    }
    if change.step.action not in actions:
        raise UserError("An upgrade cannot be replayed without its trunk; run `edge-cl upgrade`.")
    changed, strategy = actions[change.step.action](model, change)
    # A merge needs every step that touched a class. Of the others, the newest gives the model's id.
    steps = (*(step for step in model.steps if step.action != "configure"), change.step)
    if strategy is None:
        return replace(changed, steps=steps)
    changed = replace(changed, steps=steps, state=strategy.state())
    vars(changed)["strategy"] = strategy  # spares the first prediction a restore
    return changed


def full_settings(pretrained: Pretrained, method: str, given: dict[str, float]) -> dict[str, float]:
    """All of a method's settings: those given, else its defaults."""
    kind = strategies.named(method)
    return kind(pretrained.blueprint, **pretrained.suited(kind.defaults) | given).settings


def settings_for(
    pretrained: Pretrained, model: Classifier, earlier: dict[str, float]
) -> dict[str, float]:
    """A model's settings on another `pretrained` part: defaults follow it, and choices stay.

    `earlier` has the defaults that were otherwise when the model was made.
    """
    old = full_settings(model.pretrained, model.method, earlier)
    new, own = full_settings(pretrained, model.method, {}), model.method_settings
    return own | {name: new[name] for name in old if own.get(name) == old[name]}


def _learn(model: AnyModel, change: Change) -> tuple[AnyModel, Strategy]:
    details, names = change.lesson, change.step.names
    if details.encoder:
        model = _with_encoder(model, details.encoder)
    arrays = change.with_latents(model.pretrained).arrays
    counts = dict(zip(names, np.bincount(arrays["labels"]).tolist(), strict=True))
    classes = tuple(
        known.with_movement(details.movement.get(known.name, 0), counts.get(known.name, 0))
        for known in after_lesson(
            model.classes, counts, details.task, details.kind, change.step.id, details.pretraining
        )
    )
    number_by_name = {known.name: number for number, known in enumerate(classes)}
    numbers = [number_by_name[name] for name in names]
    settings, sensor = model.settings, details.sensor | stated(model.sensor)
    model = replace(
        model,
        classes=classes,
        tasks=model.tasks if details.task in model.tasks else (*model.tasks, details.task),
        settings=settings.replaced({"sensor": sensor}) if details.sensor else settings,
        stored=change.stored_in(model.stored.grown(len(classes)), numbers, model.capacity),
    )
    strategy = model.new_strategy()
    strategy.learn(
        Lesson(
            arrays["latents"],
            np.array(numbers, np.int64)[arrays["labels"]],
            model.class_tasks,
            details.seed,
            arrays.get("variants"),
            details.pretraining,
        )
    )
    return model, strategy


def _with_encoder(model: AnyModel, settings: dict[str, Any]) -> AnyModel:
    """A plain model begun afresh on the encoder that suits its first lesson."""
    encoder = encoders.from_settings(settings)
    if model.awaits_signal:
        pretrained = Pretrained.plain(encoder)
        settings = settings_for(pretrained, model, {})
        return replace(model, pretrained=pretrained, method_settings=settings, state={}, tasks=())
    if encoder != model.pretrained.encoder:
        raise UserError("That lesson was encoded for another model; teach it here from its takes.")
    return model


def _forget(model: AnyModel, change: Change) -> tuple[AnyModel, Strategy]:
    number = number_of(change.step.names[0], model.classes)
    strategy = model.new_strategy()
    strategy.forget(number)
    classes = model.classes[:number] + model.classes[number + 1 :]
    model = replace(
        model,
        classes=classes,
        settings=model.settings if classes else model.settings.replaced({"sensor": None}),
        stored=model.stored.without(number),
    )
    return model, strategy


def _rename(model: AnyModel, change: Change) -> tuple[AnyModel, None]:
    old, new = change.step.names
    number = number_of(old, model.classes)
    if new in model.names:
        raise UserError(f"The model already has a class {new!r}; choose another name.")
    classes = list(model.classes)
    classes[number] = replace(classes[number], name=clean_name(new))
    return replace(model, classes=tuple(classes)), None


def _configure(model: AnyModel, change: Change) -> tuple[AnyModel, None]:
    return replace(model, settings=model.settings.replaced(change.details)), None


def _switch(model: AnyModel, change: Change) -> tuple[AnyModel, Strategy | None]:
    details = checked(change.details, SwitchDetails, "The change of method")
    method, given = details.method, details.settings
    same = method == model.method
    # A choice to store few takes, or none, outlives the method that it was made for.
    wanted = {k: v for k, v in model.method_settings.items() if same or k == "memory"} | given
    if "memory" not in strategies.named(method).defaults and not given.get("memory"):
        wanted.pop("memory", None)
    settings = full_settings(model.pretrained, method, wanted)
    switched = replace(model, method=method, method_settings=settings)
    switched = replace(switched, stored=model.stored.within(switched.capacity))
    if not model.state:
        return switched, None
    if same:
        return switched, switched.new_strategy()  # which drops the latents that no longer fit
    strategy = replace(switched, state={}).new_strategy()
    strategy.take_over(model.strategy, model.class_tasks, int(change.step.id[:8], 16))
    return switched, strategy
