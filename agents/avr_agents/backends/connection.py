"""One API endpoint through its provider's SDK, which does the waiting and retrying. No key gets past this module."""

import asyncio
import importlib
import json
import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import Field

from avr_agents.backends.base import check_installed
from avr_agents.backends.dialect import DONE, Dialect, Json
from avr_agents.backends.faults import Cause, Fault, ReportedError, diagnose
from avr_agents.backends.providers import Endpoint
from avr_agents.backends.settings import path_secrets
from avr_gym.core.agent import ServiceError, Usage
from avr_gym.core.errors import UserError
from avr_gym.core.settings import Settings

T = TypeVar("T")

_CONNECT_SECONDS = 10
_NO_KEY = "none"
# A model may think for long while its server sends only signs of life. Those hold a stream open for this many timeouts.
_TIMEOUTS_OF_THOUGHT = 6
_MOST_BYTES = 256 * 2**20
# A shorter one is a placeholder such as EMPTY, which may well be a word of a reply.
_SHORTEST_REAL_KEY = 12
_PLAIN_HEADERS = ("accept", "anthropic-version", "connection", "content-", "host", "user-agent", "x-stainless-")


class Patience(Settings):
    timeout: float = Field(600, gt=0)
    """Seconds to wait for a reply, or for the next piece of one that is streamed."""
    max_retries: int = Field(6, ge=0)


@dataclass
class _Call(Generic[T]):
    read: Callable[[Json], T]
    assemble: Callable[[list[Json]], Json] | None
    attempts: int = 0
    outcome: T | Fault | None = None


_call: ContextVar[_Call[Any]] = ContextVar("call")


@cache
def _tls_context(*_variables: str | None) -> Any:
    """The default of httpx, made once for each value of the variables it reads, since loading certificates is slow."""
    return importlib.import_module("httpx2").create_ssl_context()


