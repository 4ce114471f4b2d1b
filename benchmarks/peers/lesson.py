"""10-take lessons on mHomeGes: accuracy against time, beside retraining with replay.

The peers are given edge-cl's encoder, variants and int8 trunk, and are charged their time. They
start warm and draw class-balanced batches from a memory as large as edge-cl's. For each number of
steps, they have the rate that is best on people held out of train/, and dropout and label smoothing
if those help, free of charge. They compute the same (see `step`), so PyTorch gives the accuracy.
"""

import tempfile
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from benchmarks.peers import jobs, own
from benchmarks.peers.common import Net
from benchmarks.peers.worker import Worker, in_turns
from benchmarks.pretrained import base_classes, cached, split
from benchmarks.results import print_table, remembered
from edge_cl import Learner, Model, Take, evaluate
from edge_cl.comparison.stream import of_classes
from edge_cl.nn.network import Network

DATA, TAKES, SEEDS = "mhomeges", 10, (0, 1, 2)
STEPS = (5, 10, 20, 40, 100, 300)
RATES = (0.003, 0.01, 0.03, 0.1)
BASE_STEPS, BASE_RATE = 1000, 0.01
SCOPES = ("last layers", "output layer alone")
PLANS = [*product(SCOPES, STEPS)]
NEAR = 0.01
"""An accuracy this close counts as reached."""


@dataclass
class Course:
    """One seed of the protocol, as edge-cl and as the peers need it."""

    base: Model
    lessons: list[tuple[list[Take], str]]
    accuracy: float
    """edge-cl's, after all of them."""
    peers: dict[tuple[str, bool], tuple[Net, list[tuple], tuple]]
    """By scope and regularising: the network on the base classes, the memories, and the test."""


