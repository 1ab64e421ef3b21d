import json

import numpy as np
import pytest
from chatting import CHOICE, answer, play, started

import avr_gym
from avr_agents.llm.chats import _FIRST_GENERATED
from avr_gym import UserError


@pytest.mark.parametrize("env_id", ["RavenFair-v0", CHOICE, "OddOneOut-v0"])
@pytest.mark.parametrize("cot", [True, False])
def test_examples_are_train_puzzles_with_right_answers(model, env_id, cot):
    model.says("Hm.")
    play("single-shot", env_id, shots=2, agent_args={"cot": cot, "retries": 0})
    turns, train = model.chats[0].turns, avr_gym.make(env_id, split="train")
    assert len(turns) == 3
    for number in range(2):
        obs, _ = train.reset(options={"index": _FIRST_GENERATED + number})
        assert np.array_equal(turns[number].image, obs["image"])
        assert train.step(turns[number + 1].reply)[-1]["correct"]
        assert turns[number + 1].reply.startswith("<answer>") != cot
    assert np.array_equal(turns[-1].image, started(env_id)[1]["image"])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Three train puzzles and a test puzzle, with the text of each."""
    lines, statements = [], []
    for split, index in [("train", 0), ("train", 1), ("train", 2), ("test", 0)]:
        env = avr_gym.make(CHOICE, split=split, view="text")
        env.reset(options={"index": index})
        lines.append(json.dumps(env.puzzle.to_dict()))
        statements.append(env.task.statement(env.puzzle))
    path = tmp_path_factory.mktemp("source") / "puzzles.jsonl"
    path.write_text("\n".join(lines))
    return path, statements


@pytest.mark.parametrize(("split", "from_source"), [("test", 2), ("train", 0), (None, 0), ("all", 0)])
def test_no_example_is_a_puzzle_under_evaluation(model, source, split, from_source):
    model.says(answer(1))
    play("single-shot", env_settings={"source": source[0], "split": split, "view": "text"}, shots=2)
    examples = model.chats[0].turns[:-1]
    assert [
        sum(text in turn.text for turn in examples for text in part) for part in (source[1][:3], source[1][3:])
    ] == [
        from_source,
        0,
    ]


def test_more_shots_than_train_puzzles(model, source):
    with pytest.raises(UserError, match="shots=4 is more than the 3 puzzles"):
        play("single-shot", env_settings={"source": source[0]}, shots=4)
