import json

import numpy as np
import pytest

import avr_gym
from avr_gym import UserError
from avr_gym.core.task import Shown
from avr_gym.core.tools import Tool

ZOOM = {"name": "zoom", "arguments": {"bbox": [0, 0, 333, 333]}}


def started(**settings):
    env = avr_gym.make("RavenFair-v0", **settings)
    env.reset(options={"index": 0})
    return env


def answers(env):
    return env.puzzle.answer.to_dict(), env.puzzle.choices[env.puzzle.target - 1].to_dict()


def reflect(draft):
    return {"name": "reflect", "arguments": {"draft": draft}}


def test_a_tool_stops_at_its_limit_and_a_malformed_call_does_not_use_it_up():
    env = started(tools={"zoom": 1})
    steps = [env.step(action) for action in ({"name": "zoom"}, ZOOM, ZOOM, {"name": "canny"})]
    assert [info["new_image"] for *_, info in steps] == [False, True, False, False]
    assert steps[2][0]["text"] == "zoom is used up. You can use: submit. 5 steps left."
    assert steps[3][0]["text"].startswith("canny is off.")


@pytest.mark.parametrize(("last", "error"), [(ZOOM, "no_answer"), ("Sorry.", "invalid_format")])
@pytest.mark.parametrize("reward", ["default", "exact", "foresight"])
def test_running_out_of_steps_terminates_with_no_reward(last, error, reward):
    env = started(max_steps=2, reward=reward)
    env.step(ZOOM)
    _, earned, terminated, truncated, info = env.step(last)
    assert (earned, terminated, truncated, info["error"], info["new_image"]) == (0, True, False, error, False)
    assert (info["correct"], info["answer"], info["metrics"]) == (False, "", {"ssim": 0, "iou": 0})


def test_an_episode_pays_once():
    env = started()
    assert [env.step(answers(env)[0])[1:3] for _ in range(2)] == [(1, True), (0, True)]


def test_zoom_keeps_the_aspect_and_says_what_it_shows():
    env = started(coordinates="pixels")
    first = env.episode.picture
    obs = env.step({"name": "zoom", "arguments": {"bbox": [160, 230, 320, 250]}})[0]
    assert "[160, 160, 320, 320]" in obs["text"]
    assert np.array_equal(obs["image"][1::3, 1::3, 0], first[160:320, 160:320])
    again = env.step({"name": "zoom", "arguments": {"bbox": [160, 160, 320, 320]}})[0]
    assert np.array_equal(again["image"], obs["image"])


@pytest.mark.parametrize("bbox", [[5, 5, 5, 9], [9, 9, 5, 5], [1000, 0, 1200, 50], [0, 0, True, 9], [0, 0, "inf", 9]])
def test_a_box_that_shows_nothing_gets_a_message(bbox):
    obs, *_, info = started().step({"name": "zoom", "arguments": {"bbox": bbox}})
    assert not info["new_image"]
    assert "bbox" in obs["text"]


def test_reflect_puts_the_draft_in_the_empty_cell():
    env = started()
    draft = answers(env)[1]
    image = env.step(reflect(draft))[0]["image"]
    assert np.array_equal(image[320:, 320:, 0], avr_gym.raven.render_panel(draft))


def test_the_text_view_has_no_image_and_no_visual_tools():
    env = avr_gym.make("RavenFair-v0", view="text")
    obs, _ = env.reset(seed=0)
    assert list(obs) == ["text"]
    assert all(json.dumps(panel.to_dict()) in obs["text"] for panel in env.puzzle.context)
    assert [schema["function"]["name"] for schema in env.tool_schemas] == ["reflect", "submit"]
    assert "Row 1" not in started().episode.prompt
    with pytest.raises(UserError, match="unknown tool 'zoom'"):
        avr_gym.make("RavenFair-v0", view="text", tools=["zoom"])


@pytest.mark.parametrize("shape", [(10, 300), (2000, 1000, 3), (1, 1)])
def test_a_tools_image_of_another_size_is_fitted_in(shape):
    class Odd(Tool):
        name = "odd"

        def run(self, episode):
            return Shown("x" * 100_000, np.zeros(shape, np.uint8))

    env = started(tools=[Odd])
    obs = env.step({"name": "odd"})[0]
    assert obs in env.observation_space
    assert (obs["image"][240, 240, 0], obs["image"][0, 0, 0]) == (0, 0 if shape == (1, 1) else 128)


@pytest.mark.parametrize("image", [np.zeros((480, 480)), np.zeros((480, 480, 4), np.uint8), "a.png"])
def test_what_is_no_image_is_the_tools_fault(image):
    class Odd(Tool):
        name = "odd"

        def run(self, episode):
            return Shown("", image)

    with pytest.raises(UserError, match="the tool odd must return"):
        started(tools=[Odd]).step({"name": "odd"})


def test_on_raven_the_color_tool_says_that_it_changes_the_greys():
    assert "greys are changed" in started().step({"name": "color"})[0]["text"]


def test_an_overlong_reply_is_not_kept_and_still_costs_its_step_in_a_replay():
    env = started(max_steps=1)
    env.step(json.dumps(answers(env)[0]) + " " * 10_000_000)
    (step,) = env.episode.steps
    assert len(step.reply) < 3000
    assert "limit" in step.text
    assert avr_gym.score(env.episode.puzzle_id, step.reply) == 0


