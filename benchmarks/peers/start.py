"""`run` from its start to its first event, and on a quiet stream, beside a PyTorch script. Linux.

The script is spared the decoder, the encoder and the search for gestures: it loads the float
network and one take's maps, and prints a label.
"""

import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.peers.environments import python_of
from benchmarks.peers.prediction import float_model
from benchmarks.peers.worker import ROOT, Worker, environment
from benchmarks.results import print_table
from edge_cl import Learner
from edge_cl.dataset import as_take
from edge_cl.starters import starter
from firmware_bridge.simulator import Simulation, perform
from firmware_bridge.virtual import VirtualBoard
from firmware_bridge.virtual.packets import ti_packet

QUIET_S, SETTLING_S = 20, 5
SCRIPT = """
import pickle, sys
from benchmarks.peers import with_pytorch
print(with_pytorch.predicted(*pickle.load(open(sys.argv[1], "rb"))), flush=True)
sys.stdin.read()
"""


def started(*command: object) -> subprocess.Popen:
    """With no thread setting, as a user would start it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*map(str, command)], cwd=ROOT, env=environment(None), **pipes)


def cpu_s(process: subprocess.Popen) -> float:
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def peak_mb(process: subprocess.Popen) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def first_line(*command: object) -> tuple[float, float, float]:
    """Seconds on the clock and of CPU until the command's first line, and its peak memory."""
    start_s = time.perf_counter()
    with started(*command) as process:
        if not process.stdout.readline():
            raise SystemExit(f"{command} printed nothing.")
        figures = time.perf_counter() - start_s, cpu_s(process), peak_mb(process)
        process.kill()
    return figures


def main(workers: dict[str, Worker], rounds: int) -> None:
    takes = [as_take(perform("wave", 0, seed)) for seed in range(10)]
    model = starter("ti-points").taught(takes, "wave", force=True)[0]
    with tempfile.TemporaryDirectory() as name:
        path = Learner.create(Path(name, "model.ecl"), model).path
        recording, job = Path(name, "waves.dat"), Path(name, "job.pickle")
        frames = zip(range(5000), Simulation(gestures=("wave",)), strict=False)
        recording.write_bytes(b"".join(ti_packet(frame) for _, frame in frames))
        job.write_bytes(pickle.dumps((float_model(model), model.maps(takes[:1]))))
        run = sys.executable, "-m", "edge_cl", "run", path, "--json", "--source"
        commands = {
            "edge-cl run": (*run, recording),
            "PyTorch script": (python_of("pytorch"), "-c", SCRIPT, job),
        }
        runs = [[first_line(*command) for command in commands.values()] for _ in range(rounds + 1)]
        figures = np.median(runs[1:], axis=0)
        rows = [
            [title, f"{s:.2f} ({s / figures[0, 0]:.1f}x)", f"{cpu:.2f}", f"{mb:.0f}"]
            for title, (s, cpu, mb) in zip(commands, figures, strict=True)
        ]
        print_table(["To the first prediction", "Seconds", "CPU seconds", "Peak MB"], rows)
        with VirtualBoard(gestures=(), running=True) as board, started(*run, board.source) as live:
            time.sleep(SETTLING_S)
            before_s = cpu_s(live)
            time.sleep(QUIET_S)
            share, mb = (cpu_s(live) - before_s) / QUIET_S, peak_mb(live)
            live.terminate()
    print(f"\nOn a quiet virtual board at 10 frames/s: {share:.2%} of a core, peak {mb:.0f} MB.")
