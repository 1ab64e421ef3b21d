"""A loopback server that speaks the OpenAI and Anthropic wire formats, with scripted replies, delays and faults.

with ScriptedServer([Status(429, retry_after=0), "<answer>3</answer>"]) as server:
    ...  # --model openai/x --base-url server.openai_url, or --model anthropic/x --base-url server.anthropic_url
"""

import json
import socket
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat

MODEL_VERSION = "scripted-1"
INPUT_TOKENS, OUTPUT_TOKENS = 50, 10


@dataclass
class Reply:
    """A model's turn, in the request's format, and streamed if it asks. A plain string in a script stands for one."""

    text: str = ""
    calls: list = field(default_factory=list)
    """Native tool calls, as (name, arguments)."""
    ending: str = "stop"
    """Or "cut_off" or "refused"."""
    thought: str = ""
    input_tokens: int | None = INPUT_TOKENS
    """With None, no usage is reported."""
    category: str | None = None
    """Of a refusal, in Anthropic's format."""
    piece: int = 12
    """The characters in one event of a stream."""
    pause: float = 0.0
    """Seconds before each event. A reply that is not streamed takes as long."""


@dataclass
class Events:
    """Any stream. An event is a value that is sent as JSON, or bytes that are sent as they are."""

    events: object
    pause: float = 0.0


@dataclass
class Status:
    """An error, with a body in the API's form."""

    code: int
    message: str = "scripted failure"
    retry_after: float | None = None


@dataclass
class Raw:
    """Any body: bytes, or a value that is sent as JSON."""

    body: object = b""
    code: int = 200
    headers: dict = field(default_factory=dict)


HANG, DROP, HALF = "<hang>", "<drop>", "<half>"
"""No response until the client leaves; a connection closed with no response; one closed in the middle of the body."""
TRICKLE = "<trickle>"
"""The headers, and then spaces for ever."""


@dataclass
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    body: dict

    @property
    def parts(self):
        messages = self.body.get("messages") or (self.body["input"] if self.path.endswith("/responses") else [])
        contents = [message.get("content") or [] for message in messages]
        return [
            part
            for content in contents
            for part in ([{"type": "text", "text": content}] if isinstance(content, str) else content)
        ]

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.parts if part["type"] in ("text", "input_text", "output_text"))

    @property
    def images(self):
        """Each as base64."""
        found = []
        for part in self.parts:
            if part["type"] == "image":
                found.append(part["source"]["data"])
            elif url := part.get("image_url"):
                found.append((url if isinstance(url, str) else url["url"]).partition(",")[2])
        return found


class ScriptedServer(ThreadingHTTPServer):
    """`script` is a function of the `Request`, or a list whose last entry repeats. With `key`, others get a 401."""

    request_queue_size = 512

    def __init__(self, script, *, delay=0.0, key=None, keep_requests=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        if not callable(script):
            entries = chain(script, repeat(script[-1]))
            script = lambda request: next(entries)  # noqa: E731
        self.script, self.delay, self.key, self.keep_requests = script, delay, key, keep_requests
        self.requests = []
        self.count = self.at_once = self.most_at_once = 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.anthropic_url = f"http://127.0.0.1:{self.server_port}"
        self.openai_url = f"{self.anthropic_url}/v1"

    def url(self, provider):
        return self.anthropic_url if provider == "anthropic" else self.openai_url

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        # A client that is killed on purpose breaks its connections.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        server, length = self.server, int(self.headers["content-length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionError
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(data))
        sent_key = request.headers.get("x-api-key") or request.headers.get("authorization", "").rpartition(" ")[2]
        with server.lock:
            server.count, server.at_once = server.count + 1, server.at_once + 1
            server.most_at_once = max(server.most_at_once, server.at_once)
            server.requests += [request] * server.keep_requests
            # Real services quote the key that they refuse.
            refused = server.key not in (None, sent_key)
            entry = Status(401, f"Incorrect API key provided: {sent_key}") if refused else server.script(request)
        server.closing.wait(server.delay)
        with server.lock:
            server.at_once -= 1
        self._answer(entry, request)

    def _answer(self, entry, request):
        if entry in (HANG, DROP, HALF, TRICKLE):
            self.close_connection = True
            if entry == HANG:
                self.connection.recv(1)
            elif entry == HALF:
                self.wfile.write(b'HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n{"id": "')
            elif entry == TRICKLE:
                self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: 1000000\r\n\r\n")
                while not self.server.closing.wait(0.02):
                    self.wfile.write(b" ")
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        if isinstance(entry, Status):
            wait = {} if entry.retry_after is None else {"retry-after": str(entry.retry_after)}
            entry = Raw({"type": "error", "error": {"type": "error", "message": entry.message}}, entry.code, wait)
        elif not isinstance(entry, Raw | Events):
            reply = Reply(entry) if isinstance(entry, str) else entry
            whole, streamed = FORMATS[request.path.rpartition("/")[2]]
            entry = Events(streamed(reply), reply.pause)
            if not request.body.get("stream"):
                self.server.closing.wait(reply.pause * len(entry.events))
                entry = Raw(whole(reply))
        if isinstance(entry, Events):
            self._stream(entry)
            return
        data = entry.body if isinstance(entry.body, bytes) else json.dumps(entry.body).encode()
        self.send_response(entry.code)
        for name, value in {"content-type": "application/json", "content-length": len(data), **entry.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, entry):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        for event in entry.events:
            if entry.pause and self.server.closing.wait(entry.pause):
                break
            data = event
            if not isinstance(event, bytes):
                name = f"event: {event['type']}\n" if "type" in event else ""
                data = f"{name}data: {json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")


