"""`edge-cl run --listen` and `edge-cl push` as real processes."""

import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from firmware_bridge.virtual import VirtualBoard

WAIT_S = 120


def start(*arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-m", "edge_cl", *map(str, arguments), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def start_push(model: Path, port: str, *options: object) -> subprocess.Popen:
    return start("push", model, "--port", port, *options)


class RunningDevice:
    """A device that watches a virtual board, on which someone claps again and again."""

    def __init__(self, model: Path, port: str, *options: object) -> None:
        self.board = VirtualBoard(gestures=("clap",), running=True, speed=4.0)
        self._arguments = ["run", model, "--threshold", 0, "--listen", port, *options]

    def __enter__(self) -> "RunningDevice":
        with ExitStack() as on_error:
            on_error.enter_context(self.board)
            self._start()
            on_error.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._kill()
        self.board.__exit__(*exception)

    def restart(self) -> None:
        self._kill()
        self._start()

    def still_classifies(self) -> bool:
        """Wait for one more event."""
        self._event.clear()
        return self._event.wait(WAIT_S / 4) and self.process.poll() is None

    def _start(self) -> None:
        self.process = start(*self._arguments, "--source", self.board.source)
        self._event = threading.Event()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()
        if not self._event.wait(WAIT_S) or self.process.poll() is not None:
            raise RuntimeError(f"The device reported no event: {self._kill()}")

    def _read(self) -> None:
        for _ in self.process.stdout:
            self._event.set()
        self.process.wait()
        self._event.set()

    def _kill(self) -> str:
        self.process.kill()
        self._reader.join()
        return self.process.communicate()[1]
