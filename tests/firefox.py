"""Fixtures for tests in headless Firefox, which is driven over WebDriver BiDi and so needs no driver program."""

import base64
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest
from browsing import LAPTOP, missing

_SECONDS = 120
_KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c"} | {
    f"Arrow{side}": chr(0xE012 + place) for place, side in enumerate(("Left", "Up", "Right", "Down"))
}
_SWITCHED_OFF = (
    "app.normandy.enabled",
    "app.shield.optoutstudies.enabled",
    "app.update.auto",
    "browser.newtab.preload",
    "browser.newtabpage.enabled",
    "browser.region.update.enabled",
    "browser.safebrowsing.blockedURIs.enabled",
    "browser.safebrowsing.downloads.enabled",
    "browser.safebrowsing.malware.enabled",
    "browser.safebrowsing.phishing.enabled",
    "browser.search.update",
    "browser.topsites.contile.enabled",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "datareporting.usage.uploadEnabled",
    "dom.ipc.processPrelaunch.enabled",
    "dom.push.connection.enabled",
    "extensions.blocklist.enabled",
    "extensions.getAddons.cache.enabled",
    "extensions.systemAddon.update.enabled",
    "extensions.update.enabled",
    "fission.autostart",
    "media.gmp-manager.updateEnabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "network.proxy.allow_bypass",
    "network.proxy.failover_direct",
    "toolkit.telemetry.unified",
)
_PREFERENCES = dict.fromkeys(_SWITCHED_OFF, False) | {
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.startup.page": 0,
    "dom.ipc.processCount": 1,
    "layout.frame_rate": 20,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "telemetry.fog.test.localhost_port": -1,
    "toolkit.telemetry.server": "",
}
# Firefox takes the address of its remote settings from the preferences only with the first of these.
_ENVIRONMENT = {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}


class Firefox:
    """A session. `events` has all that the browser has said unasked."""

    def __init__(self, connection):
        self.events, self._connection, self._numbers = [], connection, count()
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])

    def send(self, method, **params):
        number = next(self._numbers)
        self._connection.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._connection.recv(_SECONDS))).get("id") != number:
            self.events.append(message)
        assert message["type"] == "success", f"{method}: {message['message']}"
        return message["result"]


class Page:
    """A tab. Clicks and keys are real input, not events that a script makes."""

    def __init__(self, browser, viewport):
        self._browser, self.context = browser, browser.send("browsingContext.create", type="tab")["context"]
        self._send("browsingContext.setViewport", viewport=viewport)

    def goto(self, url):
        self._send("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", wait="complete")

    def close(self):
        self._send("browsingContext.close")

    def evaluate(self, expression):
        """The value of an expression, or of its promise, as JSON gives it."""
        return json.loads(self._run(f"Promise.resolve({expression}).then((it) => JSON.stringify(it ?? null))")["value"])

    def wait_for(self, condition):
        _wait(lambda: self.evaluate(f"Boolean({condition})"), condition)

    def inner_text(self, selector):
        return self.evaluate(f"{self._shown(selector)}.innerText")

    def click(self, selector):
        self.drag(selector, (0.5, 0.5))

    def drag(self, selector, start, *path):
        """Press the mouse at `start`, move it along `path` and let go. Points are in shares of the element's sides."""
        element = self._shown(selector)
        self.evaluate(f"{element}.scrollIntoView({{block: 'center', inline: 'center'}})")
        box = self.evaluate(f"{element}.getBoundingClientRect()")
        self.drag_through(*((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, *path)))

    def drag_through(self, *spots):
        """As `drag`, in pixels of the window. With one spot it is a click."""
        first, *moves = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in spots)
        self._act("pointer", [first, {"type": "pointerDown", "button": 0}, *moves, {"type": "pointerUp", "button": 0}])

    def press(self, *keys):
        """Each is a character, or a name such as Enter."""
        self._act(
            "key", [{"type": kind, "value": _KEYS.get(key, key)} for key in keys for kind in ("keyDown", "keyUp")]
        )

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self._send("browsingContext.captureScreenshot")["data"]))

    def _shown(self, selector):
        """An expression for the first match that is shown, once there is one."""
        element = f"[...document.querySelectorAll({json.dumps(selector)})].find((it) => it.checkVisibility())"
        self.wait_for(element)
        return element

    def _run(self, expression):
        target = {"context": self.context}
        found = self._browser.send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert found["type"] == "success", found["exceptionDetails"]["text"]
        return found["result"]

    def _act(self, device, actions):
        self._send("input.performActions", actions=[{"type": device, "id": device, "actions": actions}])

    def _send(self, method, **params):
        return self._browser.send(method, context=self.context, **params)


def _wait(check, what):
    deadline = time.monotonic() + _SECONDS
    while not (found := check()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return found


def _write_profile(folder, closed_port):
    """Whatever the preferences overlook goes to a proxy that refuses it. Loopback goes past a proxy."""
    proxy = {"network.proxy.type": 1}
    for scheme in ("http", "ssl"):
        proxy |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": closed_port}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in (_PREFERENCES | proxy).items()]
    (folder / "user.js").write_text("".join(lines))


@contextmanager
def launched():
    """The one on PATH, with a profile and a home of its own."""
    path = shutil.which("firefox-esr") or shutil.which("firefox") or missing("firefox on PATH")
    try:
        from websockets.sync.client import connect
    except ModuleNotFoundError:
        missing("websockets")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        _write_profile(Path(scratch), closed.getsockname()[1])
        command = [path, "--headless", "--no-remote", "--profile", scratch, "--remote-debugging-port", "0"]
        environment, log = {"PATH": os.environ["PATH"], "HOME": scratch} | _ENVIRONMENT, Path(scratch, "log")
        with log.open("w") as output:
            process = subprocess.Popen([*command, "about:blank"], env=environment, stdout=output, stderr=output)

        def address():
            assert process.poll() is None, log.read_text()
            file = Path(scratch, "WebDriverBiDiServer.json")
            return file.exists() and file.read_text()

        try:
            port = json.loads(_wait(address, "Firefox to start"))["ws_port"]
            options = {"proxy": None, "max_size": None, "ping_interval": None, "open_timeout": _SECONDS}
            with connect(f"ws://127.0.0.1:{port}/session", **options) as connection:
                yield Firefox(connection)
        finally:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def firefox():
    with launched() as browser:
        yield browser


@pytest.fixture
def visit_in_firefox(firefox):
    """Opens an address. As in `browsing.visit`, the console must stay clean, and nothing else may be asked for."""
    pages, homes = [], ["data:", "blob:"]
    firefox.events.clear()

    def open_page(url, viewport=LAPTOP):
        homes.append(url.partition("#")[0])
        pages.append(Page(firefox, viewport))
        pages[-1].goto(url)
        return pages[-1]

    yield open_page
    hacked = [page.evaluate("window.hacked") for page in pages]
    for page in pages:
        page.close()
    said = [event["params"] for event in firefox.events]
    errors = [entry["text"] for entry in said if entry.get("level") in ("error", "warn")]
    asked = [entry["request"]["url"] for entry in said if "request" in entry]
    assert (errors, [url for url in asked if not url.startswith(tuple(homes))], any(hacked)) == ([], [], False)
