"""A message on its way: cut into chunks, named by its SHA-256, and signed."""

import hashlib
import hmac
from pathlib import Path
from typing import NamedTuple

from firmware_bridge.errors import UserError
from firmware_bridge.link.packets import CHUNK_BYTES

NONCE_BYTES = 16
KEY_BYTES = range(16, 4097)


class Summary(NamedTuple):
    """What identifies a message before it travels."""

    size_bytes: int
    sha256: bytes

    @classmethod
    def of(cls, message: bytes) -> "Summary":
        return cls(len(message), hashlib.sha256(message).digest())

    @property
    def chunks(self) -> int:
        return -(-self.size_bytes // CHUNK_BYTES)

    def signature(self, key: bytes, context: bytes) -> bytes:
        """The HMAC that ties this message to a key and to one moment of one session."""
        signed = context + self.size_bytes.to_bytes(4, "little") + self.sha256
        return hmac.digest(key, signed, "sha256")

    def is_signed(self, key: bytes, context: bytes, signature: bytes) -> bool:
        return hmac.compare_digest(self.signature(key, context), signature)


def request_context(challenge: bytes, nonce: bytes) -> bytes:
    return b"ECL1 request" + challenge + nonce


def reply_context(request_signature: bytes) -> bytes:
    return b"ECL1 reply" + request_signature


def chunk_of(message: bytes, index: int) -> bytes:
    return message[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES]


class Assembly:
    """The chunks of a message that have arrived so far, in any order."""

    def __init__(self, summary: Summary | None = None) -> None:
        self.summary = summary or Summary.of(b"")
        self._chunks: dict[int, bytes] = {}

    def add(self, index: int, chunk: bytes) -> None:
        if index < self.summary.chunks:
            self._chunks[index] = chunk

    def first_missing(self) -> int:
        return next(index for index in range(self.summary.chunks + 1) if index not in self._chunks)

    def take(self) -> bytes | None:
        """Empty the assembly. Gives the message, or None if it is not the one announced."""
        message = b"".join(self._chunks[index] for index in sorted(self._chunks))
        self._chunks.clear()
        return message if Summary.of(message) == self.summary else None


def read_key(path: str | Path | None) -> bytes:
    """The secret in a key file, less the white space around it. With no file, the empty key."""
    if path is None:
        return b""
    cure = 'make one with: python -c "import secrets; print(secrets.token_hex())" > push.key'
    try:
        with Path(path).open("rb") as file:
            content = file.read(KEY_BYTES.stop)
    except OSError as error:
        raise UserError(f"Cannot read the key file {path} ({error.strerror}); {cure}") from error
    key = content.strip()
    if len(key) not in KEY_BYTES or len(content) not in KEY_BYTES:
        raise UserError(
            f"{path} must hold a key of {KEY_BYTES[0]} to {KEY_BYTES[-1]} bytes; {cure}"
        )
    return key