class Connection:
    def __init__(self, endpoint: Endpoint, dialect: type[Dialect], patience: Patience) -> None:
        check_installed(dialect.sdk, "llm")
        endpoint.key()
        self.endpoint, self._dialect, self._patience = endpoint, dialect, patience
        self._path_secrets = path_secrets(endpoint.url)
        self._client: Any = None

    async def post(
        self,
        path: str,
        body: Json,
        read: Callable[[Json], T],
        usage: Usage,
        assemble: Callable[[list[Json]], Json] | None = None,
    ) -> T | Fault:
        """What `read` makes of the reply, or a fault that depends on the request. Any other fault is raised.

        Args:
            path: Below the endpoint's address.
            body: The request.
            read: Takes the body of the response.
            usage: Counts the tries that failed.
            assemble: Makes that body from the events, if the server answers with a stream.
        """
        if self._client is None:
            self._open()
        call = _Call(read, assemble)
        token = _call.set(call)
        try:
            await self._client.post(path, body=body, cast_to=self._http.Response)
        except self._sdk.APIError as error:
            # Nothing of the SDK's error is kept: it holds the request and the server's words, and so the key.
            if call.outcome is None:
                late = isinstance(error, self._sdk.APITimeoutError)
                call.outcome = Fault(Cause.SERVICE, 0, "no reply in time" if late else "the connection failed")
        finally:
            _call.reset(token)
        usage.service_errors += call.attempts - 1
        assert call.outcome is not None
        if isinstance(call.outcome, Fault):
            self._raise_if_general(call.outcome, call.attempts)
        return call.outcome

    def describe(self, fault: Fault) -> str:
        status = f" answered {fault.status}" if fault.status else ""
        return f"{self.endpoint.host}{status}: {fault.message}"

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()

    def _raise_if_general(self, fault: Fault, attempts: int) -> None:
        host, variable = self.endpoint.host, self.endpoint.key_variable
        if fault.cause is Cause.SERVICE:
            raise ServiceError(f"{self.describe(fault)} (try {attempts} of {self._patience.max_retries + 1})")
        if fault.cause is Cause.KEY and self.endpoint.key():
            raise UserError(f"{host} refused the key in {variable} (status {fault.status})")
        if fault.cause is Cause.KEY:
            raise UserError(f"{host} wants a key (status {fault.status}); put it in the variable {variable}")
        if fault.cause is Cause.CREDIT:
            raise UserError(f"the account is out of credit: {self.describe(fault)}")

    def _open(self) -> None:
        self.endpoint.check_started()
        self._sdk, self._http = importlib.import_module(self._dialect.sdk), importlib.import_module("httpx2")
        http_client = self._sdk.DefaultAsyncHttpxClient(
            # Episodes bound the number of requests. A redirect would take the puzzle, or the key, to another host.
            limits=self._http.Limits(max_connections=None, max_keepalive_connections=None),
            follow_redirects=False,
            verify=_tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
            # No transport of its own means no proxy, whatever HTTP_PROXY says.
            mounts={f"all://{self.endpoint.host}": None} if self.endpoint.on_this_machine else {},
            event_hooks={"request": [self._before], "response": [self._after]},
        )
        self._client = getattr(self._sdk, self._dialect.client_name)(
            api_key=self.endpoint.key() or _NO_KEY,
            base_url=self.endpoint.url,
            timeout=self._http.Timeout(self._patience.timeout, connect=_CONNECT_SECONDS),
            max_retries=self._patience.max_retries,
            http_client=http_client,
        )

    async def _before(self, request: Any) -> None:
        call = _call.get()
        call.attempts, call.outcome = call.attempts + 1, None
        if not self.endpoint.at_home:
            # The SDKs add headers from variables of their own, which are meant for their own provider.
            for name in [name for name in request.headers if not name.startswith(_PLAIN_HEADERS)]:
                del request.headers[name]
            request.headers["authorization"] = f"Bearer {self._client.api_key}"
            if self._dialect.sdk == "anthropic":
                request.headers["x-api-key"] = self._client.api_key

    async def _after(self, response: Any) -> None:
        """Read the response, and tell the SDK whether to try again."""
        text = await self._receive(response)
        call, status = _call.get(), response.status_code
        if not response.is_success:
            call.outcome = self._diagnose(status, text)
        else:
            try:
                call.outcome = self._read(call, text)
                return
            except ReportedError as error:
                call.outcome = self._diagnose(status, json.dumps({"error": error.args[0]}))
            except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
                # The words of such a body may be the model's, so they say nothing of the cause.
                words = "the stream broke off" if _is_stream(text) else text or "an empty body"
                call.outcome = self._diagnose(502, words)._replace(cause=Cause.SERVICE, status=status)
            response.status_code = 502
        if call.outcome.cause is not Cause.SERVICE:
            response.headers["x-should-retry"] = "false"

    async def _receive(self, response: Any) -> str:
        """The whole body. The SDK's timeout starts anew with each byte, and some services send spaces for ever."""
        streamed = "event-stream" in response.headers.get("content-type", "")
        seconds = self._patience.timeout * (_TIMEOUTS_OF_THOUGHT if streamed else 1)
        clock, body = asyncio.get_running_loop().time, bytearray()
        renewed = clock()
        try:
            async with asyncio.timeout(seconds) as deadline:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > _MOST_BYTES:
                        raise TimeoutError
                    # All three APIs call a piece of the reply a delta.
                    # Setting a timer costs more than reading a piece, so pieces that come in a burst share one.
                    if streamed and b"delta" in chunk and clock() - renewed > seconds / 100:
                        renewed = clock()
                        deadline.reschedule(renewed + seconds)
        except TimeoutError:
            raise self._http.ReadTimeout("the body never ended", request=response.request) from None
        # The SDK reads the response after this hook, which it may do only if the body has been kept.
        response._content = b""
        return body.decode("utf-8-sig", errors="replace")

    def _read(self, call: _Call[T], text: str) -> T:
        body = call.assemble(_events(text)) if call.assemble and _is_stream(text) else json.loads(text)
        # Only now is the reply in one piece: a stream may cut a key, or a surrogate pair, in two.
        text = json.dumps(body, ensure_ascii=False)
        for secret in (self.endpoint.key(), *self._path_secrets):
            if len(secret) >= _SHORTEST_REAL_KEY:
                text = text.replace(secret, "[key]")
        # JSON can carry half a surrogate pair, which could be neither sent back nor printed.
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        body = json.loads(text.encode(errors="replace"))
        if body.get("error") and not body.get("choices"):
            raise ReportedError(body["error"])
        return call.read(body)

    def _diagnose(self, status: int, text: str) -> Fault:
        key = self.endpoint.key()
        text = text.replace(key, "[key]") if len(key) >= _SHORTEST_REAL_KEY else text
        return diagnose(status, text, key, self._path_secrets)


def _is_stream(text: str) -> bool:
    """Told by the body, since a server may answer a request for a stream with plain JSON, under either type."""
    return text.lstrip().startswith(("data:", "event:", "id:", "retry:", ":"))


def _events(text: str) -> list[Json]:
    """The data of server-sent events. One call decodes them all: a long reply has thousands."""
    lines = (line[5:].strip() for line in text.split("\n") if line.startswith("data:"))
    events: list[Json] = json.loads(
        f"[{','.join(json.dumps(DONE) if line == '[DONE]' else line for line in lines if line)}]"
    )
    return events
