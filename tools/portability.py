"""Check that a model made on one platform gives the same labels on another, and goes on learning.

Example: python -m tools.portability make FOLDER, and then there: ... check FOLDER
"""

import argparse
import platform
import re
import shutil
from importlib.metadata import version
from pathlib import Path

import numba
import numpy as np

from edge_cl import Learner, Take
from edge_cl.dataset import as_take
from edge_cl.nn import kernels, optimisers, products
from edge_cl.starters import starter
from firmware_bridge.simulator import GESTURES, perform

TAKES, KNOWN = 10, 6
LEAST_AGREEMENT, LEAST_RECALL = 0.95, 0.8
HOT_LOOPS = kernels.im2col, kernels.relu_pool, kernels.unpool, optimisers._sgd
HOT_LOOPS += products._products, products._subtract_product
NEON = re.compile(r"^\s*(?:f\w+|ucvtf|scvtf)\s+v\d+\.4s", re.MULTILINE)


def go_on(folder: Path, takes: dict[str, list[Take]]) -> dict[str, np.ndarray]:
    """Answers of the model as it is, and of a copy after lessons on the other gestures."""
    learner = Learner.open(shutil.copy(folder / "model.ecl", folder / "copy.ecl"))
    tests = [take for gesture in GESTURES for take in takes[f"test {gesture}"]]
    found = {"latents": learner.model.latents(tests), "scores": learner.model.scores(tests)}
    for gesture in GESTURES[KNOWN:]:
        learner.learn(takes[gesture], gesture, force=True)
    return found | {"after": np.array([p.label for p in Learner.open(learner.path).predict(tests)])}


def make(folder: Path) -> None:
    takes = {
        f"{side}{gesture}": [as_take(perform(gesture, n % 3, seed + n)) for n in range(TAKES)]
        for side, seed in (("", 0), ("test ", 100))
        for gesture in GESTURES
    }
    folder.mkdir(parents=True, exist_ok=True)
    model = starter("ti-points", empty=True).switched(doubt=0)  # so the last layers are trained
    learner = Learner.create(folder / "model.ecl", model, overwrite=True)
    for gesture in GESTURES[:KNOWN]:
        learner.learn(takes[gesture], gesture, force=True)
    arrays = {f"{key}/{n}": take.values for key in takes for n, take in enumerate(takes[key])}
    np.savez(folder / "takes.npz", **arrays)
    np.savez(folder / "answers.npz", **go_on(folder, takes))


def check(folder: Path) -> bool:
    takes: dict[str, list[Take]] = {}
    for name, values in np.load(folder / "takes.npz").items():
        takes.setdefault(name.partition("/")[0], []).append(Take("points", values))
    there, here = np.load(folder / "answers.npz"), go_on(folder, takes)
    same = np.mean(here["scores"].argmax(axis=1) == there["scores"].argmax(axis=1))
    alike = np.mean(here["after"] == there["after"])
    recall = np.mean((here["after"] == np.repeat(GESTURES, TAKES))[KNOWN * TAKES :])
    print(f"{platform.machine()}, Python {platform.python_version()}", end="")
    print(*(f", {name} {version(name)}" for name in ("onnxruntime", "numba", "numpy")), sep="")
    print(f"Latent values that differ: {np.mean(here['latents'] != there['latents']):.3%}")
    print(f"Largest difference of a score: {np.abs(here['scores'] - there['scores']).max():.1e}")
    print(f"Same labels: {same:.0%} of {len(here['after'])} takes")
    print(f"After {len(GESTURES) - KNOWN} lessons: {alike:.0%} the same, new classes {recall:.0%}")
    passed = same == 1 and alike >= LEAST_AGREEMENT and recall >= LEAST_RECALL
    return bool(passed and (platform.machine() != "aarch64" or uses_neon()))


def uses_neon() -> bool:
    """Whether every form of the hot loops that has run works on four floats at a time."""
    counts = []
    for loop in (kernel.dispatcher for kernel in HOT_LOOPS):
        options = {name: loop.targetoptions[name] for name in ("fastmath", "error_model")}
        fresh = numba.njit(loop.signatures, **options)(loop.py_func)  # cached code has no listing
        counts.append(min(len(NEON.findall(listing)) for listing in fresh.inspect_asm().values()))
        print(f"NEON float instructions in {loop.__name__}: {counts[-1]}")
    return all(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "check"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.action == "make":
        make(arguments.folder)
    elif not check(arguments.folder):
        parser.exit(1, "The platforms disagree.\n")


if __name__ == "__main__":
    main()
