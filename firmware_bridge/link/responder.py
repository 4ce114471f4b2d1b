"""The device's end of the link. It only answers, so it needs no clock and does no I/O."""

import secrets
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from firmware_bridge.link.packets import (
    MAX_MESSAGE_BYTES,
    PROTOCOL_VERSION,
    Deframer,
    Fault,
    Kind,
    Packet,
)
from firmware_bridge.link.transfer import (
    NONCE_BYTES,
    Assembly,
    Summary,
    chunk_of,
    reply_context,
    request_context,
)

WINDOW_PACKETS = 16  # 4 kB, which a Linux serial driver holds while its reader is busy


@dataclass
class _Session:
    """One request and its reply."""

    number: int
    challenge: bytes
    signature: bytes = b""
    """Of the request; empty until an offer is accepted."""
    request: Assembly = field(default_factory=Assembly)
    reply: Future[bytes] | None = None

    def answer(self, kind: Kind, *fields: Any, chunk: bytes = b"") -> Packet:
        return Packet(kind, self.number, fields, chunk)


class Responder:
    """Receives requests, hands each whole and authentic one to `submit`, and serves the reply."""

    def __init__(
        self,
        submit: Callable[[bytes], Future[bytes]],
        key: bytes = b"",
        random_bytes: Callable[[int], bytes] = secrets.token_bytes,
    ) -> None:
        self._submit = submit
        self._key = key
        self._random_bytes = random_bytes
        self._deframer = Deframer()
        self._session: _Session | None = None
        self._resumable = Assembly()  # the last long request, which outlives its session
        self._job: Future[bytes] | None = None
        self.trusted_packets = 0
        """How many packets came in sessions that had shown the key."""

    def feed(self, data: bytes) -> bytes:
        """Take bytes from the line, and give those to send back."""
        answers = (self._answer(packet) for packet in self._deframer.feed(data))
        return b"".join(answer.frame() for answer in answers if answer)

    def hang_up(self) -> None:
        """End the session, so that whoever connects next cannot continue it."""
        self._session = None

    def _answer(self, packet: Packet) -> Packet | None:
        if packet.kind >= Kind.WELCOME:
            return None  # our own answer, on a line that echoes
        if packet.kind == Kind.HELLO:
            return self._welcome(packet.session)
        session = self._session
        if session and session.number == packet.session:
            if packet.kind == Kind.OFFER:
                return self._accept(session, *packet.fields)
            if session.signature and (answer := self._serve(session, packet)):
                self.trusted_packets += 1
                return answer
        return Packet(Kind.FAULT, packet.session, (Fault.NO_SESSION,))

    def _welcome(self, number: int) -> Packet:
        session = self._session
        if not session or session.number != number or session.signature:
            session = self._session = _Session(number, self._random_bytes(NONCE_BYTES))
        return session.answer(
            Kind.WELCOME, PROTOCOL_VERSION, bool(self._key), WINDOW_PACKETS, session.challenge
        )

    def _accept(
        self, session: _Session, nonce: bytes, size_bytes: int, sha256: bytes, signature: bytes
    ) -> Packet:
        summary = Summary(size_bytes, sha256)
        if not summary.is_signed(self._key, request_context(session.challenge, nonce), signature):
            return session.answer(Kind.FAULT, Fault.WRONG_KEY)
        if session.signature not in (b"", signature):
            return session.answer(Kind.FAULT, Fault.NO_SESSION)
        if size_bytes > MAX_MESSAGE_BYTES:
            return session.answer(Kind.FAULT, Fault.TOO_LARGE)
        session.signature = signature
        if summary.chunks <= 1:
            session.request = Assembly(summary)  # a short question must not cost a half-sent push
        else:
            if self._resumable.summary != summary:
                self._resumable = Assembly(summary)
            session.request = self._resumable
        return session.answer(Kind.ACCEPT, session.request.first_missing())

    def _serve(self, session: _Session, packet: Packet) -> Packet | None:
        if packet.kind == Kind.RUN:
            return self._run(session)
        (index,) = packet.fields
        if packet.kind == Kind.PUT:
            session.request.add(index, packet.chunk)
            return session.answer(Kind.STORED, index)
        if session.reply and session.reply.done():
            return session.answer(Kind.CHUNK, index, chunk=chunk_of(session.reply.result(), index))
        return None

    def _run(self, session: _Session) -> Packet:
        if self._job and not self._job.done():
            return session.answer(Kind.FAULT, Fault.BUSY)
        if not session.reply:
            request = session.request.take()
            if request is None:
                return session.answer(Kind.FAULT, Fault.DAMAGED)
            session.reply = self._job = self._submit(request)
            return session.answer(Kind.FAULT, Fault.BUSY)
        summary = Summary.of(session.reply.result())
        signature = summary.signature(self._key, reply_context(session.signature))
        return session.answer(Kind.RESULT, *summary, signature)
