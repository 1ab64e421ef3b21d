"""Every id is answered rightly through its form: by mouse, by keyboard alone, by touch on a phone, and in Firefox."""

import re
import threading
from contextlib import closing

import pytest
from browsing import LAPTOP, PHONE, fits_the_window, visitor
from entering import ENTER, call, tick
from evaluations import lines
from firefox import firefox, visit_in_firefox  # noqa: F401
from hands import Finger, FirefoxMouse, Keyboard, Mouse, labelled
from participants import CHOICE, write_study

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer
from avr_gym import ENV_IDS
from avr_gym.families.zendo.board import read_scene
from avr_gym.registry import task_type
from avr_gym.scene_rules import holds

pytestmark = pytest.mark.extras


def experiment(hand, puzzle):
    """Zendo's test. Where pieces are dealt there is a second one, on the next deal."""
    for tests in range(2 if puzzle.level.given else 1):
        dealt = puzzle.dealt(tests)
        assert hand.page.evaluate("findAll('[data-cell]:disabled').map((one) => one.ariaLabel)") == dealt.to_json()
        own = puzzle.negative.without(dealt).to_json()[: 6 - len(dealt)]
        for cell, *values in map(str.split, own):
            for name, value in zip(("size", "color", "shape"), values):
                tick(hand, labelled(f"{name} {value}"))
            hand.press(f"[data-cell={cell}]")
        call(hand, "test")
        scene = read_scene(own).beside(dealt)
        pieces, label = hand.page.evaluate(
            "[find('.zendo-tests [role=img]').ariaLabel, find('.zendo-tests .tag').innerText]"
        )
        assert read_scene(pieces.split(", ")) == scene
        assert label == ("✓ follows" if holds(puzzle.rule, scene) else "✕ breaks")


def play(hand, server, env_id, settings, folder):
    """Uses the tools, then enters the solution."""
    with closing(InteractiveRun(env_id, settings, out=folder, episodes=1)) as run:
        server.game = Game(run)
        hand.page.goto(server.url)
        hand.wait_for("stage.image.naturalWidth")
        puzzle, (fields, tools) = run.session.episode.puzzle, hand.page.evaluate("[state.form, state.calls_left]")
        if "test" in tools:
            experiment(hand, puzzle)
        if "zoom" in tools:
            hand.mark([0.42, 0.42, 0.56, 0.56])
            call(hand, "zoom")
            hand.press("#views button")
        solution = run.env.task.solution(puzzle)
        for field in fields:
            ENTER[field["widget"]](hand, solution[field["name"]] if field["name"] else solution, field, puzzle)
        if "reflect" in tools:
            call(hand, "reflect")
        assert fits_the_window(hand.page)
        hand.press("#submit")
        hand.wait_for("state.verdict")
        assert hand.page.evaluate("find('#verdict .verdict').innerText") == "✓ Right"
        assert fits_the_window(hand.page)
        assert not re.search(r'[{}_]|\["', hand.page.evaluate("find('#table').innerText.replace(/<answer>.*/, '')"))


@pytest.fixture(scope="module")
def server():
    with PlayServer() as started:
        threading.Thread(target=started.serve_forever, args=(0.01,)).start()
        yield started
        started.shutdown()


# Each with its window, and how far up the ladder it plays. A finger gets the top, where the controls are smallest.
HANDS = {
    Mouse: ({"viewport": LAPTOP, "color_scheme": "light"}, 0.5),
    Keyboard: ({"viewport": LAPTOP, "color_scheme": "dark"}, 0.2),
    Finger: ({"viewport": PHONE, "color_scheme": "dark", "has_touch": True, "is_mobile": True}, 1),
}


@pytest.fixture(scope="module", params=HANDS)
def hand(request, browser, server):
    with visitor(browser) as open_page:
        yield request.param(open_page(server.url, load=False, **HANDS[request.param][0]))


def level_at(env_id, height):
    return {"difficulty": round(height * (len(task_type(env_id).ladder.rows) - 1))}


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_puzzle_is_solved(hand, server, env_id, tmp_path):
    play(hand, server, env_id, level_at(env_id, HANDS[type(hand)][1]), tmp_path)


def test_firefox_plays_every_form_and_a_study(visit_in_firefox, server, serve_study, tmp_path):  # noqa: F811
    path = write_study(tmp_path, episodes=1, questions=[{"name": "age", "text": "Age?"}], completion="{participant}")
    study = serve_study(path)
    hand = FirefoxMouse(visit_in_firefox(f"{study.url}#{study.study.file.secrets()['p001']}"))
    hand.page.click("#agree")
    hand.page.click(labelled("Age?"))
    hand.page.press("4", "2")
    for button in ("#continue", "#practise", labelled("choice 2"), "#submit", "#next", "#start", labelled("choice 3")):
        hand.page.click(button)
    hand.page.reload()
    hand.page.click("#submit")
    hand.page.click("#next")
    hand.wait_for("find('#sheet').innerText.includes('p001')")
    assert [line["answer"] for line in lines(study.study.file.out / "p001")] == [{"choice": 3}]
    assert study.study.file.enrolment("p001")["answers"] == {"age": "42"}

    with closing(InteractiveRun(CHOICE, out=tmp_path / "first")) as run:
        server.game = Game(run)
        hand = FirefoxMouse(visit_in_firefox(server.url))
        hand.wait_for("stage.image.naturalWidth")
    for env_id in (env_id for env_id in ENV_IDS if "Discrete" not in env_id):
        play(hand, server, env_id, level_at(env_id, 0.1), tmp_path / env_id)
