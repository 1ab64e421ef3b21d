"""Serves one person's game, or a study, over HTTP. It keeps no log, and never prints who has connected."""

import json
import os
import secrets
import socket
import sys
import threading
import traceback
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from avr_agents.play.game import Game, Json, NoSuchRequest
from avr_agents.play.study import Study, UnknownLink
from avr_gym import UserError
from avr_gym.runtime.hosts import is_loopback

MAX_REQUEST_BYTES = 100_000

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Refused(Exception):
    """Its arguments are a status and the reason."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, host: str, port: int, handler: type["_Handler"]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), handler)
        except OSError as error:
            raise UserError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        self.url = address_of(host, self.server_port)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The standard one prints the client's address."""
        if not isinstance(sys.exception(), ConnectionError):
            traceback.print_exc()


class StudyServer(_Server):
    """A link's secret follows its #, so it is in no request's address, no Referer and no proxy's log."""

    study: Study

    def __init__(self, host: str = "127.0.0.1", port: int = 0) -> None:
        super().__init__(host, port, _StudyHandler)


class PlayServer(_Server):
    """Off loopback anyone on the network could connect, so there the address holds a secret."""

    game: Game

    def __init__(self, host: str = "127.0.0.1", port: int = 0) -> None:
        super().__init__(host, port, _GameHandler)
        self.lock = threading.Lock()
        self.root = "/" if is_loopback(host) else f"/{secrets.token_urlsafe(16)}/"
        self.url += self.root[1:]

    def open_in_browser(self) -> None:
        """Only on a desktop: with no display, `webbrowser` would start a text browser in the terminal."""
        has_display = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if has_display and sys.stdout.isatty():
            # Some browsers block until they are closed.
            threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()


def address_of(host: str, port: int) -> str:
    """The address under which a server that listens there is reached."""
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}/"


class _Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        try:
            status, content = HTTPStatus.OK, self._answer(self.path.partition("?")[0], self.headers.get("Tab", ""))
        except _Refused as refusal:
            status, content = refusal.args[0], {"error": refusal.args[1]}
        except NoSuchRequest:
            status, content = HTTPStatus.NOT_FOUND, {"error": "there is no such request"}
        except UserError as error:
            status, content = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        except (ConnectionError, TimeoutError):
            return
        except OSError as error:
            print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
            status, content = HTTPStatus.INSUFFICIENT_STORAGE, {"error": f"The server cannot save: {error.strerror}"}
        self._send(status, content)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """A log would hold the addresses of people's machines."""

    def _answer(self, path: str, tab: str) -> str | Json:
        raise NotImplementedError

    def _body(self) -> Any:
        """Another site's form cannot send this content type without asking first, and is then refused."""
        if self.command == "GET":
            return None
        if self.headers.get_content_type() != "application/json":
            raise _Refused(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a request must be application/json")
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_REQUEST_BYTES):
            reason = f"a request must state its length, which is at most {MAX_REQUEST_BYTES:,} bytes"
            raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        try:
            return json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            raise UserError("the request is not JSON") from None

    def _send(self, status: HTTPStatus, content: str | Json) -> None:
        is_page = isinstance(content, str)
        body = (str(content) if is_page else json.dumps(content)).encode(errors="replace")
        media_type = "text/html; charset=utf-8" if is_page else "application/json"
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": media_type, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        try:
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            self.close_connection = True


class _GameHandler(_Handler):
    server: PlayServer

    def _answer(self, path: str, tab: str) -> str | Json:
        """A foreign Host is DNS rebinding, and a foreign Origin another site. Any port will do, for SSH tunnels."""
        host, root = self.headers.get("Host", ""), self.server.root
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if (root == "/" and not is_loopback(name)) or self.headers.get("Origin") not in (None, f"http://{host}"):
            raise _Refused(HTTPStatus.FORBIDDEN, "this page answers only at the address that avr-gym play printed")
        if not secrets.compare_digest(path[: len(root)].encode(), root.encode()):
            raise _Refused(HTTPStatus.FORBIDDEN, "open the whole address that avr-gym play printed")
        body, game = self._body(), self.server.game
        with self.server.lock:
            return game.page() if (path, body) == (root, None) else game.respond(path.removeprefix(root), body, tab)


class _StudyHandler(_Handler):
    server: StudyServer

    def _answer(self, path: str, tab: str) -> str | Json:
        """No other site knows a secret, so any Host and Origin will do, such as those of a proxy."""
        body, study = self._body(), self.server.study
        if (path, body) == ("/", None):
            return study.page
        try:
            with study.participant(self.headers.get("Study-Link", "")) as participant:
                return participant.respond(path.removeprefix("/"), body, tab)
        except UnknownLink:
            reason = "This link is not one of the study's. Please open the whole link that you were sent."
            raise _Refused(HTTPStatus.FORBIDDEN, reason) from None
