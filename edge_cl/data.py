"""Whatever a user passes as data, read the way a model needs it."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from edge_cl.classes import Kind, clean_name
from edge_cl.dataset import Dataset, TakeLike, from_arrays, list_classes, read_folder
from edge_cl.model import Model
from edge_cl.radar.take import Take
from firmware_bridge.errors import UserError

Data = str | os.PathLike[str] | Dataset | Take | Iterable[TakeLike]

_MOST_AXES_OF_ONE_TAKE = {"points": 2, "image": 2, "gates": 3, "range-doppler": 3}


def dataset_for(
    model: Model,
    data: Data,
    labels: str | Iterable[object] | None = None,
    *,
    kind: Kind | None = None,
    repeats: bool = False,
    cfg: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Dataset:
    """Files of state classes, known or new, are cut into windows."""
    signal = None if model.awaits_signal else model.pretrained.encoder.signal
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        if not isinstance(labels, str | None):
            raise UserError("A folder takes one label, or none where it has a subfolder a class.")
        label = None if labels is None else clean_name(labels)
        states = {known.name for known in model.classes if known.kind == "state"}
        if kind == "state":
            states.update([label] if label else list_classes(Path(data)))
        return read_folder(
            Path(data),
            signal,
            repeats,
            label=label,
            states=states,
            scene=model.scene,
            cfg=cfg,
            progress=progress,
        )
    if labels is None:
        raise UserError("Takes need labels; give one name for all of them, or one each.")
    is_one = isinstance(data, np.ndarray) and data.ndim <= _MOST_AXES_OF_ONE_TAKE[signal or "image"]
    return from_arrays([data] if isinstance(data, Take) or is_one else data, labels, signal)  # type: ignore[list-item]