def test_an_own_tool_and_an_own_reward():
    class Invert(Tool):
        """Show the negative."""

        name = "invert"

        def run(self, episode):
            return Shown("Inverted.", 255 - episode.picture)

    env = started(tools=[Invert], reward=lambda episode: episode.correct - 0.1 * len(episode.steps))
    assert "invert(), at most 1x: Show the negative." in env.prompt
    assert env.step({"name": "invert"})[0]["image"][0, 0, 0] == 0
    assert env.step(answers(env)[0])[1] == pytest.approx(0.8)


def test_the_terms_of_foresight():
    env = started()
    right, wrong = answers(env)

    def terms(*replies):
        return avr_gym.replay(env.episode.puzzle_id, replies, reward="foresight").reward_terms

    assert terms(right) == {"format": 0.2, "iou": 1.2, "f1": 1.0, "tool": 0, "verify": 0}
    assert terms(ZOOM, reflect(wrong), right) == {"format": 0.2, "iou": 1.2, "f1": 1.0, "tool": 0.8, "verify": 1.2}
    assert terms(reflect(right), wrong)["verify"] == 0
    assert terms(ZOOM, ZOOM, ZOOM, right)["tool"] == -0.8
    assert terms(ZOOM, {"name": "crop"}, right)["tool"] == -0.8
    assert terms(reflect({}), right) == pytest.approx({"format": 0, "iou": 1.2, "f1": 1.0, "tool": 0, "verify": -0.6})
    assert terms(ZOOM, right | {"objects": []})["tool"] == 0


def test_messages_hold_each_new_image_once_and_end_with_the_reply():
    env = started(max_steps=3)
    for action in (ZOOM, "Hmm.", ZOOM):
        env.step(action)
    messages = avr_gym.to_messages(env.episode, result_role="tool")
    shape = [(message["role"], [part["type"] for part in message["content"]]) for message in messages]
    said = ("assistant", ["text"])
    assert shape == [("user", ["image", "text"]), said, ("tool", ["image", "text"]), said, ("tool", ["text"]), said]


@pytest.mark.parametrize("earned", [None, float("nan"), {"a": "1"}])
def test_a_reward_that_is_no_number_is_refused(earned):
    env = started(reward=lambda episode: earned)
    with pytest.raises(UserError, match="finite number"):
        env.step(answers(env)[0])


@pytest.mark.parametrize(("text", "choice"), [("**3**", 3), ("Choice 3.", 3), ("{3}", 3), ("-3", 0), ("3 or 4", 0)])
def test_a_choice_may_be_decorated(text, choice):
    episode = avr_gym.replay("raven-v0/test/0", f"<answer>{text}</answer>", "RavenFairChoice-v0")
    assert (episode.answer.choice if episode.answer else 0) == choice


def test_score_takes_chat_messages_and_does_not_take_a_choice_for_a_panel():
    env = started()
    puzzle_id, right = env.episode.puzzle_id, answers(env)[0]
    env.step(ZOOM)
    env.step(right)
    call = {"type": "function", "function": {"name": "submit", "arguments": json.dumps(right)}}
    assert avr_gym.score(puzzle_id, avr_gym.to_messages(env.episode)) == 1
    assert avr_gym.score(puzzle_id, [{"role": "assistant", "content": None, "tool_calls": [call]}]) == 1
    assert avr_gym.score(puzzle_id, [{"role": "user", "content": json.dumps(right)}]) == 0
    for action in ({"choice": 1}, np.int64(0)):
        with pytest.raises(UserError, match="env_id"):
            avr_gym.score(puzzle_id, [action])
    with pytest.warns(UserWarning, match="env_id"):
        assert avr_gym.score(puzzle_id, ['{"choice": 1}']) == 0


def test_schemas_stand_alone():
    schemas = {schema["function"]["name"]: schema["function"]["parameters"] for schema in started().tool_schemas}
    assert "$ref" not in json.dumps(schemas)
    assert schemas["zoom"]["required"] == ["bbox"]
    assert (
        schemas["reflect"]["properties"]["draft"]["required"]
        == schemas["submit"]["required"]
        == ["config_type", "objects"]
    )


@pytest.mark.parametrize(
    ("settings", "listed"),
    [
        ({"layout": "x"}, "layouts"),
        ({"layouts": ["x"]}, "grid_2x2"),
        ({"view": "x"}, "both"),
        ({"split": "x"}, "val"),
        ({"reward": "x"}, "perceptual"),
        ({"tools": ["x"]}, "canny"),
        ({"rules": {"x": ["constant"]}}, "color"),
        ({"rules": {"size": ["x"]}}, "progression"),
        ({"regime": "x"}, "color_size"),
        ({"coordinates": "x"}, "pixels"),
        ({"max_steps": 0}, "from 1"),
        ({"difficulty": (3, 1)}, "lowest"),
        ({"difficulty": {1: 0.5, 4: 0.5}}, "no weights"),
        ({"difficulty": {1, 4}}, "no set"),
        ({"exact_prompt": True}, "prompt of your own"),
        ({"source": "no/such/place"}, "no such file"),
    ],
)
def test_a_wrong_setting_raises_at_once_and_lists_the_valid_ones(settings, listed):
    with pytest.raises(UserError, match=listed):
        avr_gym.make("RavenFair-v0", **settings)
