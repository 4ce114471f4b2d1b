import subprocess
import sys

import pytest

from firmware_bridge.simulator import Simulation, write_table

SCRIPT = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from edge_cl import Learner
from edge_cl.cli.app import run

def compiled():
    kernels = [thing for thing in gc.get_objects() if issubclass(type(thing), Dispatcher)]
    return {(kernel.__name__, str(types)) for kernel in kernels for types in kernel.signatures}

model, recording = sys.argv[1:]
assert run(["init", "ti-points", "--out", model]) == 0
ready = compiled()
assert ready
assert run(["learn", model, "--source", recording, "--label", "new", "--force"]) == 0
for label in "twin", "triplet":  # which puts the head in doubt
    assert run(["learn", model, "--source", recording, "--label", label, "--force"]) == 0
assert Learner.open(model).model.strategy.slow_weights is not None
assert run(["learn", model, "--source", recording, "--label", "me", "--task", "who"]) == 0
assert run(["run", model, "--source", recording]) == 0
assert compiled() == ready, compiled() - ready
"""


@pytest.mark.process
def test_after_init_a_lesson_and_a_run_need_no_further_kernel(tmp_path):
    simulation = Simulation(gestures=("swipe_left",))
    write_table(recording := tmp_path / "ten.csv", [next(simulation) for _ in range(340)])
    command = [sys.executable, "-c", SCRIPT, tmp_path / "model.ecl", recording]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
