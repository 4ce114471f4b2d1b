"""Train the `ti-points` starter on mHomeGes train/ (MIT licence; Liu et al., IMWUT 2020).

python -m tools.make_starter --out edge_cl/ti-points.ecl --overwrite
"""

import argparse
from pathlib import Path

from benchmarks.pretrained import split
from edge_cl.dataset import Dataset
from edge_cl.files import check_target
from edge_cl.model import Model
from edge_cl.model_file import ModelFile
from edge_cl.pretrained import Pretrained

STEPS = 2400
STORED_TAKES = 300  # keeps the file under 3 MB; the memory grows again with lessons


def seeded(pretrained: Pretrained, data: Dataset) -> Model:
    """The model that knows the gestures, and is tied to no board."""
    model = Model.create(pretrained, memory=STORED_TAKES)
    model, _ = model.taught(data.takes, data.labels, seed=0, pretraining=True)
    return model.switched(memory=Model.create(pretrained).method_settings["memory"])


def main() -> None:
    from edge_cl.host.pretrain import pretrain

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--overwrite", action="store_true")
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out people")
    args = parser.parse_args()
    check_target(args.out, args.overwrite)
    data, _ = split("mhomeges", args.tuning)
    model = seeded(pretrain(data.takes, data.labels, steps=STEPS), data)
    ModelFile.create(args.out, model, "ti-points", overwrite=args.overwrite, compact=True)


if __name__ == "__main__":
    main()
