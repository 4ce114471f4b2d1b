"""Optional dependencies, and what to tell someone who lacks one."""

import importlib
from types import ModuleType

from firmware_bridge.errors import UserError

EXTRA_OF_MODULE = {
    "torch": "host",
    "onnx": "host",
    "matplotlib": "host",
    "starlette": "web",
    "uvicorn": "web",
    "ifaddr": "web",
    "segno": "web",
    "paho": "mqtt",
    "cryptography": "mqtt",
    "h5py": "formats",
    "scipy": "formats",
    "acconeer": "a121",
}


def install_advice(error: ModuleNotFoundError) -> str:
    """The line that installs the extra behind `error`, which is raised again if there is none."""
    module = (error.name or "").partition(".")[0]
    if module not in EXTRA_OF_MODULE:
        raise error
    return (
        f"This needs {module}; in your clone of edge-cl, run: "
        f'pip install ".[{EXTRA_OF_MODULE[module]}]"'
    )


def load(module: str) -> ModuleType:
    """Import a module that an extra brings, or that imports one."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(install_advice(error)) from None
