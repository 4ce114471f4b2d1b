"""What `run --listen` starts."""

from collections.abc import Callable
from pathlib import Path

from edge_cl.model import Model
from edge_cl.sync.device import Device
from firmware_bridge.link.lines import BAUD
from firmware_bridge.link.server import Server
from firmware_bridge.link.transfer import read_key


class Listener(Server):
    """Takes pushes for a model file in the background, until closed. Use it in a `with`.

    `port` is a serial port, or socket://HOST:PORT to listen on. `Device` explains the callbacks;
    `on_change` gets an empty summary when the file already held what was asked for.
    """

    def __init__(
        self,
        model_path: str | Path,
        port: str,
        key_file: str | Path | None = None,
        baud: int = BAUD,
        on_change: Callable[[str], object] = lambda summary: None,
        vet: Callable[[Model], object] = lambda model: None,
    ) -> None:
        super().__init__(port, Device(model_path, on_change, vet).handle, read_key(key_file), baud)

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
