"""Starting the trunk, also on a device whose power mode has cores offline."""

import importlib.metadata
import os
import platform

import numpy as np
import pytest

from edge_cl import UserError
from edge_cl.model import trunk
from edge_cl.starters import starter


@pytest.mark.parametrize(
    "machine, online, version, stops",
    [
        ("aarch64", "0-3", "1.23.2", True),
        ("aarch64", "0,3-7", "1.26.0", True),
        ("aarch64", "0-7", "1.23.2", False),
        ("aarch64", "0-3", "1.27.0", False),
        ("x86_64", "0-3", "1.23.2", False),
    ],
)
def test_a_runtime_that_would_abort_is_not_started(
    monkeypatch, tmp_path, simulated, machine, online, version, stops
):
    model, takes = starter("ti-points"), simulated(["push"], 1).takes
    maps = model.maps(takes)
    (tmp_path / "online").write_text(f"{online}\n")
    (tmp_path / "present").write_text("0-7\n")
    monkeypatch.setattr(trunk, "CORES", tmp_path)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(importlib.metadata, "version", lambda name: version)
    fresh = trunk.Trunk(model.pretrained.trunk.graph)
    if stops:
        with pytest.raises(UserError, match="nvpmodel"):
            fresh.latents(maps)
    else:
        assert fresh.latents(maps).any()


def test_the_runtime_is_told_to_send_no_telemetry(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    graph = starter("ti-points").pretrained.trunk.graph
    trunk.Trunk(graph).latents(np.zeros((1, 16, 32, 16), np.uint8))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
