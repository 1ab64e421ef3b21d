"""`score` pays what `step` paid, from the puzzle's id and the replies alone."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import avr_gym
from avr_gym import UserError
from avr_gym.core.ids import bare_id, join_id, shown_by
from avr_gym.core.task import Shown
from avr_gym.core.tools import Tool
from avr_gym.export import export

SETTINGS = [
    {},
    {"coordinates": "pixels"},
    {"coordinates": "pixels", "image_size": 224, "reward": "foresight"},
    {"view": "text", "reward": "foresight"},
    {"tools": {"canny": 3}, "reward": "foresight", "max_steps": 3},
    {"tools": [], "max_steps": 1, "reward": "exact", "difficulty": 1},
]


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_the_id_is_enough(env_id):
    paid = []
    for settings in SETTINGS:
        try:
            env = avr_gym.make(env_id, **settings)
        except UserError:
            continue
        env.action_space.seed(0)
        for seed in range(12):
            env.reset(seed=seed)
            actions, done = [], False
            while not done:
                right = len(actions) >= seed % 4 and seed % 3
                actions.append(env.task.solution(env.puzzle) if right else env.action_space.sample())
                _, reward, done, _, info = env.step(actions[-1])
            assert avr_gym.score(info["puzzle_id"], actions) == reward
            assert env.reset(options={"puzzle_id": info["puzzle_id"]})[1]["puzzle_id"] == info["puzzle_id"]
            paid.append(reward)
    assert len(paid) >= 24
    assert min(paid) < max(paid)


def test_only_what_is_unusual_stands_in_the_id():
    def id_of(env_id, **settings):
        return avr_gym.make(env_id, split="test", **settings).reset(options={"index": 7})[1]["puzzle_id"]

    assert id_of("RavenFair-v0", view="image", prompt="Go.") == "raven-v0/test/7"
    assert (
        id_of("RavenFairChoice-v0", coordinates="pixels") == "raven-v0/test/7@env=RavenFairChoice-v0&coordinates=pixels"
    )


@given(st.text(), st.dictionaries(st.sampled_from(["env", "tools"]), st.text(st.characters(codec="utf-8"), min_size=1)))
def test_an_id_comes_apart_whatever_its_path_holds(path, shown):
    puzzle = f"odd-v0/file/{path}#0123456789ab"
    joined = join_id(puzzle, shown)
    assert (bare_id(joined), shown_by(joined)) == (puzzle, shown)


@pytest.mark.parametrize(
    "suffix",
    [
        "env=this:Env-v0",
        "reward=this:s",
        "tools=this:s:1",
        "source=/",
        "masks=/",
        "prompt=x",
        "env=CartPole-v1",
        "max_steps=[",
    ],
)
def test_an_id_names_no_file_and_imports_nothing(suffix):
    with pytest.raises(UserError):
        avr_gym.score(f"odd-v0/test/0@{suffix}", "")
    assert "this" not in sys.modules


def test_an_own_reward_or_tool_must_be_passed():
    class Hint(Tool):
        name = "hint"

        def run(self, episode):
            return Shown("None.")

    for name, value in {"reward": lambda episode: 7.0, "tools": [Hint]}.items():
        env = avr_gym.make("RavenFairChoice-v0", **{name: value})
        env.reset(seed=0)
        answer = env.task.solution(env.puzzle)
        _, reward, *_, info = env.step(answer)
        assert avr_gym.score(info["puzzle_id"], answer, **{name: value}) == reward
        with pytest.raises(UserError, match=f"pass {name}="):
            avr_gym.score(info["puzzle_id"], answer)


def forms_of(answer):
    text = f"<answer>{json.dumps(answer)}</answer>"
    message = {"role": "assistant", "content": text}
    yield from (text.encode(), [text], [[text]], message, [[message]], np.str_(text))
    yield {"role": "model", "parts": [{"text": '{"choice": 0}', "thought": True}, {"text": text}]}
    yield {"role": "Model", "parts": [{"function_call": {"name": "submit", "args": answer}}]}
    yield {"role": "assistant", "content": [{"type": "tool_use", "name": "submit", "input": answer}]}
    yield [{"type": "text", "text": "So: "}, {"type": "text", "text": text}]
    yield {"type": "ai", "content": text}


def agreed_reward(form_of):
    env = avr_gym.make("RavenFairChoice-v0", max_steps=1)
    puzzle_id = env.reset(seed=0)[1]["puzzle_id"]
    reply = form_of(env.task.solution(env.puzzle))
    reward = env.step(reply)[1]
    assert avr_gym.score(puzzle_id, reply) == avr_gym.score(puzzle_id, [reply]) == reward
    return reward


@pytest.mark.parametrize("number", range(len(list(forms_of({})))))
def test_step_and_score_read_a_right_answer_in_any_wrapping(number):
    assert agreed_reward(lambda answer: list(forms_of(answer))[number]) == 1


@pytest.mark.extras
def test_the_message_objects_of_the_sdks():
    chat, claude = pytest.importorskip("openai.types.chat"), pytest.importorskip("anthropic.types")

    def called(answer):
        call = {"id": "a", "type": "function", "function": {"name": "submit", "arguments": json.dumps(answer)}}
        return chat.ChatCompletionMessage(role="assistant", tool_calls=[call])

    def said(stop_reason):
        fields = {"id": "a", "model": "m", "role": "assistant", "type": "message", "stop_reason": stop_reason}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return lambda answer: claude.Message(
            content=[{"type": "text", "text": json.dumps(answer)}], usage=usage, **fields
        )

    assert [agreed_reward(form) for form in (called, said("end_turn"), said("max_tokens"))] == [1, 1, 0]


@pytest.mark.parametrize("reply", [object(), {"role": "bot", "content": "3"}, {"model": "m", "choices": []}])
def test_a_programs_mistake_raises_and_is_not_scored(reply):
    env = avr_gym.make("RavenFairChoice-v0")
    puzzle_id = env.reset(seed=0)[1]["puzzle_id"]
    for play in (env.step, lambda reply: avr_gym.score(puzzle_id, reply)):
        with pytest.raises(UserError):
            play(reply)


def test_many_threads_open_a_source_once(tmp_path, monkeypatch):
    export("RavenFair-v0", source := tmp_path / "a.jsonl", size=5)
    env = avr_gym.make("RavenFair-v0", source=source)
    puzzle_id, opened, together = env.reset(seed=0)[1]["puzzle_id"], [], Barrier(80)
    original = type(env.task).open
    monkeypatch.setattr(type(env.task), "open", lambda task, path: opened.append(path) or original(task, path))

    def score(_):
        together.wait()
        return avr_gym.score(puzzle_id, env.task.solution(env.puzzle), source=source)

    with ThreadPoolExecutor(80) as pool:
        assert list(pool.map(score, range(80))) == [1] * 80
    assert len(opened) == 1


@pytest.mark.parametrize(
    "token", ["<image>", "<|image_pad|>", "<start_of_image>", "[IMG]", "<|video_pad|>", "<|image>"]
)
def test_a_media_token_that_a_model_wrote_stays_text(token):
    episode = avr_gym.replay("raven-v0/test/0", f"<think>I see {token}.</think>")
    text = avr_gym.to_messages(episode)[1]["content"][0]["text"]
    assert token not in text
    assert text.replace("\u200b", "") == episode.steps[0].reply
    assert text.startswith("<think>")
