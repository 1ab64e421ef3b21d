"""Scripted episodes that every framework must play as Gymnasium does: the same rewards, steps and pictures."""

import base64
import hashlib
import io
import json
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import PIL.Image
from servers import Reply

import avr_gym
from avr_gym.core.messages import reply_of

FAMILIES = ("ZoomSearch-v0", "Zendo-v0", "OddOneOut-v0", "Tiles-v0")
"""The last is from another package, examples/tiles."""


class Game(NamedTuple):
    """What a model replies on one puzzle, and what Gymnasium shows and pays for it."""

    name: str
    puzzle_id: str
    replies: list
    pictures: list
    """The digest of each picture that the model is shown, in order."""
    results: list
    """The text after each reply."""
    reward: float
    correct: bool
    secrets: list
    """What the model must never be sent."""

    @property
    def texts(self):
        return [text_of(reply) for reply in self.replies]


def digest(picture):
    """Of the pixels of an array, a PIL image, or a PNG in base64."""
    if isinstance(picture, str):
        picture = PIL.Image.open(io.BytesIO(base64.b64decode(picture.rpartition(",")[2])))
    pixels = picture if isinstance(picture, np.ndarray) else np.asarray(picture.convert("RGB"))
    return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:16]


def text_of(reply):
    calls = [{"name": name, "arguments": arguments} for name, arguments in reply.calls]
    return reply_of({"content": reply.text, "tool_calls": calls, "status": reply.ending == "cut_off" and "length"})


def in_words(reply):
    """The same reply with no native call."""
    return Reply(text_of(Reply(reply.text, reply.calls)), ending=reply.ending)


def _scripts(env, index):
    """By name. The first uses a tool that shows a picture and is right; each of the others has some fault."""
    session = avr_gym.Session(env, index)
    env.action_space.seed(index)
    actions = [json.loads(env.action_space.sample()) for _ in range(60)]
    steps = [(action, session.restarted().reply(action)) for action in actions]
    tool = next(action for action, step in steps if step.image is not None and action["name"] != "reflect")
    call = Reply("Let me look.", [(tool["name"], tool["arguments"])])
    solution = env.task.solution(session.episode.puzzle)
    right = Reply(calls=[("submit", solution)])
    answers = (env.action_space.sample_answer() for _ in range(60))
    wrong = Reply(calls=[("submit", next(answer for answer in answers if not _is_right(session, answer)))])
    conditions = session.episode.conditions
    past_the_limit = [call] * min(conditions.limits[tool["name"]] + 1, conditions.max_steps - 1)
    return {
        "a call and an answer": [call, right],
        "in words": [in_words(call), Reply(f"<answer>{json.dumps(solution)}</answer>")],
        "malformed, then wrong": [Reply(calls=[("no_such_tool", {})]), Reply(calls=[("submit", {"x": 1})]), wrong],
        "past the limit": [*past_the_limit, right],
        "cut off": [Reply(f"<answer>{json.dumps(solution)}</answer> But", ending="cut_off"), wrong],
        "two calls": [Reply(calls=call.calls * 2), right],
        "no answer": [Reply("I do not know.")] * conditions.max_steps,
    }


def _is_right(session, answer):
    tried = session.restarted()
    tried.reply({"name": "submit", "arguments": answer})
    return tried.episode.correct


def games(env_id, *, native=True, calls_only=False, **settings):
    """One game for each of the first test puzzles.

    Without `native`, calls are written into the text. With `calls_only`, each reply is one call and nothing else.
    """
    env = gym.make(env_id, **{"split": "test"} | settings).unwrapped
    played = []
    for name in _scripts(env, 0):
        index = len(played)
        replies = _scripts(env, index)[name]
        if calls_only and any(len(reply.calls) != 1 for reply in replies):
            continue
        replies = [reply if native else in_words(reply) for reply in replies]
        obs, info = env.reset(options={"index": index})
        pictures, results, reward = [digest(obs["image"])] if "image" in obs else [], [], 0
        for reply in replies:
            assert not env.episode.done
            obs, reward, done, _, info = env.step(text_of(reply))
            pictures += [digest(obs["image"])] if info["new_image"] and not done else []
            results.append(obs["text"])
        assert env.episode.done
        assert reward == avr_gym.score(info["puzzle_id"], [text_of(reply) for reply in replies])
        secrets = [info["puzzle_id"].partition("?")[0]]
        if not info["correct"] and name != "cut off":
            secrets.append(json.dumps(env.task.solution(env.puzzle)))
        played.append(Game(name, info["puzzle_id"], replies, pictures, results, reward, info["correct"], secrets))
    assert len({game.pictures[0] for game in played}) == len(played)
    return played


class Model:
    """A script for `ScriptedServer`. It knows a game by its first picture, and keeps each game's last request."""

    def __init__(self, played):
        self.games, self.last = {game.pictures[0]: game for game in played}, {}

    def __call__(self, request):
        game = self.games[digest(request.images[0])]
        self.last[game.puzzle_id] = request
        return game.replies[sum(message["role"] == "assistant" for message in request.body["messages"])]

    def check(self):
        """Each game was played to its end, with Gymnasium's pictures and texts, and with nothing else of the puzzle."""
        for game in self.games.values():
            request = self.last[game.puzzle_id]
            sent = [message for message in request.body["messages"] if message["role"] != "assistant"]
            assert len(request.body["messages"]) - len(sent) == len(game.replies) - 1, game.name
            assert [digest(image) for image in request.images] == game.pictures, game.name
            assert all(result in request.text for result in game.results[:-1]), game.name
            assert not any(json.dumps(secret)[1:-1] in json.dumps(sent) for secret in game.secrets), game.name
