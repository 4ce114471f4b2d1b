"""10-take lessons on mHomeGes: accuracy against time, beside the peers and release 0.1.0.

Each peer's settings are chosen on people held out of train/: all those that no quicker choice
matches. A peer is charged the encoder and the trunk, for its lesson and one prediction. Dropout,
label smoothing, components, building a graph and moving the stored takes come free.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from benchmarks.peers import jobs
from benchmarks.peers.course import COPIES, LAYERS, LDA, LOGISTIC, OUTPUT, Course, Plan, plans
from benchmarks.peers.with_release import COMMIT
from benchmarks.peers.worker import Worker, in_turns
from benchmarks.results import print_table, remembered
from edge_cl import Learner
from edge_cl.starters import TI_POINTS

TUNING_SEEDS, SEEDS = range(3), range(8)
NEAR, LEAST_GAIN = 0.01, 0.002
"""An accuracy this close counts as reached; a slower choice must gain so much."""
LONG_RUN = 8
"""Times that the five lessons are repeated, so that the covariance is folded along the way."""


class Clock:
    """Gives works that time a plan's five lessons, with the fastest peer that can run it."""

    def __init__(self, workers: dict[str, Worker], course: Course) -> None:
        self._workers, self._course, self.fastest = workers, course, {}
        names = "pytorch", "onnxruntime"
        ways = [(name, form) for name in names for form in workers[name].call(jobs.forms)]
        for family in (LAYERS, OUTPUT):
            plan = Plan(family, 0, 80, "", {"steps": 20, "rate": 0.01, "regularised": False})
            trial = in_turns({way: self._steps(plan, *way) for way in ways}, 3)
            self.fastest[family] = min(trial, key=trial.get)

    def training(self, plan: Plan) -> Callable[[], float]:
        if plan.family in (LDA, LOGISTIC):
            return self._workers["scikit-learn"].call("fitting", *self._course.fit(plan, 0))
        return self._steps(plan, *self.fastest[plan.family])

    def encoding(self, path: Path) -> dict[tuple[int, bool], Callable[[], float]]:
        """By the number of copies, and whether the peer reads features."""
        ours, lessons = self._workers["edge-cl"], self._course.lessons(0)
        return {
            (copies, features): ours.call("encoding", path, lessons, bool(copies), features)
            for copies in COPIES
            for features in (False, True)
        }

    def _steps(self, plan: Plan, name: str, form: str) -> Callable[[], float]:
        memories = self._course.memories(plan, 0)
        net = self._course.net(plan).grown(memories[-1][1][-1] + 1)
        settings = plan.settings["steps"], plan.settings["rate"]
        work = self._workers[name].call(jobs.replaying, form, net, memories[-1], *settings)
        return lambda: len(memories) * work()


def shared(plan: Plan) -> tuple[int, bool]:
    return plan.copies, plan.family != LAYERS


def chosen_plans(workers: dict[str, Worker], clock: Clock, path: Path) -> list[Plan]:
    def best_peer_plans(trunk: str, every: list[Plan]) -> list[Plan]:
        held_out, encoding_s = Course(workers, tuning=True), in_turns(clock.encoding(path), 3)
        by_prior = [held_out.accuracies(plan, TUNING_SEEDS) for plan in every]
        scores = [found.max() for found in by_prior]
        costs: dict[str, float] = {}
        for plan in every:
            if _cost_key(plan) not in costs:
                work = clock.training(plan)
                costs[_cost_key(plan)] = min(work(), work()) + encoding_s[shared(plan)]
        chosen, best = [], {}
        for n in sorted(range(len(every)), key=lambda n: (costs[_cost_key(every[n])], -scores[n])):
            if scores[n] >= best.get(every[n].family, 0) + LEAST_GAIN:
                best[every[n].family] = scores[n]
                chosen.append(every[n]._replace(prior=int(by_prior[n].argmax())))
        return sorted(chosen, key=lambda plan: plan.family)

    trunk = Learner.open(path).model.pretrained.trunk.fingerprint
    return [Plan(*plan) for plan in remembered(best_peer_plans, trunk, list(plans()))]


