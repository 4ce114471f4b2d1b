"""The real data sets, unpacked once into a cache outside the repository."""

import os
import subprocess
import tempfile
from pathlib import Path

ARCHIVES = Path(os.environ.get("EDGE_CL_DATA", Path(__file__).parents[2] / "shared" / "data"))
CACHE = Path(os.environ.get("EDGE_CL_CACHE", Path.home() / ".cache" / "edge-cl-benchmarks"))


def unpacked(name: str) -> Path:
    """The folder of a data set such as `soli`. Raises FileNotFoundError without its archive."""
    folder = CACHE / "data" / name
    archive = ARCHIVES / f"{name}.tar.xz"
    if not folder.exists():
        if not archive.exists():
            raise FileNotFoundError(f"{archive} is missing; set EDGE_CL_DATA to its folder")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            subprocess.run(["tar", "-xf", archive, "-C", staging], check=True)
            if not folder.exists():  # another process may have been quicker
                Path(staging, name).rename(folder)
    return folder
