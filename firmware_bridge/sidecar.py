"""The small JSON file beside a raw recording that keeps the settings the bytes do not show."""

import json
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Sensor

_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Sidecar:
    sensor: Sensor
    settings: str | None
    """The board's configuration as text."""

    def write(self, recording: Path) -> None:
        text = json.dumps(asdict(self), indent=1)
        sidecar_path(recording).write_text(text + "\n", encoding="utf-8")


def sidecar_path(recording: Path) -> Path:
    return recording.with_name(recording.name + ".json")


def read_sidecar(recording: Path) -> Sidecar | None:
    path = sidecar_path(recording)
    if not path.is_file():
        return None
    try:
        with path.open(encoding="utf-8-sig") as file:
            fields = json.loads(file.read(_MAX_BYTES))
        sidecar = Sidecar(Sensor(**fields["sensor"]), fields["settings"])
        board, chip, firmware, *numbers = astuple(sidecar.sensor)
        texts = (board, chip, firmware, sidecar.settings)
        if not all(isinstance(text, str | None) for text in texts):
            raise TypeError
        if not all(number is None or 1e-4 < number < 3600 for number in numbers):
            raise ValueError
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(
            f"{path} is not the settings file that `record` wrote; restore it or move it away."
        ) from error
    return sidecar
