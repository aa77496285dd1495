"""`serve`: the what-if page on a thread of its own."""

import secrets
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import uvicorn

from whenwhy.api.forecasts import check_gives_maps
from whenwhy.app import requests
from whenwhy.app.guard import Guard
from whenwhy.app.routes import create_app
from whenwhy.app.workbench import Workbench
from whenwhy.data.feedback import FeedbackStore
from whenwhy.errors import WhenwhyError
from whenwhy.reporting.study import Request, Study
from whenwhy.storage import PathLike

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    """A running server. Whoever has its `url`, which holds the token, can use it."""

    url: str
    _uvicorn: uvicorn.Server
    _thread: threading.Thread

    def wait(self) -> None:
        self._thread.join()

    def stop(self) -> None:
        self._uvicorn.should_exit = True
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.stop()


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host or LOOPBACK, port), family=family)
    except (OSError, OverflowError) as error:
        raise WhenwhyError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another with --host or --port."
        ) from error
    # asyncio does this only for its own sockets, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    model: Any,
    data: Any,
    *,
    background: Any = None,
    feedback: PathLike = "feedback.sqlite",
    method: str = "auto",
    against: Any = None,
    target: int | None = None,
    seed: int = 0,
    note: str = "",
    host: str = LOOPBACK,
    port: int = 0,
    allowed_hosts: Sequence[str] = (),
) -> Server:
    """Start the what-if page for `data`, and return at once.

    Args:
        background, against, target, seed, note: as for `ww.report`.
        feedback: the SQLite file that keeps what people say. It is made if need be.
        method: the name of the map to start with.
        host, port: where to listen. Any other host opens the page to a network; port 0 takes any
            free one.
        allowed_hosts: further names by which browsers may call the server.
    """
    check_gives_maps(method)
    request = Request(model, data, background, [method], against, target, seed=seed)
    bench = Workbench(Study.of(request), FeedbackStore(feedback, create=True))
    first = int(bench.study.shown[0])
    # Tracing and compiling happen now, and not in the first edit.
    bench.evidence(requests.EvidenceRequest(case=first, method=bench.methods[0]))
    names = [name.casefold() for name in ("localhost", host, *allowed_hosts) if name]
    guard = Guard(secrets.token_urlsafe(24), names)
    app = create_app(bench, guard, note)
    # The access log would hold the token.
    # Its own logging set-up would close the handlers that the model's framework has installed.
    config = uvicorn.Config(
        app, log_config=None, log_level="warning", access_log=False, ws="none", lifespan="off"
    )
    server, listener = uvicorn.Server(config), listen(host, port)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(address, address)
    place = f"[{address}]" if ":" in address else address
    return Server(f"http://{place}:{port}/?token={guard.token}", server, thread)
