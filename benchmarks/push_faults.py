"""Push over a bad line, cut it, and kill either end. Linux and macOS.

    python -m benchmarks.push_faults [--trials 1000] [--processes 20]

The device must always hold the old model or the new one, whole, and never stop classifying.

- trials: the real protocol, device and model file, with the line and its clock simulated
- processes: `edge-cl run` and `edge-cl push` over paced pseudo-terminals, under SIGKILL and cuts
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from benchmarks.power_cuts import content, takes_of
from benchmarks.push_rig import RunningDevice, start_push
from benchmarks.simulated_line import SimulatedLine, at_once
from edge_cl import Learner, UserError
from edge_cl.starters import starter
from edge_cl.sync import Remote
from edge_cl.sync.device import Device
from firmware_bridge.link.cable import Cable
from firmware_bridge.link.caller import Caller, NoAnswer
from firmware_bridge.link.noise import Noise
from firmware_bridge.link.responder import Responder

KEY = b"a key for fault trials"
BROKEN = "BROKEN"
FAULTS = ("short cut", "long cut", "host killed", "device killed")


class Killed(BaseException):
    """Stands for SIGKILL: nothing catches it on the way out."""


class Scenario:
    """A device with a lesson of its own, and a host with one to push."""

    def __init__(self, folder: Path, starter_name: str) -> None:
        self.original, self.host, self.path = (
            folder / f"{n}.ecl" for n in ("old", "host", "device")
        )
        learner = Learner.create(self.original, starter(starter_name))
        learner.learn(takes_of("circle"), "sim circle", force=True)
        shutil.copy(self.original, self.host)
        learner.learn(takes_of("clap"), "own", force=True)
        Learner.open(self.host).learn(takes_of("wave"), "pushed", force=True)
        self.latents = learner.model.latents(takes_of("clap", seed=1, count=1))
        self.reset()
        line = SimulatedLine(Responder(at_once(Device(self.path).handle)))
        Remote(Caller(line)).push(self.host)
        self.line_bytes, self.duration_s = len(line.sent + line.received), line.now_s()
        self.outcomes = {content(self.original): "old", content(self.path): "new"}

    def reset(self) -> None:
        Path(f"{self.path}-journal").unlink(missing_ok=True)
        shutil.copy(self.original, self.path)

    def outcome(self) -> str:
        with suppress(UserError):
            return self.outcomes.get(content(self.path), BROKEN)
        return BROKEN


class SimulatedTrial:
    """One seeded mix of noise and faults. After each failure the host pushes again."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, self.rng, self.notes = scenario, random.Random(seed), []
        rng = self.rng
        scenario.reset()
        self.dies_at = rng.choice([None, None, None, "before saving", "before answering"])
        events = [
            (rng.random() * 1.3 * scenario.duration_s, lambda f=fault: self.strike(f))
            for fault in rng.choices(FAULTS, k=rng.randint(1, 3))
        ]
        noise = Noise(*(rng.choice([0, 1e-4, 1e-3]) for _ in range(3)), seed)
        self.line = SimulatedLine(self.boot(), noise=noise, events=events)

    def boot(self) -> Responder:
        self.running = Learner.open(self.scenario.path, quick=True)
        device = Device(
            self.scenario.path,
            on_change=lambda summary: self.reach("before answering"),
            vet=lambda model: self.reach("before saving"),
        )

        def handle(request: bytes) -> bytes:
            try:
                return device.handle(request)
            except Killed:
                self.line.responder = self.boot()
                self.line.cut(1.0)
                return b""

        return Responder(at_once(handle), KEY, self.rng.randbytes)

    def reach(self, moment: str) -> None:
        self.classify()
        if moment == self.dies_at:
            self.dies_at = None
            self.notes.append(f"device killed {moment}")
            raise Killed

    def strike(self, fault: str) -> None:
        self.notes.append(fault)
        self.classify()
        if fault == "host killed":
            raise Killed
        if fault == "device killed":
            self.line.responder = self.boot()
        self.line.cut(30.0 if fault == "long cut" else 3 * self.rng.random())

    def classify(self) -> None:
        """As the controller does between frames: take up the file's newest model, and use it."""
        self.running.refresh()
        model = self.running.model
        if model.names[model.scores_of_latents(self.scenario.latents).argmax()] != "own":
            self.notes.append(BROKEN)

    def run(self) -> list[str]:
        for _ in range(5):
            try:
                caller = Caller(self.line, KEY, random_bytes=self.rng.randbytes)
                Remote(caller).push(self.scenario.host)
            except (Killed, NoAnswer):
                self.notes.append(_failed(self.scenario.outcome()))
            else:
                swapped = "pushed" in self.running.classes and self.scenario.outcome() == "new"
                return [*self.notes, "confirmed" if swapped else BROKEN]
        return [*self.notes, BROKEN]


def process_trial(scenario: Scenario, seed: int) -> list[str]:
    """One fault at a seeded point of the transfer, or just after it, then a push to the end."""
    rng = random.Random(seed)
    fault, notes = FAULTS[seed % len(FAULTS)], []
    scenario.reset()
    with (
        Cable(scenario.path.parent, noise=Noise(3e-4, 1e-4, 1e-4, seed)) as cable,
        RunningDevice(scenario.path, cable.device) as device,
    ):
        push = start_push(scenario.host, cable.host, "--timeout", "3")
        at_bytes = rng.random() * 1.2 * scenario.line_bytes
        while cable.carried_bytes < at_bytes and push.poll() is None:
            time.sleep(0.002)
        if fault.endswith("cut"):
            cable.connected = False
            time.sleep(4 if fault == "long cut" else 1)
            cable.connected = True
        elif fault == "host killed":
            push.kill()
        else:
            device.restart()
        push.communicate()
        if push.returncode:
            notes.append(_failed(scenario.outcome()))
            push = start_push(scenario.host, cable.host)
            push.communicate()
        sound = not push.returncode and scenario.outcome() == "new" and device.still_classifies()
    return [fault, *notes, "confirmed" if sound else BROKEN]


def _failed(outcome: str) -> str:
    return outcome if outcome == BROKEN else f"unconfirmed, holds the {outcome} model"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=20)
    options = parser.parse_args()
    results = {"trials": Counter(), "processes": Counter()}
    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(Path(folder), "ti-points")
        for seed in range(options.trials):
            results["trials"].update(SimulatedTrial(scenario, seed).run())
        for seed in range(options.processes):
            results["processes"].update(process_trial(scenario, seed))
    print(json.dumps(results, indent=1, sort_keys=True))
    raise SystemExit(any(BROKEN in counts for counts in results.values()))


if __name__ == "__main__":
    main()
