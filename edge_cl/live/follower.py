"""Follows a model file, so that the newest version is always ready to judge."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from edge_cl.learner import Learner
from edge_cl.live.judge import Judge
from edge_cl.model import Model
from edge_cl.storage.model_file import Version
from firmware_bridge.errors import UserError

POLL_S = 0.4
SETTLING_S = 10.0
"""The file is opened at each poll for this long after it is touched, as a save ends later than
its last write. Otherwise it is opened only this often."""

log = logging.getLogger("edge_cl.live")


class Ready(NamedTuple):
    judge: Judge
    version: Version


class Follower:
    """Polls on a thread of its own. `vet` may refuse a model; `fail` gets what ends the thread."""

    def __init__(
        self, learner: Learner, vet: Callable[[Model], None], fail: Callable[[Exception], None]
    ) -> None:
        self._learner, self._vet, self._fail = learner, vet, fail
        self._lock, self._closed = threading.Lock(), threading.Event()
        self.ready = self._prepared()
        self.problem: str | None = None
        self._path = os.fspath(learner.path)
        self._stamp: object = None
        self._touched_s = self._opened_s = -math.inf
        self._thread = threading.Thread(target=self._poll, name="model follower", daemon=True)
        self._thread.start()

    def refresh(self) -> None:
        """Take up the newest model in the file, waiting for a save that is under way."""
        if self._closed.is_set():
            return
        while self._learner.history()[-1].id != self._learner.version.id:
            if not self._learner.refresh():
                time.sleep(0.02)
        self._take_up()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _prepared(self) -> Ready:
        model, version = self._learner.model, self._learner.version
        self._vet(model)
        return Ready(Judge(model), version)

    def _take_up(self) -> None:
        with self._lock:
            if self._learner.model is not self.ready.judge.model:
                self.ready = judge, version = self._prepared()
                classes = len(judge.model.names)
                log.info("Now running version %d, with %d classes.", version.number, classes)

    def _may_have_changed(self) -> bool:
        status, now_s = os.stat(self._path), time.monotonic()  # noqa: PTH116  (quicker)
        if self._stamp != (stamp := (status.st_ino, status.st_size, status.st_ctime_ns)):
            age_s = 0 if self._stamp else max(time.time() - status.st_ctime, 0)
            self._stamp, self._touched_s = stamp, now_s - age_s
        due = now_s < self._touched_s + SETTLING_S or now_s > self._opened_s + SETTLING_S
        if due := due or self.problem is not None:
            self._opened_s = now_s
        return due

    def _poll(self) -> None:
        try:
            while not self._closed.wait(POLL_S):
                try:
                    if self._may_have_changed():
                        self._learner.refresh()
                    self._take_up()
                    self.problem = None
                except (UserError, OSError) as error:
                    problem = f"Keeping the model that is running. {error}"
                    if problem != self.problem:
                        log.warning(problem)
                    self.problem = problem
        except Exception as error:
            self._fail(error)
