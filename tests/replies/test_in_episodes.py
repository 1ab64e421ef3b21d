"""Replies as models write them, and worse. AVR_GYM_FUZZ=1000000 runs the full-size fuzz."""

import json
import random
import re

import pytest
from fuzzing import FORMS, HIDDEN, SPECIAL, garbled, restructured, tries

import avr_gym

TEXT_IDS = ["RavenFair-v0", "RavenFairChoice-v0", "OddOneOut-v0"]


@pytest.mark.parametrize("env_id", TEXT_IDS)
@pytest.mark.parametrize("file", ["replies.jsonl", "model-replies.jsonl"])
def test_the_known_hard_replies(reference, env_id, file):
    source = "p3/images" if env_id == "OddOneOut-v0" else "raven-fair/puzzles.jsonl.gz"
    env = avr_gym.make(env_id, source=reference / "data" / source)
    lines = (reference / "cases" / file).read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["env"] == env_id]
    assert cases
    failed = []
    for case in cases:
        env.reset(options={"index": 0})
        obs, reward, done, _, info = env.step(case["reply"])
        holds = {
            "right": done and info["correct"],
            "wrong": done and not info["correct"],
            "zero": done and not info["correct"] and reward == 0,
            "tool": not done and info["new_image"],
            "invalid": not done and not info["new_image"] and reward == 0,
        }
        expected = [case["expect"]] if isinstance(case["expect"], str) else case["expect"]
        if not any(holds[outcome] for outcome in expected):
            failed.append(case["reply"])
        assert SPECIAL not in obs["text"]
    assert not failed, "\n".join(failed)


FLOODS = [
    "{",
    "[",
    '{"a":',
    '{"name":1}',
    '{"a" x ',
    '"',
    "'",
    "\\",
    " ",
    "{ ",
    ", ",
    ":'",
    "<answer>",
    "<verify>",
    "🙂",
]
FLOODS += ["<tool_call><function=a><parameter=b>", "</answer>", "9", "{a", "//", "\ud800", "\0"]
FLOODS += ["<function=", "<ROI>[", "<a> ", "`<", 'draft: {"a":1}', "\\boxed{", "</think>", "<a"]
FLOODS += [
    "Answer: ",
    "Answer: x. ",
    "zoom(",
    "zoom ",
    "/*",
    "“",
    '<|"|>',
    "<|begin_of_box|>",
    "```\n",
    "\n",
    "a<arg_key>",
]
FLOODS += ["to=a", "<draft>", "\\text{", "*", "not ", "1. ", "<|channel|>analysis<|end|>"]


@pytest.mark.parametrize("piece", FLOODS, ids=ascii)
def test_floods_end_and_earn_nothing(piece):
    """A search that was quadratic would not return from these."""
    env = avr_gym.make("RavenFairChoice-v0", view="text")
    flood = piece * (200_000 // len(piece))
    for reply in (
        flood,
        f"Answer: x{flood}",
        f"<answer>x{flood}x</answer>",
        '{"choice": ' + flood,
        '{"choice": [' + flood + "}",
        f"<tool_call><function=a>{flood}</function>",
    ):
        env.reset(seed=0)
        obs, reward, *_ = env.step(reply)
        assert reward == 0
        assert len(obs["text"]) < 300


@pytest.mark.parametrize("piece", ["\n", "\r\n", "*\n"], ids=ascii)
def test_a_flood_of_blank_lines_around_an_answer_changes_nothing(piece):
    """A search that was quadratic would take minutes."""
    flood = piece * (200_000 // len(piece))
    for reply in (f"Answer: 3.{flood}It fits.", f"Answer:{flood}3"):
        assert avr_gym.Session("RavenFairChoice-v0", view="text").reply(reply).arguments == {"choice": 3}


def test_a_long_note_does_not_come_back():
    env = avr_gym.make("RavenFair-v0")
    env.reset(seed=0)
    obs, *_, info = env.step(
        {"name": "reflect", "arguments": {"draft": env.puzzle.answer.to_dict(), "note": "🙂" * 10_000}}
    )
    assert info["new_image"]
    assert obs in env.observation_space
    assert "🙂" not in obs["text"]


@pytest.mark.parametrize("action", [None, 3.5, b"x", {}, {1: object()}, {"name": "zoom", "arguments": 4}])
@pytest.mark.parametrize("env_id", ["RavenFair-v0", "RavenFairDiscrete-v0"])
def test_an_action_of_any_type_costs_a_step(env_id, action):
    env = avr_gym.make(env_id)
    env.reset(seed=0)
    assert env.step(action)[1:4] == (0, False, False)


def is_right(env, answer):
    """Worked out from the puzzle's description, apart from the loop."""
    truth = env.puzzle.to_dict()
    if "choice" in answer:
        return answer["choice"] == truth["target"] + 1
    if "objects" in answer:
        return avr_gym.raven.is_valid(truth["context"], answer)
    a, b = [min(max(side, 0), 1000) for side in answer["bbox"]], truth["bbox"]
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return 3 * shared >= both - 1e-6 and set(answer["features"]) == set(truth["features"])


@pytest.mark.parametrize("env_id", TEXT_IDS)
def test_fuzzed_replies_never_raise_echo_or_earn_unfairly(env_id):
    rng = random.Random(env_id)
    env = avr_gym.make(env_id, **({"image_size": 56} if env_id == "OddOneOut-v0" else {"view": "text"}))
    env.action_space.seed(0)
    ended = won = 0
    for turn in range(tries(1 / len(TEXT_IDS), usually=9000)):
        if turn == 0 or env.episode.done:
            env.reset(seed=turn)
        right = env.task.solution(env.puzzle)
        if rng.random() < 0.1:
            text = json.dumps(right)
            reply = rng.choice([form % text for form in HIDDEN] + [text[: rng.randrange(len(text))]])
            assert env.step(reply)[1] == 0, reply
            continue
        action = right if rng.random() < 0.4 else json.loads(env.action_space.sample())
        text = rng.choice([json.dumps, repr])(restructured(rng, action) if rng.random() < 0.6 else action)
        reply = rng.choice(FORMS) % text
        reply = garbled(rng, reply) if rng.random() < 0.6 else reply
        obs, reward, done, _, info = env.step(reply)
        assert len(obs["text"]) < 1500, reply
        assert not re.search(r"<\||[^\n -~]", obs["text"]), reply
        if done and info["answer"]:
            ended, won = ended + 1, won + info["correct"]
            assert info["correct"] == is_right(env, json.loads(info["answer"])), reply
            assert 0 <= reward <= (1 if info["correct"] else 0.5), reply
        else:
            assert reward == 0, reply
    assert 0 < won < ended
