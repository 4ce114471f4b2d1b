"""The link's packets and their framing on the wire, as specified in docs/protocol.md."""

import struct
import zlib
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple

from cobs import cobs

PROTOCOL_VERSION = 1
CHUNK_BYTES = 240  # a packet then fits one COBS block, and 94% of the line is payload
MAX_FRAME_BYTES = 255
MAX_MESSAGE_BYTES = 64 << 20

_HEADER = struct.Struct("<BH")
_CRC = struct.Struct("<I")


class Kind(IntEnum):
    """The host asks; the device answers with the same number plus 0x80, or with FAULT."""

    HELLO = 0x01
    OFFER = 0x02
    PUT = 0x03
    RUN = 0x04
    FETCH = 0x05
    WELCOME = 0x81
    ACCEPT = 0x82
    STORED = 0x83
    RESULT = 0x84
    CHUNK = 0x85
    FAULT = 0xFF


class Fault(IntEnum):
    """Why the device did not do what a packet asked."""

    BUSY = 1
    NO_SESSION = 2
    WRONG_KEY = 3
    TOO_LARGE = 4
    DAMAGED = 5


_FIELDS = {
    Kind.HELLO: struct.Struct("<"),
    Kind.OFFER: struct.Struct("<16sI32s32s"),  # nonce, size, SHA-256, HMAC
    Kind.PUT: struct.Struct("<I"),  # index, then the chunk
    Kind.RUN: struct.Struct("<"),
    Kind.FETCH: struct.Struct("<I"),  # index
    Kind.WELCOME: struct.Struct("<BBB16s"),  # protocol version, has a key, window, challenge
    Kind.ACCEPT: struct.Struct("<I"),  # first missing chunk
    Kind.STORED: struct.Struct("<I"),  # index
    Kind.RESULT: struct.Struct("<I32s32s"),  # size, SHA-256, HMAC
    Kind.CHUNK: struct.Struct("<I"),  # index, then the chunk
    Kind.FAULT: struct.Struct("<B"),  # a Fault
}


class Packet(NamedTuple):
    """One question or answer."""

    kind: Kind
    session: int
    fields: tuple[Any, ...] = ()
    chunk: bytes = b""

    def frame(self) -> bytes:
        """The bytes on the wire. The leading zero ends any junk that came before."""
        body = _HEADER.pack(self.kind, self.session) + _FIELDS[self.kind].pack(*self.fields)
        body += self.chunk
        return b"\0%b\0" % cobs.encode(body + _CRC.pack(zlib.crc32(body)))


class Deframer:
    """Finds the sound packets in a byte stream, however it is cut up or damaged."""

    def __init__(self) -> None:
        self._tail = b""

    def feed(self, data: bytes) -> list[Packet]:
        *frames, tail = (self._tail + data).split(b"\0")
        self._tail = tail[: MAX_FRAME_BYTES + 1]  # enough to know that it is too long
        packets = []
        for frame in frames:
            if 0 < len(frame) <= MAX_FRAME_BYTES:
                with suppress(cobs.DecodeError, struct.error, ValueError):
                    packets.append(_parse(cobs.decode(frame)))
        return packets


def _parse(decoded: bytes) -> Packet:
    body, crc = decoded[: -_CRC.size], decoded[-_CRC.size :]
    if _CRC.pack(zlib.crc32(body)) != crc:
        raise ValueError("wrong CRC")
    number, session = _HEADER.unpack_from(body)
    kind = Kind(number)
    fields = _FIELDS[kind].unpack_from(body, _HEADER.size)
    return Packet(kind, session, fields, body[_HEADER.size + _FIELDS[kind].size :])
