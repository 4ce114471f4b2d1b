"""The host's end of the link: all timing, retries and resumption, on any `Line`."""

import secrets
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Protocol

from firmware_bridge.errors import UserError
from firmware_bridge.link.packets import (
    CHUNK_BYTES,
    MAX_FRAME_BYTES,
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

PATIENCE_S = 20.0
TURNAROUND_S = 0.1
MAX_WORK_S = 600.0
MAX_SESSIONS = 20

Progress = Callable[[int, int], None]
"""Told the bytes moved and the size of the message that is moving."""


class Line(Protocol):
    """A byte pipe that may lose, repeat or alter bytes, and the clock that goes with it."""

    name: str
    bytes_per_s: float

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """Whatever has arrived, as soon as anything has; empty after a short wait."""

    def now_s(self) -> float: ...


class NoAnswer(UserError):
    """The device stayed silent for longer than the caller would wait."""


class _SessionLost(Exception):
    """The device restarted, or a message failed its SHA-256."""


class Caller:
    """Sends a request and returns the device's reply, both whole and authentic.

    A device that restarts before its reply has arrived gets the request again, so requests must
    be safe to repeat.
    """

    def __init__(
        self,
        line: Line,
        key: bytes = b"",
        patience_s: float = PATIENCE_S,
        random_bytes: Callable[[int], bytes] = secrets.token_bytes,
    ) -> None:
        self.line = line
        self._key = key
        self._patience_s = patience_s
        self._random_bytes = random_bytes
        self._retry_s = TURNAROUND_S + 2 * MAX_FRAME_BYTES / line.bytes_per_s
        self._deframer = Deframer()
        self._inbox: deque[Packet] = deque()
        self._session = int.from_bytes(random_bytes(2), "little")
        self._window = 1
        self._reply = Assembly()

    def call(self, request: bytes, progress: Progress = lambda done, total: None) -> bytes:
        if len(request) > MAX_MESSAGE_BYTES:
            raise _too_large("The update")
        for _ in range(MAX_SESSIONS):
            with suppress(_SessionLost):
                return self._fetch(self._run(self._send(request, progress)), progress)
        raise NoAnswer(
            f"The device on {self.line.name} started over {MAX_SESSIONS} times; check its power, "
            "and that nothing else is talking to it."
        )

    def _send(self, request: bytes, progress: Progress) -> bytes:
        """Open a session and send what the device lacks of the request. Gives its signature."""
        summary, nonce = Summary.of(request), self._random_bytes(NONCE_BYTES)
        signature = summary.signature(self._key, request_context(self._greet(), nonce))
        (first,) = self._ask(Kind.OFFER, nonce, *summary, signature).fields
        for _ in self._move(Kind.PUT, summary, first, progress, request):
            pass
        return signature

    def _greet(self) -> bytes:
        self._session = (self._session + 1) % 0x10000
        version, has_key, window, challenge = self._ask(Kind.HELLO).fields
        if version != PROTOCOL_VERSION:
            raise UserError(
                f"The device speaks protocol {version} and this end {PROTOCOL_VERSION}; "
                "install the same release on both."
            )
        if has_key and not self._key:
            raise UserError("The device asks for a key; give its key file with --key.")
        if self._key and not has_key:
            raise UserError("The device has no key, so it cannot be trusted; start it with --key.")
        self._window = max(window, 1)
        return bytes(challenge)

    def _run(self, request_signature: bytes) -> Summary:
        """Wait for the device to carry out the request. Gives the summary of its reply."""
        deadline_s = self.line.now_s() + MAX_WORK_S
        while (answer := self._ask(Kind.RUN)).kind != Kind.RESULT:
            if self.line.now_s() > deadline_s:
                raise NoAnswer(f"The device is still busy after {MAX_WORK_S:.0f} s; see its log.")
            self._listen()
        size_bytes, sha256, signature = answer.fields
        summary = Summary(size_bytes, sha256)
        if not summary.is_signed(self._key, reply_context(request_signature), signature):
            raise UserError("The reply was not signed with this key; check who is on the line.")
        if size_bytes > MAX_MESSAGE_BYTES:
            raise _too_large("The device's reply")
        return summary

    def _fetch(self, summary: Summary, progress: Progress) -> bytes:
        if self._reply.summary != summary:
            self._reply = Assembly(summary)
        for answer in self._move(Kind.FETCH, summary, self._reply.first_missing(), progress):
            self._reply.add(answer.fields[0], answer.chunk)
        reply = self._reply.take()
        if reply is None:
            raise _SessionLost
        return reply

    def _move(
        self, kind: Kind, summary: Summary, first: int, progress: Progress, message: bytes = b""
    ) -> Iterator[Packet]:
        """Ask about every chunk from `first` on, a window at a time. Yields each answer once."""
        waiting = deque(range(first, summary.chunks))
        flying: dict[int, Packet] = {}  # in the order sent
        done = first
        while waiting or flying:
            while waiting and len(flying) < self._window:
                index = waiting.popleft()
                flying[index] = Packet(kind, self._session, (index,), chunk_of(message, index))
                self.line.send(flying[index].frame())
            answer = self._await(flying[next(reversed(flying))])
            if answer.fields[0] in flying:
                # A line keeps its order, so whatever was sent earlier and is unanswered is lost.
                sent = list(flying)
                lost = sent[: sent.index(answer.fields[0])]
                waiting.extendleft(reversed(lost))
                for index in (*lost, answer.fields[0]):
                    del flying[index]
                done += 1
                progress(min(done * CHUNK_BYTES, summary.size_bytes), summary.size_bytes)
                yield answer

    def _ask(self, kind: Kind, *fields: Any) -> Packet:
        question = Packet(kind, self._session, fields)
        self.line.send(question.frame())
        return self._await(question)

    def _await(self, question: Packet) -> Packet:
        """The next answer to a question of this kind, repeating the question after each silence."""
        asked_s = started_s = self.line.now_s()
        while True:
            while self._inbox:
                answer = self._inbox.popleft()
                if answer.session == self._session and _answers(question.kind, answer):
                    return answer
            now_s = self.line.now_s()
            if now_s - started_s > self._patience_s:
                raise NoAnswer(
                    f"No answer on {self.line.name} for {self._patience_s:g} s; check the cable, "
                    "that the device runs with --listen, and that both ends use one baud rate."
                )
            if now_s - asked_s >= self._retry_s:
                self.line.send(question.frame())
                asked_s = now_s
            self._listen()

    def _listen(self) -> None:
        self._inbox.extend(self._deframer.feed(self.line.receive()))


def _answers(asked: Kind, answer: Packet) -> bool:
    """Whether a packet answers this kind of question. Raises for a fault that ends the session."""
    if answer.kind != Kind.FAULT:
        return answer.kind == asked | 0x80
    (fault,) = answer.fields
    if fault == Fault.BUSY:
        return asked == Kind.RUN
    if fault == Fault.WRONG_KEY:
        raise UserError("The device has another key; use the same key file on both ends.")
    if fault == Fault.TOO_LARGE:
        raise UserError("The update is more than the device takes; copy the model file to it.")
    raise _SessionLost


def _too_large(subject: str) -> UserError:
    return UserError(
        f"{subject} is over the link's limit of {MAX_MESSAGE_BYTES >> 20} MiB; "
        "copy the model file instead."
    )
