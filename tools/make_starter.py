"""Train the `ti-points` starter on mHomeGes train/ (MIT licence; Liu et al., IMWUT 2020).

python -m tools.make_starter --out edge_cl/ti-points.ecl --overwrite
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.pretrained import split
from edge_cl.dataset import Dataset
from edge_cl.files import check_target
from edge_cl.host.pretrain import Minibatch, frozen, trained, varied_batches
from edge_cl.model import Model
from edge_cl.model_file import ModelFile
from edge_cl.pretrained import Pretrained
from edge_cl.radar.point_variation import BACKWARDS
from edge_cl.radar.points import PointEncoder

STEPS = 2400
SPLICED = 32  # of each minibatch
STORED_TAKES = 300  # keeps the file under 3 MB; the memory grows again with lessons


def spliced(batches: Iterator[Minibatch], classes: int, mirrors: int) -> Iterator[Minibatch]:
    """Join some takes' first halves to others' second halves, each pairing a class of its own.

    The trunk must then mind both halves, which helps it to tell a gesture from other movement.
    """
    for maps, labels in batches:
        middle = maps.shape[2] // 2
        maps[:SPLICED, :, middle:] = maps[SPLICED : 2 * SPLICED, :, middle:]
        halves = labels // mirrors * 2 + (labels & BACKWARDS)
        pairings = halves[:SPLICED] * 2 * classes + halves[SPLICED : 2 * SPLICED]
        labels[:SPLICED] = classes * mirrors + pairings
        yield maps, labels


def pretrained_on(data: Dataset) -> Pretrained:
    encoder, rng = PointEncoder(), np.random.default_rng(0)
    names, labels = np.unique(data.labels, return_inverse=True)
    sketches = [encoder.sketch(take) for take in data.takes]
    batches = varied_batches(encoder, sketches, labels, encoder.mirrors, rng)
    outputs = len(names) * encoder.mirrors + (2 * len(names)) ** 2
    network = trained(encoder, spliced(batches, len(names), encoder.mirrors), outputs, STEPS, 0)
    return Pretrained(encoder, *frozen(network, encoder, sketches, rng, depth=1))


def seeded(pretrained: Pretrained, data: Dataset) -> Model:
    """The model that knows the gestures, and is tied to no board."""
    model = Model.create(pretrained, memory=STORED_TAKES)
    model, _ = model.taught(data.takes, data.labels, seed=0, pretraining=True)
    return model.switched(memory=Model.create(pretrained).method_settings["memory"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--overwrite", action="store_true")
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out people")
    args = parser.parse_args()
    check_target(args.out, args.overwrite)
    data, _ = split("mhomeges", args.tuning)
    model = seeded(pretrained_on(data), data)
    ModelFile.create(args.out, model, "ti-points", overwrite=args.overwrite, compact=True)


if __name__ == "__main__":
    main()
