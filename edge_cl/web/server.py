"""Serves the page from a thread of its own. The radar loop never waits for it."""

import io
import secrets
import socket
import threading
from ipaddress import ip_address

import ifaddr
import segno
import uvicorn

from edge_cl.live import Controller
from edge_cl.web.api import Api
from edge_cl.web.app import application
from firmware_bridge.errors import UserError
from firmware_bridge.simulator import Simulation

LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
MOST_CONNECTIONS = 100


class Page:
    """Serves a controller until closed, while the caller iterates that controller.

    Port 0 picks a free one. Any `host` but loopback gets a `token`, which `links` carry. With a
    `simulation`, the page has buttons that direct its person.
    """

    def __init__(
        self,
        controller: Controller,
        host: str = "127.0.0.1",
        port: int = 0,
        simulation: Simulation | None = None,
    ) -> None:
        if not controller.source.is_live:
            raise UserError(
                "A recording is read too fast to watch; play it with `edge-cl virtual-board FILE` "
                "and give the source that this prints."
            )
        listener = _listen(host, port)
        address, port = listener.getsockname()[:2]
        names, query = {*LOOPBACK_NAMES, host}, ""
        self.token = None if ip_address(address).is_loopback else secrets.token_urlsafe(16)
        if self.token:
            machine = socket.gethostname()
            names |= {machine, f"{machine.partition('.')[0]}.local"}
            query = f"?token={self.token}"
        self.links = [f"http://{place}:{port}/{query}" for place in _places(address)]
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
        segno.make_qr(self.links[0]).terminal(text := io.StringIO(), compact=True)
        return text.getvalue()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UserError(
            f"The page cannot be served on {host!r}, port {port}: {reason}; choose another "
            "--web-port, or an address of this machine as --web-host."
        ) from None
    # Else an answer's body waits 40 ms for the browser to acknowledge its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _places(address: str) -> list[str]:
    """How a link spells the address, or each of this machine's if that stands for them all."""
    bound = ip_address(address)
    found = [bound]
    if bound.is_unspecified:
        own = [ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips]
        found = [ip_address(ip if isinstance(ip, str) else ip[0]) for ip in own]
        found = [ip for ip in found if ip.version == bound.version and not ip.is_link_local]
        found = [ip for ip in found if not ip.is_loopback] or found
    return [f"[{ip}]" if ip.version == 6 else str(ip) for ip in found]
