"""The dialogue on a TI board's command port."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from serial import Serial

from firmware_bridge.boards.ti.config import SHIPPED, Command, Config
from firmware_bridge.errors import UserError
from firmware_bridge.patience import Patience
from firmware_bridge.ports import (
    READ_TIMEOUT_S,
    UNPLUGGED,
    Wiring,
    listen,
    open_port,
    read_burst,
    siblings,
)

COMMAND_BAUD, FAST_COMMAND_BAUD = 115_200, 1_250_000
CHARACTER_S = 1e-3
"""Above its first rate an xWRL drops characters that come closer together than this."""
_PROMPT = b":/>"
_PROMPT_S, _REPLY_S, _POLL_S, _SWITCH_S = 0.4, 2.0, 0.05, 0.1
_TRIES = 2
_FAILURE = re.compile(r"(Error\b|Exception:|'[^\r\n]*' is not recognized)[^\r\n]*[\r\n]")
_NOT_IN_EVERY_RELEASE = ("calibData", "bpmCfg")
_CONFIG_OF_PLATFORM = {
    "xWR14xx": "gesture-xwr1443",
    "xWR18xx": "gesture-xwr1843",
    "xWR68xx": "gesture-xwr6843",
    "xWR68xx_AOP": "gesture-xwr6843aop",
    "xWR64xx": "gesture-xwr6843",  # the demo that needs no DSP, built for antennas on the board
}


class Console:
    """One line at a time, each waiting for its reply."""

    def __init__(self, port: Serial) -> None:
        self.port = port

    def write(self, line: str) -> None:
        data = line.encode() + b"\n"
        if self.port.baudrate == COMMAND_BAUD:
            self.port.write(data)
            return
        for byte in data:
            self.port.write(bytes([byte]))
            self.port.flush()
            time.sleep(CHARACTER_S)

    def answers(self) -> bool:
        """Whether an empty line brings the prompt. It also clears junk that the board has read."""
        for _ in range(_TRIES):
            self.write("")
            if _PROMPT in listen(self.port, _PROMPT_S, until=_PROMPT):
                return True
        return False

    def ask(self, line: str) -> str:
        """The board's reply, up to its verdict. A line that arrives garbled is sent again."""
        for _ in range(_TRIES):
            self.port.reset_input_buffer()
            self.write(line)
            reply, patience = "", Patience(_REPLY_S, READ_TIMEOUT_S)
            while not ("Done" in reply or _FAILURE.search(reply) or patience.is_spent()):
                reply += read_burst(self.port).decode("latin-1")
            if not reply.endswith(_PROMPT.decode()):
                reply += listen(self.port, _PROMPT_S, until=_PROMPT).decode("latin-1")
            garbled = "not recognized" in reply and f"'{line.split()[0]}'" not in reply
            if ("Done" in reply or _FAILURE.search(reply)) and not garbled:
                break
        return reply

    def platform(self) -> str | None:
        """What the firmware calls its chip, such as xWR68xx."""
        match = re.search(r"Platform\s*: *(\w+)", self.ask("version"))
        return match[1] if match else None

    def shipped_config(self) -> Config:
        """The gesture configuration for the chip that the board says it has."""
        platform = self.platform() or "its chip"
        if _has_one_port(platform):
            raise _one_port(platform, str(self.port.port))
        if platform not in _CONFIG_OF_PLATFORM:
            raise UserError(
                f"The board is stopped, and no .cfg is shipped for {platform}; pass --cfg."
            )
        return Config.read(_CONFIG_OF_PLATFORM[platform])

    @contextmanager
    def running(self, config: Config, data_port: Serial) -> Iterator[None]:
        """Set the sensor up and start it; stop it afterwards."""
        stop = "sensorStop 0" if config.low_power_sdk else "sensorStop"
        *commands, start = config.commands
        if start.words[0] != "sensorStart":
            commands, start = config.commands, Command(start.line + 1, ["sensorStart"])
        try:
            if commands[0].words[0] != "sensorStop":
                self.ask(stop)
            for command in commands:
                self._send(command, config)
            data_port.reset_input_buffer()  # frames from the settings before
            self._send(start, config)
            yield
        finally:
            with suppress(*UNPLUGGED):  # and no long wait for a board that has halted
                self.write(stop)
                listen(self.port, 2 * _PROMPT_S, until=b"Done")

    def _send(self, command: Command, config: Config) -> None:
        if command.words[0] == "baudRate":  # its reply is lost in the change of rate
            self.write(str(command))
            time.sleep(_SWITCH_S)
            self.port.baudrate = config.baud or COMMAND_BAUD
            self.answers()
            return
        reply = self.ask(str(command))
        failure = _FAILURE.search(reply)
        if "Done" in reply and not failure:
            return
        where = f"line {command.line} of {config.name}, `{command}`"
        if failure is None:
            raise UserError(f"The board did not answer {where}; press its reset button.")
        said = " ".join(failure[0].split())
        if "Exception" in said:
            raise UserError(
                f"The board's firmware halted at {where} ({said}); press its reset button. "
                "A change of channelCfg, adcCfg or lowPower needs that."
            )
        shipped = (SHIPPED / f"{config.name}.cfg").is_file()
        if not (shipped and "not recognized" in said and command.words[0] in _NOT_IN_EVERY_RELEASE):
            raise UserError(
                f"The board refused {where} ({said}); "
                "use a .cfg made for the SDK release and demo that are flashed."
            )


