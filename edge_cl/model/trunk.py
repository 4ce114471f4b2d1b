"""The frozen int8 trunk, run by ONNX Runtime."""

import hashlib
import os
import platform
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import UserError

BATCH_TAKES = 32  # keeps the activations in cache, and memory flat
CORES = Path("/sys/devices/system/cpu")
MINDS_OFFLINE_CORES = (1, 27)
"""The first ONNX Runtime that runs on Arm with cores offline. Python 3.10 cannot have it."""


class Trunk:
    """Turns uint8 maps into uint8 latents. With no graph, the maps are the latents."""

    def __init__(self, graph: bytes = b"") -> None:
        self.graph = graph

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.graph).hexdigest()

    @cached_property
    def array(self) -> NDArray[np.uint8]:
        """The graph's bytes. A file knows this array again, and does not hash it twice."""
        return np.frombuffer(self.graph, np.uint8)

    @cached_property
    def _session(self) -> Any:
        check_cores()
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its maker
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a pool would spin between frames
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def latents(self, maps: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """(N, H, W, channels) maps to (N, h, w, c) latents, for N of 1 or more."""
        if not self.graph:
            return maps
        if len(maps) > BATCH_TAKES:
            starts = range(0, len(maps), BATCH_TAKES)
            return np.concatenate([self.latents(maps[at : at + BATCH_TAKES]) for at in starts])
        latents: NDArray[np.uint8] = self._session.run(["latents"], {"maps": maps})[0]
        return latents


def check_cores() -> None:
    """Stop with the cure where ONNX Runtime would abort the process, some versions on import."""
    if platform.machine() != "aarch64":
        return
    try:
        online, present = ((CORES / name).read_text().strip() for name in ("online", "present"))
        if online == present:
            return
        from importlib.metadata import version

        installed = version("onnxruntime")
    except (OSError, ImportError):  # nothing to go by, as with another build of it
        return
    if tuple(map(int, installed.split(".")[:2])) < MINDS_OFFLINE_CORES:
        raise UserError(
            f"onnxruntime {installed} aborts while cores are offline (only {online} of {present} "
            "are on); choose a power mode with all cores (`sudo nvpmodel` on a Jetson), or "
            "install edge-cl with Python 3.11 or later."
        )
