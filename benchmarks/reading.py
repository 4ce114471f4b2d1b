"""How fast data folders are read, and the memory that streaming a 1 GB point table takes.

Example: python -m benchmarks.reading
"""

import resource
import tempfile
import time
from itertools import islice
from pathlib import Path

from benchmarks.data import unpacked
from edge_cl.dataset import read_folder
from firmware_bridge import open_source
from firmware_bridge.simulator import Simulation, write_table

TABLE_BYTES = 10**9


def stream_large_table() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = write_table(Path(folder, "large.csv"), islice(Simulation(), 10_000))
        rows = path.read_text().partition("\n")[2]
        with path.open("a") as file:
            for _ in range(TABLE_BYTES // len(rows)):
                file.write(rows)
        start_s = time.process_time()
        with open_source(path) as source:
            points = sum(len(frame.points) for frame in source)
        seconds = time.process_time() - start_s
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"1 GB simulated table: {points:,} points, {seconds:.1f} s, peak {peak_mb:.0f} MB")


def main() -> None:
    stream_large_table()
    for name in ("mhomeges", "soli", "mstar"):
        folder = unpacked(name) / "train"
        start_s = time.process_time()
        takes = len(read_folder(folder).takes)
        print(f"{name}/train: {takes:,} files, {time.process_time() - start_s:.2f} s")


if __name__ == "__main__":
    main()
