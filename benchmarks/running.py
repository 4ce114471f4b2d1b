"""What `edge-cl run` costs beside release 0.1.0, and what it does when starved of processor. Linux.

Example: python -m benchmarks.running live memory
"""

import argparse
import functools
import json
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.commands import MEASURED
from benchmarks.data import unpacked
from benchmarks.field.streams import files, padded, truths_of
from benchmarks.mosquitto import Mosquitto
from benchmarks.peers.with_release import checked_out
from benchmarks.peers.worker import ROOT, environment, workers
from benchmarks.results import print_table
from edge_cl.evaluation.streams import Truth, tally
from edge_cl.live import Event
from edge_cl.radar.segment import Stretch
from firmware_bridge import Frame, open_source
from firmware_bridge.simulator import Radar, Simulation
from firmware_bridge.virtual import VirtualBoard
from firmware_bridge.virtual.packets import ti_packet

PARTS = ("prediction", "live", "file", "memory", "starved")
BLOCK_FRAMES = 300
SETTLING_S, PACED_S = 3, 20
USUAL_BAUD, DENSE_BAUD = 921_600, 3_125_000
MEMORY_MINUTES, SPEED = 3, 10
SHARES = (1, 0.05, 0.01, 0.007, 0.005, 0.003)
WALKING_FRAMES, LEAD_FRAMES = 50, 50
SLICE_S, PERIOD_S = 0.002, 0.1


@functools.cache
def walking() -> list[Frame]:
    with open_source(unpacked("activities") / "long" / "walk.dat") as source:
        return list(source)


@functools.cache
def simulated(act: str, **radar: float) -> list[Frame]:
    simulation = Simulation(radar=Radar(**radar))
    if act != "gestures":
        simulation.perform(act, seconds=BLOCK_FRAMES / 10)
    return list(islice(simulation, BLOCK_FRAMES))


SCENES = {
    "A still room": (2, lambda: simulated("still")),
    "Walking, real, 116 points a frame": (10, walking),
    "500 points, of a walker": (2, lambda: simulated("walking", density=13)),
    "500 points, of clutter and gestures": (10, lambda: simulated("gestures", clutter=615)),
    "2,000 points, of a walker": (0.5, lambda: simulated("walking", density=52)),
}
"""Each with the minutes that its file lasts, which the release's speed limits."""


def packets(frames: Iterable[Frame]) -> Iterator[bytes]:
    """At 10 frames a second."""
    for number, frame in enumerate(frames):
        yield ti_packet(replace(frame, number=number, time_s=number / 10))


def recorded(path: Path, frames: list[Frame], minutes: float) -> Path:
    with path.open("wb") as file:
        file.writelines(packets(islice(cycle(frames), round(600 * minutes))))
    return path


def start(root: Path, *arguments: object) -> subprocess.Popen:
    """`edge-cl` from the packages in `root`, with no thread setting, as a user would start it."""
    words = [sys.executable, "-c", MEASURED, *map(str, arguments)]
    variables = environment(None) | {"PYTHONPATH": str(root)}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(words, cwd=root, env=variables, text=True, **pipes)


def finished(root: Path, *arguments: object) -> tuple[float, float]:
    """A whole command's CPU seconds and peak MB."""
    said = (process := start(root, *arguments)).communicate()[1]
    if process.returncode:
        raise SystemExit(said)
    cpu_s, peak_mb, _ = map(float, said.splitlines()[-1].split())
    return cpu_s, peak_mb


@contextmanager
def running(root: Path, model: Path, source: str) -> Iterator[subprocess.Popen]:
    with start(root, "run", model, "--json", "--source", source) as process:
        try:
            said = ""
            while "Watching" not in said:
                if not (line := process.stderr.readline()):
                    raise SystemExit(said)
                said += line
            yield process
        finally:
            process.kill()


def cpu_s(process: subprocess.Popen) -> float:
    return time.clock_gettime(~process.pid << 3 | 2)  # as clock_getcpuclockid(3) numbers it


def stopped(process: subprocess.Popen) -> Counter[str]:
    """What `run` says at its end of its frames: how many, and how many damaged, dropped or shed."""
    process.send_signal(signal.SIGCONT)
    process.terminate()
    counts = re.findall(r"(\d+) (frames|damaged|dropped|shed)", process.stderr.read())
    return Counter({name: int(count) for count, name in counts})


