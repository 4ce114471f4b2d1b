"""File trees of the shapes that the kernel's drivers document."""

import pytest

from edge_cl.energy import find_meter, measuring, meters


@pytest.fixture(autouse=True)
def sysfs(tmp_path, monkeypatch):
    """`sysfs("class/hwmon/hwmon3", name="ina226")` adds files to an empty /sys."""
    monkeypatch.setattr(meters, "SYS", tmp_path / "sys")
    monkeypatch.setattr(meters.shutil, "which", lambda *_, **__: None)
    monkeypatch.setattr(measuring, "LEAST_SPAN_S", 0.3)
    find_meter.cache_clear()

    def write(folder, **files):
        folder = tmp_path / "sys" / folder
        folder.mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (folder / name).write_text(f"{value}\n")
        return folder

    yield write
    find_meter.cache_clear()


@pytest.fixture
def four_watts(sysfs, monkeypatch):
    # The power is constant, so it need not matter how often a busy machine lets it be read.
    monkeypatch.setattr(measuring, "LEAST_READINGS", 1)
    files = {"shunt_resistor": 100_000, "power1_input": 4_000_000, "update_interval": 2}
    return sysfs("class/hwmon/hwmon3", name="ina226", **files)