def _pieces(text, reply):
    return [text[start : start + reply.piece] for start in range(0, len(text or ""), reply.piece)]


def _usage(reply, read="input_tokens", written="output_tokens"):
    return reply.input_tokens and {read: reply.input_tokens, written: OUTPUT_TOKENS}


def _openai(reply):
    message = {"role": "assistant", "content": reply.text}
    if reply.thought:
        message["reasoning_content"] = reply.thought
    if reply.calls:
        message["tool_calls"] = [
            {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for number, (name, given) in enumerate(reply.calls)
        ]
    if reply.ending == "refused":
        message |= {"content": None, "refusal": reply.text or "I cannot help with that."}
    reason = "length" if reply.ending == "cut_off" else "tool_calls" if reply.calls else "stop"
    usage = _usage(reply, "prompt_tokens", "completion_tokens")
    return {
        "id": "chatcmpl-0",
        "object": "chat.completion",
        "created": 0,
        "model": MODEL_VERSION,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage and usage | {"total_tokens": sum(usage.values())},
    }


def _openai_events(reply):
    body = _openai(reply)
    [choice], head = (
        body["choices"],
        {"id": body["id"], "object": "chat.completion.chunk", "created": 0, "model": MODEL_VERSION},
    )
    message, deltas = choice["message"], [{"role": "assistant"}]
    for name in ("reasoning_content", "content", "refusal"):
        deltas += [{name: piece} for piece in _pieces(message.get(name), reply)]
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call["function"]
        parts = [call | {"function": function | {"arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in _pieces(function["arguments"], reply)]
        deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": choice["finish_reason"]}]
    events = [head | {"choices": [choice | {"index": 0}]} for choice in choices]
    return [*events, head | {"choices": [], "usage": body["usage"]}, b"data: [DONE]\n\n"]


def _anthropic(reply):
    content = [{"type": "thinking", "thinking": reply.thought, "signature": "signed"}] if reply.thought else []
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": given}
        for number, (name, given) in enumerate(reply.calls)
    ]
    reasons = {"cut_off": "max_tokens", "refused": "refusal", "stop": "tool_use" if reply.calls else "end_turn"}
    return {
        "id": "msg_0",
        "type": "message",
        "role": "assistant",
        "model": MODEL_VERSION,
        "content": content,
        "stop_reason": reasons[reply.ending],
        "stop_sequence": None,
        "stop_details": reply.category and {"type": "refusal", "category": reply.category},
        "usage": _usage(reply),
    }


def _anthropic_events(reply):
    body = _anthropic(reply)
    ending = {name: body[name] for name in ("stop_reason", "stop_sequence", "stop_details")}
    usage = body["usage"] and body["usage"] | {"output_tokens": 1}
    start = body | dict.fromkeys(ending) | {"content": [], "usage": usage}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, block in enumerate(body["content"]):
        empty = {name: "" for name in ("text", "thinking", "signature") if name in block}
        deltas = [
            {"type": f"{name}_delta", name: piece}
            for name in empty
            if name != "signature"
            for piece in _pieces(block[name], reply)
        ]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        if "input" in block:
            empty, pieces = {"input": {}}, _pieces(json.dumps(block["input"]), reply)
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    usage = body["usage"] and {"output_tokens": OUTPUT_TOKENS}
    return [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]


def _responses(reply):
    summary = [{"type": "summary_text", "text": reply.thought}]
    output = (
        [{"type": "reasoning", "id": "rs_0", "summary": summary, "encrypted_content": "signed"}]
        if reply.thought
        else []
    )
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.ending == "refused":
        part = {"type": "refusal", "refusal": reply.text or "I cannot help with that."}
    if reply.text or reply.ending == "refused":
        output.append({"type": "message", "id": "msg_0", "role": "assistant", "status": "completed", "content": [part]})
    output += [
        {
            "type": "function_call",
            "id": f"fc_{number}",
            "call_id": f"call_{number}",
            "name": name,
            "arguments": json.dumps(given),
        }
        for number, (name, given) in enumerate(reply.calls)
    ]
    cut = reply.ending == "cut_off"
    return {
        "id": "resp_0",
        "object": "response",
        "model": MODEL_VERSION,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "error": None,
        "output": output,
        "usage": _usage(reply),
    }


def _responses_events(reply):
    body = _responses(reply)
    events = [{"type": "response.created", "response": body | {"status": "in_progress", "output": []}}]
    events += [{"type": "response.output_text.delta", "delta": piece} for piece in _pieces(reply.text, reply)]
    events += [{"type": "response.output_item.done", "item": item} for item in body["output"]]
    return [*events, {"type": f"response.{body['status']}", "response": body}]


FORMATS = {
    "completions": (_openai, _openai_events),
    "messages": (_anthropic, _anthropic_events),
    "responses": (_responses, _responses_events),
}
"""By the last part of the path: a reply as one body, and as the events of a stream."""
