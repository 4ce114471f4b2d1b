"""The starter on another board's raw bytes: five activities from ten takes each.

python -m benchmarks.activities
"""

from benchmarks.data import unpacked
from edge_cl.dataset import list_classes, read_folder
from edge_cl.evaluation import evaluate
from edge_cl.live import spot
from edge_cl.starters import starter
from firmware_bridge import open_source


def main() -> None:
    folder = unpacked("activities")
    train, test = (read_folder(folder / side) for side in ("train", "test"))
    for empty in (False, True):
        model = starter("ti-points", empty).taught(train.takes, train.labels)[0]
        print(f"{len(model.names)} classes: {evaluate(model, test).accuracy:.0%} of test/ right")

        def heard(path, model=model):
            with open_source(path) as source:
                return [event.label for event in spot(model, source)]

        played = [
            (n, heard(p)) for n, paths in list_classes(folder / "test").items() for p in paths
        ]
        once = sum(labels == [name] for name, labels in played)
        silent = sum(not labels for _, labels in played)
        print(f"  played as streams: {once} of {len(played)} once and rightly, {silent} missed")
        for path in sorted((folder / "long").glob("*.dat")):
            print(f"  {path.name}: {len(heard(path))} events")


if __name__ == "__main__":
    main()
