"""Every command that works on files, in a new process, on small and large simulated input. Linux.

Example: python -m benchmarks.commands
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.peers.worker import environment
from benchmarks.results import print_table
from edge_cl import Learner
from edge_cl.dataset import as_take
from edge_cl.starters import starter
from firmware_bridge.simulator import GESTURES, Radar, Simulation, perform, write_table
from firmware_bridge.virtual.packets import ti_packet

CLASSES, TAKES, RECORDING_MB = (10, 200), (5, 5000), (10, 100, 1000)
# A child's own peak: the one that the system reports to a parent starts from the parent's.
MEASURED = """
import atexit, re, sys, time
from edge_cl.cli.app import main

@atexit.register
def report():
    status = open("/proc/self/status").read() + open("/proc/self/io").read()
    peak_kib, written = re.findall(r"(?:VmHWM|wchar):\\s*(\\d+)", status)
    print(time.process_time(), int(peak_kib) * 1024 / 1e6, int(written) / 1e6, file=sys.stderr)

main()
"""


def measured(*arguments: object) -> list[str]:
    command = [sys.executable, "-c", MEASURED, *map(str, arguments)]
    start_s = time.perf_counter()
    done = subprocess.run(command, env=environment(None), capture_output=True, text=True)
    seconds = time.perf_counter() - start_s
    if done.returncode:
        raise SystemExit(done.stderr)
    cpu_s, peak_mb, written_mb = map(float, done.stderr.splitlines()[-1].split())
    written_mb = max(0, written_mb - len(done.stdout) / 1e6)
    return [f"{seconds:.2f}", f"{cpu_s:.2f}", f"{peak_mb:.0f}", f"{written_mb:.1f}"]


def make_model(path: Path, classes: int) -> Path:
    """Classes past the simulator's ten repeat its gestures; only costs are read."""
    plan = [(number, seed) for number in range(classes) for seed in range(10)]
    takes = [as_take(perform(GESTURES[n % len(GESTURES)], n, seed)) for n, seed in plan]
    learner = Learner.create(path, starter("ti-points", empty=True))
    learner.learn(takes, np.repeat(np.arange(classes), 10), force=True)
    return path


def make_takes(folder: Path, count: int) -> Path:
    for seed in range(count):
        write_table(folder / "new" / f"{seed}.csv", perform("wave", seed % 50, seed))
    return folder


def make_recording(path: Path, size_bytes: int) -> Path:
    block = b"".join(map(ti_packet, islice(Simulation(radar=Radar(clutter=170)), 350)))
    with path.open("wb") as file:
        file.writelines([block] * -(-size_bytes // len(block)))
    return path


def model_rows(folder: Path, start: Path, data: dict[int, Path]) -> list[list[str]]:
    model, rows = folder / "model.ecl", []
    for count, takes in data.items():
        shutil.copy(start, model)
        rows.append([f"learn, {count:,} takes", *measured("learn", model, takes, "--force")])
        rows.append([f"eval, {count:,} takes", *measured("eval", model, takes)])
    for name, *rest in (
        ("inspect",),
        ("history",),
        ("rename", "new", "newer"),
        ("set", "--threshold", 0.6),
        ("forget", "newer"),
        ("undo",),
        ("export", "--out", folder / "model.onnx", "--overwrite"),
    ):
        rows.append([name, *measured(name, model, *rest)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run-mb", type=int, default=100, help="the largest recording for `run`")
    options = parser.parse_args()
    figures = ["Seconds", "CPU seconds", "Peak MB", "Written MB"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = [make_model(folder / f"{classes}.ecl", classes) for classes in CLASSES]
        data = {count: make_takes(folder / str(count), count) for count in TAKES}
        model_rows(folder, models[0], {TAKES[0]: data[TAKES[0]]})  # fills the caches
        small, large = (model_rows(folder, model, data) for model in models)
        rows = (
            [one[0], *map(" / ".join, zip(one[1:], other[1:], strict=True))]
            for one, other in zip(small, large, strict=True)
        )
        print_table([f"With {CLASSES[0]} / {CLASSES[1]} classes", *figures], rows)
        rows = [[word, *measured(word)] for word in ("--help", "doctor", "demo")]
        rows.append(["init", *measured("init", "ti-points", "--out", folder / "new.ecl")])
        for size_mb in RECORDING_MB:
            path = make_recording(folder / "long.dat", size_mb * 10**6)
            rows.append([f"inspect, {size_mb:,} MB recording", *measured("inspect", path)])
            if size_mb <= options.run_mb:
                figures_run = measured("run", models[0], "--source", path)
                rows.append([f"run, {size_mb:,} MB recording", *figures_run])
        print_table(["Command", *figures], rows)


if __name__ == "__main__":
    main()