@contextmanager
def find_console(wiring: Wiring, data: Serial, config: Config | None) -> Iterator[Console | None]:
    """The first to answer of the port that was named and the data port's siblings."""
    if config and config.low_power_sdk:
        yield _console_on(data, COMMAND_BAUD) or _console_on(data, config.baud or COMMAND_BAUD)
        return
    if wiring.command_port == wiring.port:
        raise UserError(f"{wiring.port} is named twice; give the other port as --command-port.")
    for path in _candidates(wiring):
        with open_port(path, COMMAND_BAUD, _POLL_S) as port:
            if console := _console_on(port, COMMAND_BAUD):
                yield console
                return
    yield None


def no_console(wiring: Wiring, data: Serial, config: Config | None) -> UserError:
    """Why a silent board cannot be started."""
    others = _candidates(wiring)
    if config and config.low_power_sdk:
        return _no_low_power_console(wiring.port, others, config)
    if console := _console_on(data, COMMAND_BAUD) or _console_on(data, FAST_COMMAND_BAUD):
        if _has_one_port(platform := console.platform() or ""):
            return _one_port(platform, wiring.port)
        if not others:
            return UserError(
                f"{wiring.port} is a command port; name the board's other port as the source and "
                "this one as --command-port."
            )
        return UserError(
            f"The ports are swapped: {wiring.port} takes commands; use --source ti:{others[0]}"
            + (f" --command-port {wiring.port}." if wiring.command_port else ".")
        )
    if not others:
        return UserError(
            f"{wiring.port} is silent, and no command port is known to start the board through; "
            "name it with --command-port."
        )
    return UserError(
        f"{wiring.port} is silent and {others[0]} does not answer commands; press the board's "
        "reset button, and check that its switches are not set for flashing."
    )


def _no_low_power_console(named: str, others: list[str], config: Config) -> UserError:
    for path in others:
        with open_port(path, COMMAND_BAUD, _POLL_S) as port:
            if console := _console_on(port, COMMAND_BAUD) or _console_on(port, FAST_COMMAND_BAUD):
                if _has_one_port(platform := console.platform() or "another chip"):
                    return _one_port(platform, path)
                return UserError(f"{config.name} is for an xWRL, not {platform}; use another .cfg.")
    return UserError(
        f"{named} does not answer commands. An xWRL uses only the first of its two ports; "
        "name that one, and press the board's reset button."
    )


def _has_one_port(platform: str) -> bool:
    return platform[1:4] == "WRL"


def _one_port(platform: str, port: str) -> UserError:
    return UserError(
        f"An {platform} takes commands and sends frames on one port; "
        f"use --source ti:{port}, with a --cfg made for it."
    )


def _candidates(wiring: Wiring) -> list[str]:
    return [wiring.command_port] if wiring.command_port else siblings(wiring.port)


def _console_on(port: Serial, baud: int) -> Console | None:
    before, port.baudrate = port.baudrate, baud
    if (console := Console(port)).answers():
        return console
    port.baudrate = before
    return None
