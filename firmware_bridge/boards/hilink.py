"""What Hi-Link's boards share: their rates and their set-up commands."""

import struct

from serial import Serial

from firmware_bridge.ports import listen

BAUDS = (256_000, 115_200, 460_800, 230_400, 57_600, 38_400, 19_200, 9_600)
COMMAND_START, COMMAND_END = b"\xfd\xfc\xfb\xfa", b"\x04\x03\x02\x01"
ENTER_SETUP, LEAVE_SETUP, ENGINEERING_ON = 0x00FF, 0x00FE, 0x0062
REPLY = 0x0100
_REPLY_TIMEOUT_S = 0.5
_TRIES = 2


def wrap(word: int, arguments: bytes = b"") -> bytes:
    """A command or a reply as it goes on the wire."""
    return COMMAND_START + struct.pack("<HH", 2 + len(arguments), word) + arguments + COMMAND_END


def command(port: Serial, word: int, arguments: bytes = b"") -> bool:
    """Send a command and say whether the board accepted it. Reports may precede the reply."""
    accepted = struct.pack("<HH", word + REPLY, 0)
    for _ in range(_TRIES):
        port.write(wrap(word, arguments))
        replies = listen(port, _REPLY_TIMEOUT_S, until=accepted).split(COMMAND_START)[1:]
        if any(reply[2:6] == accepted for reply in replies):
            return True
    return False
