"""The data sets' splits, and trunks pre-trained on them, cached outside the repository."""

import functools
import pickle
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.data import CACHE, unpacked
from edge_cl.comparison.stream import held_out, of_classes, subset
from edge_cl.dataset import Dataset, read_folder
from edge_cl.learner import Learner
from edge_cl.model import Model
from edge_cl.radar.take import Take

SETS = ("soli", "mhomeges", "mstar")
HELD_OUT = {
    "soli": {"user06", "user08"},
    "mhomeges": {"user806", "user811", "user819", "user824"},
}


@functools.cache
def side(name: str, part: str) -> Dataset:
    """`train` or `test` of a data set."""
    path = CACHE / "takes" / f"{name}-{part}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".part")
        draft.write_bytes(pickle.dumps(read_folder(unpacked(name) / part)))
        draft.rename(path)
    data: Dataset = pickle.loads(path.read_bytes())
    return data


def person(take: Take) -> str:
    return Path(take.origin).name.split("_")[0]


def split(name: str, tuning: bool = False) -> tuple[Dataset, Dataset]:
    """What to learn from and what to score on. For `tuning`, both come from train/."""
    train = side(name, "train")
    if not tuning:
        return train, side(name, "test")
    if name not in HELD_OUT:
        stage = held_out(train)
        return stage.train, stage.test
    held = np.array([person(take) in HELD_OUT[name] for take in train.takes])
    return subset(train, ~held), subset(train, held)


def base_classes(data: Dataset) -> list[str]:
    names = sorted(set(data.labels))
    return names[: (len(names) + 1) // 2]


def forgetting(model: Model, names: Iterable[str]) -> Model:
    for name in names:
        model = model.without(name)
    return model


def cached(name: str, seed: int, tuning: bool = False) -> Model:
    """The default model, trained on the first half of the classes. Its trunk is `.pretrained`."""
    train, _ = split(name, tuning)
    base = of_classes(train, base_classes(train))
    path = CACHE / "trunks" / f"{name}-{'tuning-' * tuning}{seed}.ecl"
    if not path.exists():
        from edge_cl.host.pretrain import pretrain

        path.parent.mkdir(parents=True, exist_ok=True)
        Learner.create(path, Model.create(pretrain(base.takes, base.labels, seed)))
    model = Model.create(Learner.open(path).model.pretrained)
    return model.taught(base.takes, base.labels, seed=seed, pretraining=True)[0]
