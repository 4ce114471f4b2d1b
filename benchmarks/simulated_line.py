"""A serial line and its far end on a simulated clock, so that a fault trial takes milliseconds."""

from collections import deque
from concurrent.futures import Future

from firmware_bridge.link.noise import Noise
from firmware_bridge.link.responder import Responder

TICK_S = 0.01
LATENCY_S = 0.008


def at_once(handle):
    """A `submit` for a Responder that does the work before it returns."""

    def submit(request):
        reply = Future()
        reply.set_result(handle(request))
        return reply

    return submit


class SimulatedLine:
    """The host's `Line`, with a Responder at the other end.

    `events` holds (time in s, function) pairs, each called once when its time has come.
    """

    name = "a simulated line"

    def __init__(self, responder: Responder, baud=115_200, noise=None, events=()):
        self.responder = responder
        self.bytes_per_s = baud / 10
        self.noise = noise or Noise()
        self.events = sorted(events, key=lambda event: event[0])
        self.cut_until_s = 0.0
        self.sent = bytearray()
        self.received = bytearray()
        self._now_s = 0.0
        self._down = deque()
        self._up = deque()

    def now_s(self):
        return self._now_s

    def send(self, data):
        self.sent += data
        self._carry(self._down, data)

    def receive(self):
        deadline_s = self._now_s + TICK_S
        while True:
            arrivals = [wire[0][0] for wire in (self._down, self._up) if wire]
            self._now_s = min([deadline_s, *arrivals])
            while self.events and self.events[0][0] <= self._now_s:
                self.events.pop(0)[1]()
            if data := self._arrived(self._down):
                self._carry(self._up, self.responder.feed(data))
            data = self._arrived(self._up)
            if data or self._now_s >= deadline_s:
                self.received += data
                return data

    def cut(self, duration_s):
        self.cut_until_s = self._now_s + duration_s

    def _carry(self, wire, data):
        start_s = max(self._now_s + LATENCY_S, wire[-1][0] if wire else 0.0)
        wire.append((start_s + len(data) / self.bytes_per_s, self.noise.spoil(data)))

    def _arrived(self, wire):
        data = wire.popleft()[1] if wire and wire[0][0] <= self._now_s else b""
        return data if self._now_s >= self.cut_until_s else b""
