"""Serves one game over HTTP, to this machine's browser and to no other site that it has open."""

import json
import os
import secrets
import socket
import sys
import threading
import webbrowser
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from avr_agents.play.game import Game
from avr_gym import UserError
from avr_gym.runtime.hosts import is_loopback

MAX_REQUEST_BYTES = 100_000

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class PlayServer(ThreadingHTTPServer):
    """Off loopback anyone on the network could connect, so there the address holds a secret."""

    game: Game

    def __init__(self, host: str = "127.0.0.1", port: int = 0) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise UserError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        self.lock = threading.Lock()
        self.root = "/" if is_loopback(host) else f"/{secrets.token_urlsafe(16)}/"
        name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self.server_port}{self.root}"

    def open_in_browser(self) -> None:
        """Only on a desktop: with no display, `webbrowser` would start a text browser in the terminal."""
        has_display = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        if has_display and sys.stdout.isatty():
            # Some browsers block until they are closed.
            threading.Thread(target=webbrowser.open, args=(self.url,), daemon=True).start()


class _Refused(Exception):
    """Its arguments are a status and the reason."""


class _Handler(BaseHTTPRequestHandler):
    server: PlayServer
    timeout = 30

    def do_GET(self) -> None:
        try:
            status, content = HTTPStatus.OK, self._answer(self.command, self._route())
        except _Refused as refusal:
            status, content = refusal.args[0], {"error": refusal.args[1]}
        except UserError as error:
            status, content = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        except (ConnectionError, TimeoutError):
            return
        except OSError as error:
            status, content = HTTPStatus.INSUFFICIENT_STORAGE, {"error": f"{error.filename}: {error.strerror}"}
        self._send(status, content)

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is for the person, not for a log of their clicks."""

    def _route(self) -> str:
        """A foreign Host is DNS rebinding, and a foreign Origin another site. Any port will do, for SSH tunnels."""
        host, root = self.headers.get("Host", ""), self.server.root
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if (root == "/" and not is_loopback(name)) or self.headers.get("Origin") not in (None, f"http://{host}"):
            raise _Refused(HTTPStatus.FORBIDDEN, "this page answers only at the address that avr-gym play printed")
        path = self.path.partition("?")[0]
        if not secrets.compare_digest(path[: len(root)].encode(), root.encode()):
            raise _Refused(HTTPStatus.FORBIDDEN, "open the whole address that avr-gym play printed")
        return path.removeprefix(root)

    def _answer(self, method: str, route: str) -> str | dict[str, Any]:
        body, game = self._body() if method == "POST" else {}, self.server.game
        with self.server.lock:
            match method, route, body:
                case "GET", "", _:
                    return game.page()
                case "GET", "state", _:
                    pass
                case "POST", "act", {"turn": int(turn), "action": str() | dict() as action}:
                    game.act(turn, action)
                case "POST", "next", {"turn": int(turn)}:
                    game.advance(turn)
                case "POST", "preview", dict() as answer:
                    return {"image": game.preview(answer)}
                case _:
                    raise _Refused(HTTPStatus.NOT_FOUND, "there is no such request")
            return game.state()

    def _body(self) -> Any:
        """Another site's form cannot send this content type without asking first, and is then refused."""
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

    def _send(self, status: HTTPStatus, content: str | dict[str, Any]) -> None:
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
