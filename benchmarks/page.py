"""What one viewer of the page costs `edge-cl run`: python -m benchmarks.page

Chromium shows the page while `run` reads the virtual board at 10 frames/s. Spells with and without
the viewer alternate. The figure is the CPU time of the whole `run` process, from /proc.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from edge_cl.learner import Learner
from edge_cl.starters import starter
from firmware_bridge.simulator import Radar
from firmware_bridge.virtual import VirtualBoard

if TYPE_CHECKING:
    from playwright.sync_api import Page

ROOMS = {"quiet room": Radar(), "65 clutter points a frame": Radar(clutter=65)}
SPELLS = 2


@contextmanager
def served(*arguments: object) -> Iterator[tuple["subprocess.Popen[str]", str]]:
    """An edge-cl command with --web, and the link that it prints."""
    command = [sys.executable, "-m", "edge_cl", *map(str, arguments), "--web", "--web-port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            said = ""
            for line in process.stderr or ():
                if line.startswith("The page: "):
                    break
                said += line
            else:
                raise RuntimeError(f"No page was served: {said}")
            yield process, line.split()[-1]
        finally:
            process.terminate()


@contextmanager
def chromium_page(width: int = 1280, height: int = 800, scale: float = 1) -> Iterator["Page"]:
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-quic"]
        ) as browser,
    ):
        page = browser.new_page(
            viewport={"width": width, "height": height}, device_scale_factor=scale
        )
        page.set_default_timeout(90_000)
        yield page


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _measure(page: "Page", pid: int, link: str, seconds: float) -> tuple[float, float, float]:
    """The share of a core without the viewer and with it, and the viewer's requests a second."""
    requests: list[object] = []
    page.on("request", requests.append)
    cpu_s, polls = {"about:blank": 0.0, link: 0.0}, 0
    for address in list(cpu_s) * SPELLS:
        page.goto(address)
        page.wait_for_timeout(1000)  # past the loading of the page
        requests.clear()
        start_s = _cpu_s(pid)
        page.wait_for_timeout(1000 * seconds)
        cpu_s[address] += _cpu_s(pid) - start_s
        polls += len(requests)
    total_s = SPELLS * seconds
    return cpu_s["about:blank"] / total_s, cpu_s[link] / total_s, polls / total_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each spell")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder, chromium_page() as page:
        model = Learner.create(Path(folder, "model.ecl"), starter("ti-points")).path
        for room, radar in ROOMS.items():
            with (
                VirtualBoard(radar=radar) as board,
                served("run", model, "--source", board.source) as (process, link),
            ):
                time.sleep(4)  # past the start
                alone, watched, rate = _measure(page, process.pid, link, seconds)
            print(
                f"{room}: {alone:.1%} of a core with no viewer, {watched:.1%} with one, "
                f"which adds {watched - alone:.1%} at {rate:.1f} requests/s"
            )


if __name__ == "__main__":
    main()
