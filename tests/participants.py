"""Writes the file of a study with people, and plays one as its page does, over HTTP.

As a script it serves the study of a file while three participants play it, which the manual's walk-through needs.
"""

import json
import sys
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from evaluations import start

from avr_agents.play.study_file import StudyFile

CHOICE = "RavenFairChoice-v0"


def write_study(folder, **options):
    path = folder / "people.yaml"
    given = {"env": CHOICE, "participants": 2, "episodes": 3, "practice": 1, "consent": "May we?"} | options
    path.write_text(yaml.safe_dump(given), encoding="utf-8")
    return path


def request(url, secret, route="state", body=None, tab="tab"):
    """The status and the JSON of the answer."""
    connection = HTTPConnection(urlsplit(url).netloc)
    headers = {"Content-Type": "application/json", "Study-Link": secret, "Tab": tab, "User-Agent": "Telltale/1.0"}
    connection.request("GET" if body is None else "POST", f"/{route}", body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status, json.loads(response.read())


def go_on(ask, state, action=None):
    """What the main button of a page does. `ask` takes a route and a body."""
    if "turn" not in state:
        return ask("pass", {"page": state["part"]})
    if "over" in state:
        return ask("next", {"turn": state["turn"]})
    return ask("act", {"turn": state["turn"], "action": action or {"choice": 1}})


def play_until(ask, part):
    state = ask("state", None)
    while state["part"] != part:
        state = go_on(ask, state)
    return state


def main(path):
    def ask(secret, route, body):
        return request(url, secret, route, body)[1]

    with start("play", path, "--port", 0) as server:
        try:
            url = server.stdout.readline().split()[-1]
            for secret in list(StudyFile(Path(path)).secrets().values())[:3]:
                play_until(partial(ask, secret), "closing")
        finally:
            server.kill()


if __name__ == "__main__":
    main(sys.argv[1])
