"""Serves the page from a thread of its own. The radar loop never waits for it."""

import io
import socket
import threading
from ipaddress import ip_address
from urllib.parse import quote

import uvicorn

from edge_cl.live import Controller
from edge_cl.web.access import listen, new_token, places
from edge_cl.web.api import Api
from edge_cl.web.app import application
from firmware_bridge.errors import UserError
from firmware_bridge.simulator import Simulation

LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
MOST_CONNECTIONS = 100


class Page:
    """Serves a controller until closed, while the caller iterates that controller.

    Port 0 picks a free one. Any `host` but loopback gets a new `token` unless one is given, and
    `links` carry it. With a `simulation`, the page has buttons that direct its person.
    """

    def __init__(
        self,
        controller: Controller,
        host: str = "127.0.0.1",
        port: int = 0,
        simulation: Simulation | None = None,
        token: str | None = None,
    ) -> None:
        if not controller.source.is_live:
            raise UserError(
                "A recording is read too fast to watch; play it with `edge-cl virtual-board FILE` "
                "and give the source that this prints."
            )
        listener = listen(host, port)
        address, port = listener.getsockname()[:2]
        names, query = {*LOOPBACK_NAMES, host}, ""
        self.token = token or (None if ip_address(address).is_loopback else new_token())
        if self.token:
            machine = socket.gethostname()
            names |= {machine, f"{machine.partition('.')[0]}.local"}
            query = f"?token={quote(self.token)}"
        self.links = [f"http://{place}:{port}/{query}" for place in places(address)]
        config = uvicorn.Config(
            application(Api(controller, simulation), names, self.token),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MOST_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="web", daemon=True
        )
        self._thread.start()

    def qr_code(self) -> str:
        """The first link, for a phone's camera to read off a terminal."""
        import segno  # 3 MB, which a service never needs

        segno.make_qr(self.links[0]).terminal(text := io.StringIO(), compact=True)
        return text.getvalue()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