def live(folder: Path, models: dict[Path, Path]) -> None:
    """Both releases read the same bytes at the same time, each from a virtual board."""
    scenes, runs = dict(list(SCENES.items())[:-1]), []  # no UART carries 2,000 points a frame
    with ExitStack() as stack:
        for number, (minutes, frames) in enumerate(scenes.values()):
            path = recorded(folder / f"{number}.dat", frames(), minutes)
            baud = DENSE_BAUD if max(len(frame.points) for frame in frames()) > 400 else USUAL_BAUD
            for root, model in models.items():
                board = stack.enter_context(VirtualBoard(path, baud=baud))
                runs.append(stack.enter_context(running(root, model, board.source)))
        time.sleep(SETTLING_S)
        before_s = np.array([cpu_s(process) for process in runs])
        time.sleep(PACED_S)
        shares = ([cpu_s(process) for process in runs] - before_s).reshape(-1, 2) / PACED_S
        lost = sum(map(stopped, runs), Counter())
    rows = (
        [title, f"{old:.2%}", f"{new:.2%}", f"{old / new:.1f}x"]
        for title, (old, new) in zip(scenes, shares, strict=True)
    )
    print_table(["Live, share of a core", "0.1.0", "Now", "Ratio"], rows)
    print("\nIn all:", ", ".join(f"{count} {name}" for name, count in lost.items()))


def file(folder: Path, models: dict[Path, Path]) -> None:
    """The whole command, with its start."""
    rows = []
    for title, (minutes, frames) in SCENES.items():
        path = recorded(folder / "scene.dat", frames(), minutes)
        old, new = (finished(r, "run", m, "--source", path)[0] for r, m in models.items())
        rows.append([title, f"{minutes:g}", f"{old:.1f}", f"{new:.1f}", f"{old / new:.1f}x"])
    print_table(["A file, CPU seconds", "Minutes", "0.1.0", "Now", "Ratio"], rows)


def prediction(folder: Path, models: dict[Path, Path]) -> None:
    from benchmarks.peers import prediction  # needs the host extra

    with workers("edge-cl", "pytorch") as started:
        prediction.main(started, rounds=15)


def memory(folder: Path, models: dict[Path, Path]) -> None:
    """Side by side, each fed through a pipe at `SPEED` times real time."""
    old_model, model = models.values()
    dense = simulated("walking", density=13) + simulated("gestures", clutter=615)
    densest = simulated("walking", density=52)

    def web() -> tuple[object, ...]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            return "--web", "--web-port", free.getsockname()[1]

    def log(name: str) -> tuple[object, ...]:
        return "--log", folder / name

    with Mosquitto(folder) as broker, ThreadPoolExecutor(8) as pool:
        mqtt, trust = ("--mqtt", broker.url, "--name"), ("--trust", folder / "office.key.pub")
        finished(ROOT, "keygen", "--out", folder / "office.key")
        cases = {
            "Walking": (walking(), model),
            "500 points a frame": (dense, model),
            "2,000 points a frame": (densest, model),
            "500, `--web`": (dense, model, *web()),
            "500, `--mqtt`": (dense, model, *mqtt, "one"),
            "500, `--mqtt --trust`": (dense, model, *mqtt, "two", *trust),
            "500, `--log`": (dense, model, *log("one")),
            "500, all three": (dense, model, *web(), *mqtt, "all", *log("all")),
            "Walking, all four": (walking(), model, *web(), *mqtt, "four", *trust, *log("four")),
            "500, all four": (dense, model, *web(), *mqtt, "most", *trust, *log("most")),
            "2,000, all four": (densest, model, *web(), *mqtt, "top", *trust, *log("top")),
            "500, a model stored by 0.1.0": (dense, old_model),
        }
        peaks = list(pool.map(lambda case: peaks_mb(*case), cases.values()))
    rows = ([title, *(f"{mb:.0f}" for mb in own)] for title, own in zip(cases, peaks, strict=True))
    print_table(["`run`", "Peak MB", "Of that, libraries' files"], rows)


