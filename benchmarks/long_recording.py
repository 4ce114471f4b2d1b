"""Time and memory to read a 1 GB raw recording: python -m benchmarks.long_recording"""

import resource
import tempfile
import time
from itertools import islice
from pathlib import Path

from firmware_bridge import summarise
from firmware_bridge.simulator import Radar, Simulation
from firmware_bridge.virtual.packets import ti_packet


def main() -> None:
    block = b"".join(map(ti_packet, islice(Simulation(radar=Radar(clutter=170)), 350)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.dat")
        for size_bytes in (10**7, 10**9):
            with path.open("wb") as file:
                file.writelines([block] * -(-size_bytes // len(block)))
            start_s = time.process_time()
            summary = summarise(path)
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{size_bytes / 1e6:.0f} MB, simulated: {summary['frames']:,} frames, "
                f"{summary['damaged']} damaged, {time.process_time() - start_s:.2f} s, "
                f"peak {peak_mb:.0f} MB"
            )


if __name__ == "__main__":
    main()
