import threading

import pytest
from browsing import browser, visit  # noqa: F401

import avr_gym
from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.play.game import Game
from avr_agents.play.server import PlayServer
from avr_gym.families.zendo import proof
from avr_gym.families.zendo.board import read_scene
from avr_gym.families.zendo.wording import LABELS
from avr_gym.scene_rules import holds

pytestmark = pytest.mark.extras
DEALT = "[data-cell]:disabled"


def build_rule(page, rule, number=1):
    def choose(name, text):
        page.get_by_label(f"{number} {name}", exact=True).select_option(label=text.replace("_", " "))

    word = next((word for word in ("and", "or", "odd") if word in rule), None)
    first, *rest = rule[word] if word else [rule]
    choose("sign", f"it is {'false' if 'not' in first else 'true'} that")
    for name, value in first.get("not", first).items():
        for attribute, chosen in value.items() if isinstance(value, dict) else [("", str(value))]:
            choose(f"{name} {attribute}".strip(), chosen)
    if rest:
        choose("join", "or, but not both (odd)" if word == "odd" else word)
        build_rule(page, {word: rest} if len(rest) > 1 else rest[0], number + 1)


@pytest.mark.parametrize("difficulty", [6, 9])
def test_a_scene_is_built_and_tested_and_the_rule_is_built_and_submitted(visit, tmp_path, difficulty):  # noqa: F811
    puzzle = avr_gym.Session("Zendo-v0", 0, split="test", difficulty=difficulty).episode.puzzle
    truth = puzzle.to_dict()
    with PlayServer() as server:
        server.game = Game(InteractiveRun("Zendo-v0", {"difficulty": difficulty}, out=tmp_path / "run", episodes=1))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            page = visit(server.url)
            for tests in range(2 if puzzle.level.given else 1):
                page.wait_for_selector("#tool-test:disabled")
                dealt = puzzle.dealt(tests)
                assert [one.get_attribute("aria-label") for one in page.locator(DEALT).all()] == dealt.to_json()
                own = puzzle.negative.without(dealt).to_json()[: 6 - len(dealt)]
                for cell, *values in map(str.split, own):
                    for name, value in zip(("size", "color", "shape"), values):
                        page.get_by_label(f"{name} {value}", exact=True).check()
                    page.click(f"[data-cell={cell}]")
                page.click("#tool-test")
                label = LABELS[holds(puzzle.rule, read_scene(own).beside(dealt))]
                page.wait_for_selector(
                    f"#output:has-text('{label} {proof.tests_allowed(puzzle.level) - tests - 1} tests')"
                )
            assert page.is_disabled("#submit")
            build_rule(page, truth["answer"]["rule"])
            page.click("#submit")
            assert "Reward 1.00" in page.inner_text("#verdict:not([hidden])")
        finally:
            server.shutdown()
            server.game.run.close()
