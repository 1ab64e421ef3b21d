import json
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from evaluations import start

from avr_agents import Run
from avr_agents.play import server as serving
from avr_agents.play.server import MAX_REQUEST_BYTES, PlayServer
from avr_agents.reports.gallery import image_uri
from avr_gym import UserError
from avr_gym.families.raven import render_panel


def ask(url, route="", body=None, **headers):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc)
    headers = {"Content-Type": "application/json"} | {name.replace("_", "-"): text for name, text in headers.items()}
    text = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", address.path + route, text, headers)
    with connection.getresponse() as response:
        content = response.read()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else content


def answer(url):
    return {"turn": ask(url, "state")[1]["turn"], "action": {"choice": 1}}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.test"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Host": "example.test", "Origin": "http://example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Length": str(MAX_REQUEST_BYTES + 1)}, 413),
        ({"Content_Length": "-1"}, 413),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
    ],
)
def test_only_the_page_itself_can_act(serve, headers, status):
    server = serve("RavenFairChoice-v0")
    assert server.server_address[0] == "127.0.0.1"
    assert ask(server.url, "act", answer(server.url), **headers)[0] == status
    assert server.game.state()["played"] == (status == 200)
    assert ask(server.url, **headers)[0] == (403 if status == 403 else 200)


def test_a_bad_request_gets_a_reason_and_costs_no_step(serve):
    url = serve("RavenFair-v0").url
    before = ask(url, "state")
    for route, body in [
        ("act", "{"),
        ("act", "[" * 9999),
        ("act", {"turn": "x"}),
        ("preview", "[]"),
        ("../run.json", None),
    ]:
        status, content = ask(url, route, body)
        assert status in (400, 404)
        assert content["error"]
    assert ask(url, "state") == before


def test_the_preview_is_the_panel_alone(serve):
    url = serve("RavenFair-v0").url
    before = ask(url, "state")
    panel = {"config_type": "up_down", "objects": [{"position": 1, "shape": "square", "size": 0.5, "color": 3}]}
    assert ask(url, "preview", panel) == (200, {"image": image_uri(render_panel(panel))})
    assert ask(url, "state") == before


def test_off_loopback_the_address_holds_a_secret(serve, monkeypatch):
    monkeypatch.setattr(serving, "is_loopback", lambda host: False)
    server = serve("RavenFairChoice-v0")
    bare = server.url.removesuffix(server.root)
    assert len(server.root) > 20
    assert [ask(url, "state")[0] for url in (f"{bare}/", f"{bare}/{'x' * 22}/", server.url)] == [403, 403, 200]


def test_a_port_in_use_is_one_clear_line(serve):
    with pytest.raises(UserError, match=r"cannot listen on 127\.0\.0\.1"):
        PlayServer(port=serve("RavenFair-v0").server_port)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_until_ctrl_c_and_leaves_a_run(tmp_path):
    with start("play", "RavenFairChoice-v0", cwd=tmp_path) as process:
        url = process.stdout.readline().split()[-1]
        assert "verdict" in ask(url, "act", answer(url))[1]
        process.press_ctrl_c()
        assert "Played 1 of 20 puzzles" in process.stdout.read()
    assert process.returncode == 0
    (folder,) = (tmp_path / "runs").iterdir()
    assert (Run(folder).label, json.loads((folder / "summary.json").read_text())["episodes"]) == ("person", 1)