def course(pytorch: Worker, seed: int, tuning: bool) -> Course:
    (train, test), rng = split(DATA, tuning), np.random.default_rng(seed)
    model = base = cached(DATA, 0 if tuning else seed, tuning)
    names, lessons, versions = sorted(set(train.labels)), [], []
    for name in names:
        takes = of_classes(train, [name]).takes
        if name not in base_classes(train):
            takes = [takes[row] for row in rng.permutation(len(takes))[:TAKES]]
            lessons.append((takes, name))
            model = model.taught(takes, name, force=True)[0]
        latents, variants = base.pretrained.lesson_latents(takes, seed)
        versions.append(rng.permutation(np.concatenate([latents, *variants.swapaxes(0, 1)])))

    def memory(classes: int, most: int | None) -> tuple[np.ndarray, np.ndarray]:
        held = [latents[:most] for latents in versions[:classes]]
        return np.concatenate(held), np.repeat(np.arange(classes), list(map(len, held)))

    known, capacity = len(base.classes), int(base.method_settings["memory"])
    memories = [memory(count, capacity // count) for count in range(known + 1, len(names) + 1)]
    tested = base.latents(test.takes), np.searchsorted(names, test.labels)
    start, peers = own.net_of(Network(base.pretrained.blueprint)), {}
    for regularised in (False, True):
        settings = regularised, BASE_STEPS, BASE_RATE, seed
        net = pytorch.call("retrained", start, [memory(known, None)], *settings)
        hidden = Net(net.shape, net.scale, net.layers[:-1])
        *features, tested_features = (
            (pytorch.call("outputs", hidden, x, False), y) for x, y in (*memories, tested)
        )
        output_layer = Net((1, 1, len(net.layers[-1].weight)), 1.0, net.layers[-1:])
        peers[SCOPES[0], regularised] = net, memories, tested
        peers[SCOPES[1], regularised] = output_layer, features, tested_features
    return Course(base, lessons, evaluate(model, test.takes, test.labels).accuracy, peers)


def peer_accuracies(pytorch: Worker, courses: list[Course]) -> dict[tuple[str, int], float]:
    """By scope and steps, with the settings that are best on held-out people."""

    def accuracy(runs: list[Course], scope: str, steps: int, regularised: bool, rate: float):
        settings = regularised, steps, rate
        return fmean(
            pytorch.call("accuracy", *one.peers[scope, regularised], *settings, seed)
            for seed, one in enumerate(runs)
        )

    def best_peer_settings(trunk: str) -> list[tuple]:
        held_out = [course(pytorch, seed, tuning=True) for seed in SEEDS[:2]]
        choices = [*product((False, True), RATES)]
        return [max(choices, key=lambda c: accuracy(held_out, *plan, *c)) for plan in PLANS]

    def peer_test_accuracies(trunks: list[str], chosen: list[tuple]) -> list[float]:
        return [accuracy(courses, *plan, *c) for plan, c in zip(PLANS, chosen, strict=True)]

    chosen = remembered(best_peer_settings, cached(DATA, 0, True).pretrained.trunk.fingerprint)
    trunks = [one.base.pretrained.trunk.fingerprint for one in courses]
    return dict(zip(PLANS, remembered(peer_test_accuracies, trunks, chosen), strict=True))


def retraining_s(trunk: str) -> float:
    """CPU time of `edge-cl train` on all of train/, on one thread."""
    from edge_cl.host.pretrain import pretrain

    torch.set_num_threads(1)
    train, start_s = split(DATA)[0], time.process_time()
    pretrain(train.takes, train.labels)
    return time.process_time() - start_s


def main(workers: dict[str, Worker], rounds: int) -> None:
    courses = [course(workers["pytorch"], seed, tuning=False) for seed in SEEDS]
    outcomes = peer_accuracies(workers["pytorch"], courses)
    first, ours = courses[0], workers["edge-cl"]

    def replaying(name: str, form: str, scope: str, steps: int):
        net, memories, _ = first.peers[scope, False]
        net = net.grown(memories[-1][1][-1] + 1)
        return workers[name].call(jobs.replaying, form, net, memories[-1], steps, BASE_RATE)

    ways = [(n, form) for n in workers if n != "edge-cl" for form in workers[n].call(jobs.forms)]
    works, fastest = {}, {}
    for scope in SCOPES:
        trial = in_turns({way: replaying(*way, scope, 40) for way in ways}, 3)
        fastest[scope] = min(trial, key=trial.get)
        works |= {(scope, steps): replaying(*fastest[scope], scope, steps) for steps in STEPS}
    with tempfile.TemporaryDirectory() as folder:
        path = Learner.create(Path(folder, "base.ecl"), first.base).path
        works |= {job: ours.call(job, path, first.lessons) for job in ("teaching", "encoding")}
    seconds = in_turns(works, rounds)
    lesson_s, shared_s = (seconds.pop(job) / len(first.lessons) for job in ("teaching", "encoding"))
    accuracy = np.mean([one.accuracy for one in courses])
    rows = [["edge-cl, with its checks", "", f"{accuracy:.1%}", f"{lesson_s * 1e3:.1f}", ""]]
    for (scope, steps), spent_s in seconds.items():
        total_s, share = spent_s + shared_s, outcomes[scope, steps]
        figures = f"{share:.1%}", f"{total_s * 1e3:.1f}", f"{total_s / lesson_s:.1f}x"
        rows.append([f"{fastest[scope][0]}, {scope}", str(steps), *figures])
    print_table(["Lesson", "Steps", "Accuracy", "ms", "Ratio"], rows)
    print(f"\nEncoder, variants and trunk take {shared_s * 1e3:.1f} ms of every lesson.")
    for scope in SCOPES:
        shares = {steps: outcomes[scope, steps] for steps in STEPS}
        goal = min(accuracy, max(shares.values())) - NEAR
        steps = next(steps for steps, share in shares.items() if share >= goal)
        ratio = (seconds[scope, steps] + shared_s) / lesson_s
        print(f"Retraining the {scope} reaches {goal:.1%} in {steps} steps: {ratio:.1f}x.")
    full_s = remembered(retraining_s, first.base.pretrained.trunk.fingerprint)
    print(f"A full retrain takes {full_s:.0f} s: {full_s / lesson_s:,.0f}x.")
