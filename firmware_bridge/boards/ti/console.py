"""The dialogue on a TI board's command port."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from serial import Serial

from firmware_bridge.boards.ti.config import SHIPPED, Command, Config
from firmware_bridge.errors import UserError, caution
from firmware_bridge.ports import UNPLUGGED, Wiring, listen, open_port, read_burst, siblings

COMMAND_BAUD = 115_200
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
    "xWR64xx": "gesture-xwr6843aop",  # what an IWR6843AOP calls itself
}


class Console:
    """One line at a time, each waiting for its reply."""

    def __init__(self, port: Serial) -> None:
        self.port = port

    def answers(self) -> bool:
        """Whether an empty line brings the prompt. It also clears junk that the board has read."""
        for _ in range(_TRIES):
            self.port.write(b"\n")
            if _PROMPT in listen(self.port, _PROMPT_S, until=_PROMPT):
                return True
        return False

    def ask(self, line: str) -> str:
        """The board's reply, up to its verdict. A line that arrives garbled is sent again."""
        for _ in range(_TRIES):
            self.port.reset_input_buffer()
            self.port.write(line.encode() + b"\n")
            reply, deadline = "", time.monotonic() + _REPLY_S
            while not ("Done" in reply or _FAILURE.search(reply)) and time.monotonic() < deadline:
                reply += read_burst(self.port).decode("latin-1")
            if not reply.endswith(_PROMPT.decode()):
                reply += listen(self.port, _PROMPT_S, until=_PROMPT).decode("latin-1")
            garbled = "not recognized" in reply and f"'{line.split()[0]}'" not in reply
            if ("Done" in reply or _FAILURE.search(reply)) and not garbled:
                break
        return reply

    def shipped_config(self) -> Config:
        """The gesture configuration for the chip that the board says it has."""
        match = re.search(r"Platform\s*: *(\w+)", self.ask("version"))
        name = _CONFIG_OF_PLATFORM.get(match[1]) if match else None
        if name is None:
            chip = match[1] if match else "its chip"
            raise UserError(f"The board is stopped, and no .cfg is shipped for {chip}; pass --cfg.")
        caution(f"Starting the board with the shipped {name}; pass --cfg to use your own.")
        return Config.read(name)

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
                self.port.write(f"{stop}\n".encode())
                listen(self.port, 2 * _PROMPT_S, until=b"Done")

    def _send(self, command: Command, config: Config) -> None:
        if command.words[0] == "baudRate":  # its reply is lost in the change of rate
            self.port.write(f"{command}\n".encode())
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


def no_console(wiring: Wiring, data: Serial) -> UserError:
    """Why a silent board cannot be started."""
    others = _candidates(wiring)
    if _console_on(data, COMMAND_BAUD):
        if not others:
            return UserError(
                f"{wiring.port} is a command port; name the board's other port as the source and "
                "this one as --command-port. For an xWRL6432, which has one port, pass --cfg."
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


def _candidates(wiring: Wiring) -> list[str]:
    return [wiring.command_port] if wiring.command_port else siblings(wiring.port)


def _console_on(port: Serial, baud: int) -> Console | None:
    before, port.baudrate = port.baudrate, baud
    if (console := Console(port)).answers():
        return console
    port.baudrate = before
    return None