def peaks_mb(frames: list[Frame], *arguments: object) -> list[float]:
    with start(ROOT, "run", *arguments, "--source", "ti:-") as process:
        for packet in packets(islice(cycle(frames), 600 * MEMORY_MINUTES)):
            process.stdin.buffer.write(packet)
            time.sleep(0.1 / SPEED)
        status = Path(f"/proc/{process.pid}/status").read_text()
        said = process.communicate()[1]
    if process.returncode:
        raise SystemExit(said)
    return [int(kib) * 1024 / 1e6 for kib in re.findall(r"(?:VmHWM|RssFile):\s*(\d+)", status)]


def performance() -> tuple[list[Frame], list[Truth]]:
    """The first gesture of every third near test recording, with real walking after some."""
    near = [file for file in files("mhomeges_uncut", tuning=False) if file.distance_m <= 1.5]
    frames, truths, steps = [Frame(0, 0.0)] * LEAD_FRAMES, [], iter(walking())
    for turn, file in enumerate(near[::3]):
        part, first = padded(file.repetitions()[0]), truths_of(file)[0]
        shift_s = len(frames) / 10 - part[0].time_s
        truths.append(Truth(first.label, first.start_s + shift_s, first.end_s + shift_s))
        frames += [*part, *islice(steps, WALKING_FRAMES * (turn % 4 == 0))]
    return frames + [Frame(0, 0.0)] * 30, truths


def starved(folder: Path, models: dict[Path, Path]) -> None:
    """One run for each share, side by side. Delays are by the clock, to the printed line."""
    frames, truths = performance()
    with ThreadPoolExecutor(len(SHARES)) as pool:
        outcomes = list(pool.map(lambda share: held(models[ROOT], frames, share), SHARES))
    rows = []
    for share, (events, used, shed) in zip(SHARES, outcomes, strict=True):
        found = tally(events, truths, len(frames) / 10)
        delays = [f"{pick(found.delays_s or [np.nan]):.2f}" for pick in (np.median, np.max)]
        counts = f"{found.hits} of {found.performed}", str(found.false_events)
        rows.append([f"{share:.1%}", f"{used:.2%}", f"{shed / len(frames):.0%}", *counts, *delays])
    header = ["Held to", "Used", "Frames shed", "Hits", "False events", "Delay, s", "Longest, s"]
    print_table(header, rows)


def held(model: Path, frames: list[Frame], share: float) -> tuple[list[Event], float, int]:
    """The events, timed as they were printed; the share used; and the frames shed.

    The process is stopped whenever it has used more than its share, as cpulimit does.
    """
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(2) as pool:
        server.settimeout(60)
        sending = pool.submit(send, server, list(packets(frames)))
        with running(ROOT, model, f"ti:socket://127.0.0.1:{server.getsockname()[1]}") as process:
            lines = pool.submit(lambda: [(time.monotonic(), line) for line in process.stdout])
            first = last = time.monotonic(), cpu_s(process)
            credit_s, waits = 0.0, False
            while not sending.done():
                time.sleep(max(SLICE_S, -credit_s / share))
                now = time.monotonic(), cpu_s(process)
                credit_s += share * (now[0] - last[0]) - (now[1] - last[1])
                credit_s, last = min(credit_s, share * PERIOD_S), now
                if waits != (waits := credit_s < 0):
                    process.send_signal(signal.SIGSTOP if waits else signal.SIGCONT)
            shed = stopped(process)["shed"]
            events = [
                event_of(json.loads(line), at_s - sending.result()) for at_s, line in lines.result()
            ]
    return events, (last[1] - first[1]) / (last[0] - first[0]), shed


def send(server: socket.socket, stream: list[bytes]) -> float:
    """In real time. Gives the clock's time at the first frame."""
    with server.accept()[0] as link:
        start_s = time.monotonic()
        for number, packet in enumerate(stream):
            time.sleep(max(start_s + number / 10 - time.monotonic(), 0))
            link.sendall(packet)
    return start_s


def event_of(record: dict, printed_s: float) -> Event:
    stretch = Stretch([Frame(0, record["start_s"]), Frame(0, record["end_s"])])
    return Event(printed_s, record["label"], record["confidence"], "event", "", stretch, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = {checked_out(): folder / "release.ecl", ROOT: folder / "now.ecl"}
        for root, model in models.items():
            finished(root, "init", "ti-points", "--out", model)
        for part in parts:
            globals()[part](folder, models)


if __name__ == "__main__":
    main()
