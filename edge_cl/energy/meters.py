"""The power sensors that Linux devices carry. They are only ever read."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from firmware_bridge.errors import UserError

SYS = Path("/sys")
JETSON_INPUTS = ("VDD_IN", "POM_5V_IN")
"""Either of these feeds all the other rails of its module."""
JETSON_INNER = "VDDQ_VDD2_1V8AO"
"""On an AGX Orin, a part of VIN_SYS_5V0."""
INA2XX = ("ina219", "ina220", "ina226", "ina230", "ina231")
UNSTATED_INTERVAL_S = 0.1
_PMIC_LINE = re.compile(r"(\S+)_([AV]) (?:current|volt)\(\d+\)=(-?\d+\.\d+)[AV]")


class MeterError(UserError):
    """A meter is there but cannot be read."""


@dataclass(frozen=True)
class Meter:
    kind: str
    """What `--meter` calls it."""
    rail: str
    """What it measures."""
    interval_s: float
    """How often it has a new reading."""
    source: Callable[[], float] = field(repr=False)
    wraps_j: float | None = None
    """Set for a counter of joules, which starts again at this value. Other meters read watts."""

    def read(self) -> float:
        try:
            return self.source()
        except PermissionError as error:
            raise MeterError(
                f"Only root may read {error.filename}; run `sudo chmod a+r {error.filename}`."
            ) from None
        except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
            raise MeterError(
                f"The {self.kind} meter cannot be read ({error}); see docs/energy.md."
            ) from None


@dataclass(frozen=True)
class Survey:
    meters: list[Meter]
    """Those that answer, the one that covers most of the device first."""
    problems: list[str]
    """Why others do not."""

    def chosen(self, kind: str | None = None) -> Meter | None:
        meters = [meter for meter in self.meters if kind in (None, meter.kind)]
        if kind and not meters:
            found = ", ".join(meter.kind for meter in self.meters) or "none"
            raise UserError(f"No {kind} meter answers (found: {found}); run `edge-cl doctor`.")
        return meters[0] if meters else None


def survey() -> Survey:
    """Find the meters, and read each once."""
    found = Survey([], [])
    for finder in (_jetson, _ina2xx, _pmic, _rapl):
        try:
            for meter in finder():
                meter.read()
                found.meters.append(meter)
        except MeterError as error:
            found.problems.append(str(error))
        except (OSError, ValueError) as error:
            found.problems.append(f"A power sensor cannot be read ({error}); try it as root.")
    return found


@cache
def find_meter() -> Meter | None:
    """The device's best meter, looked for once."""
    return survey().chosen()


def _text(path: Path) -> str:
    return path.read_text().strip()


def _number(path: Path) -> float:
    return float(_text(path).split()[0])


def _interval_s(folder: Path) -> float:
    path = folder / "update_interval"
    return max(_number(path), 1) / 1e3 if path.exists() else UNSTATED_INTERVAL_S


def _named(pattern: str, *names: str) -> list[Path]:
    """The folders of the devices with one of these names. Their numbers vary from boot to boot."""
    return [path.parent for path in sorted(SYS.glob(f"{pattern}/name")) if _text(path) in names]


def _jetson() -> Iterator[Meter]:
    """INA3221: millivolts and milliamperes, in hwmon from JetPack 5 and in iio before."""
    layouts = [
        (folder, n, "in{}_label", "in{}_input", "curr{}_input")
        for folder in _named("class/hwmon/*", "ina3221")
        for n in (1, 2, 3)
    ] + [
        (folder, n, "rail_name_{}", "in_voltage{}_input", "in_current{}_input")
        for device in _named("bus/i2c/devices/*", "ina3221x", "ina3221")
        for folder in sorted(device.glob("iio:device*"))
        for n in (0, 1, 2)
    ]
    rails = {}
    for folder, n, *names in layouts:
        label, *readings = (folder / name.format(n) for name in names)
        if label.exists() and _text(label) not in ("NC", JETSON_INNER):
            rails[_text(label)] = readings
    if not rails:
        return
    total = [name for name in JETSON_INPUTS if name in rails][:1] or list(rails)

    def watts() -> float:
        return sum(_number(rails[name][0]) * _number(rails[name][1]) for name in total) / 1e6

    interval_s = max(_interval_s(rails[name][0].parent) for name in total)
    yield Meter("ina3221", " + ".join(total), interval_s, watts)


def _ina2xx() -> Iterator[Meter]:
    """The rail names the shunt, as the driver's default is a tenth of most breakout boards'."""

    def meter(folder: Path) -> Meter:
        rail = f"{folder.name}, {_number(folder / 'shunt_resistor') / 1e3:g} mΩ shunt"
        power = folder / "power1_input"
        return Meter(
            _text(folder / "name"), rail, _interval_s(folder), lambda: _number(power) / 1e6
        )

    return map(meter, _named("class/hwmon/*", *INA2XX))


def _pmic() -> Iterator[Meter]:
    """Raspberry Pi 5. Earlier boards have `vcgencmd` too, but not this command."""
    if not (program := shutil.which("vcgencmd")):
        return

    def answer() -> str:
        done = subprocess.run([program, "pmic_read_adc"], capture_output=True, text=True, timeout=2)
        return done.stdout + done.stderr

    def watts() -> float:
        return pmic_watts(answer())

    try:
        if "not registered" in answer():
            return
    except subprocess.TimeoutExpired:
        raise MeterError("vcgencmd does not answer; check that it works by itself.") from None
    yield Meter("pmic", "all PMIC rails (not USB or HATs)", 0.05, watts)


def pmic_watts(answer: str) -> float:
    """The sum over the rails in `vcgencmd pmic_read_adc` that have both readings."""
    values = {(rail, unit): float(value) for rail, unit, value in _PMIC_LINE.findall(answer)}
    rails = [rail for rail, unit in values if unit == "A" and (rail, "V") in values]
    if not rails:
        said = " ".join(answer.split())[:80]
        raise MeterError(f"vcgencmd said {said!r}; run `sudo usermod -aG video $USER`.")
    return sum(values[rail, "A"] * values[rail, "V"] for rail in rails)


def _rapl() -> Iterator[Meter]:
    """The packages of Intel and AMD processors. Other zones contain them or lie within them."""
    zones: dict[str, Path] = {}
    for path in sorted(SYS.glob("class/powercap/intel-rapl:*/name")):
        # The dies of one AMD package may each show the whole package's counter.
        if package := re.match(r"package-\d+", _text(path)):
            zones.setdefault(package[0], path.parent)
    if not zones:
        return
    range_uj = _number(next(iter(zones.values())) / "max_energy_range_uj")

    def joules() -> float:
        # Modulo the range, which packages share, the sum is one counter that wraps.
        return sum(_number(zone / "energy_uj") for zone in zones.values()) % range_uj / 1e6

    yield Meter("rapl", " + ".join(zones), 0.001, joules, range_uj / 1e6)