def _cost_key(plan: Plan) -> str:
    """The same for plans that differ only in what costs no time."""
    work = [plan.settings.get(name) for name in ("steps", "max_iter")]
    return str([plan.family, plan.copies, plan.stored, plan.features, work])


def title(plan: Plan, clock: Clock) -> list[str]:
    copies = f"{plan.copies} copies" if plan.copies else "no copies"
    if plan.family in clock.fastest:
        name = f"{clock.fastest[plan.family][0]}, {plan.family}"
        return [name, f"{plan.settings['steps']} steps, {copies}"]
    rounds = [f"{plan.settings['max_iter']} iterations"] if plan.family == LOGISTIC else []
    return [plan.family, ", ".join([*rounds, plan.features, f"{plan.stored} stored", copies])]


def beside_peers(workers: dict[str, Worker], course: Course, path: Path, rounds: int) -> None:
    def peer_accuracies(trunk: str, chosen: list[Plan], seeds: list[int]) -> list[float]:
        return [course.accuracies(plan, seeds)[plan.prior] for plan in chosen]

    clock, lessons = Clock(workers, course), course.lessons(0)
    chosen, accuracy = chosen_plans(workers, clock, path), fmean(map(course.own_accuracy, SEEDS))
    shares = remembered(peer_accuracies, course.base.pretrained.trunk.fingerprint, chosen, [*SEEDS])
    works = {number: clock.training(plan) for number, plan in enumerate(chosen)}
    works |= clock.encoding(path) | {"own": workers["edge-cl"].call("teaching", path, lessons)}
    ms = {key: 1e3 * s / len(lessons) for key, s in in_turns(works, rounds).items()}
    totals = [ms[number] + ms[shared(plan)] for number, plan in enumerate(chosen)]
    rows = [["edge-cl", "with its checks", f"{accuracy:.1%}", f"{ms['own']:.1f}", ""]]
    for plan, share, total in zip(chosen, shares, totals, strict=True):
        figures = f"{share:.1%}", f"{total:.1f}", f"{total / ms['own']:.1f}x"
        rows.append([*title(plan, clock), *figures])
    print_table(["Lesson", "Settings", "Accuracy", "ms", "Ratio"], rows)
    print(f"\nLatents and features take {ms[0, True]:.1f} ms, or {ms[4, True]:.1f} with copies.")
    goal = min(accuracy - NEAR, max(shares))
    total = min(total for total, share in zip(totals, shares, strict=True) if share >= goal)
    print(f"The fastest peer to reach {goal:.1%} takes {total / ms['own']:.1f}x as long.")


def beside_release(workers: dict[str, Worker], course: Course, rounds: int) -> None:
    rows = []
    for count in (1, LONG_RUN):
        lessons = [lesson for seed in range(count) for lesson in course.lessons(seed)]
        plain = [([take.values for take in takes], name) for takes, name in lessons]
        works = {
            "now": workers["edge-cl"].call("teaching", TI_POINTS, lessons),
            "then": workers["release"].call("teaching_the_starter", plain),
        }
        now, then = (1e3 * s / len(lessons) for s in in_turns(works, -(-rounds // count)).values())
        rows.append([str(len(lessons)), f"{now:.1f}", f"{then:.1f}", f"{then / now:.1f}x"])
    print_table(["Lessons on the starter", "ms each", f"At {COMMIT}", "Ratio"], rows)


def main(workers: dict[str, Worker], rounds: int) -> None:
    course = Course(workers, tuning=False)
    with tempfile.TemporaryDirectory() as folder:
        beside_peers(
            workers, course, Learner.create(Path(folder, "base.ecl"), course.base).path, rounds
        )
    beside_release(workers, course, rounds)
