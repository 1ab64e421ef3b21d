import re

import pytest
from chatting import CHOICE, answer, call, play, started

from avr_agents import llm
from avr_gym import UserError

OWN = "Pick the missing panel."


def sent(model):
    return "\n".join(turn.text for chat in model.chats for turn in chat.turns)


@pytest.mark.parametrize("name", [name for name in llm.ARCHITECTURES if name != "foresight"])
@pytest.mark.parametrize("env_id", ["RavenFair-v0", CHOICE, "OddOneOut-v0"])
def test_an_architecture_without_tools_is_told_of_none(model, compass, name, env_id):
    model.says(call("telescope"))
    play(name, env_id, shots=2, agent_args={"retries": 1})
    assert not re.search(r"zoom\(|canny|reflect|call a tool|8 steps", sent(model))
    assert "1 step" in model.chats[0].turns[0].text
    assert "1 step" in model.chats[0].turns[2].text


@pytest.mark.parametrize("name", llm.ARCHITECTURES)
@pytest.mark.parametrize("effort", ["high", None])
def test_a_thinking_model_is_not_told_to_write_out_its_reasoning(model, compass, name, effort):
    model.says(f"<score>1</score> {answer(1)}")
    played = play(name, reasoning_effort=effort, shots=1)
    added = " ".join(exchange["prompt"] for exchange in played.usage.exchanges)
    assert bool(re.search(r"reason|working|point by point", added, re.I)) == (effort is None)
    assert model.chats[0].turns[1].reply.startswith("<answer>") == (effort == "high")


@pytest.mark.parametrize("name", llm.ARCHITECTURES)
@pytest.mark.parametrize("cot", [True, False])
def test_no_format_is_added_to_an_own_prompt(model, compass, name, cot):
    model.says("Hm.")
    played = play(name, env_settings={"prompt": OWN}, agent_args={"cot": cot, "retries": 0})
    assert model.last_text(0).startswith(OWN)
    assert not re.search(r"[<{]|rules", " ".join(exchange["prompt"] for exchange in played.usage.exchanges))


def test_a_retry_adds_no_format_to_an_own_prompt(model):
    model.says(answer(9), answer(1))
    play("single-shot", env_settings={"prompt": OWN})
    assert "<answer>" not in model.last_text(1)


def test_an_own_prompt_still_tells_foresight_of_its_tools(model):
    model.says(answer(1))
    play("foresight", env_settings={"prompt": OWN})
    assert model.last_text(0).startswith(started(prompt=OWN)[1]["text"])
    assert "zoom(bbox" in model.last_text(0)


@pytest.mark.parametrize("name", ["single-shot", "foresight"])
def test_an_exact_prompt_is_the_whole_first_request(model, name):
    model.says(answer(1))
    exact = {"prompt": OWN, "exact_prompt": True}
    assert play(name, env_settings=exact).statuses == ["answer"]
    [chat] = model.chats
    assert ([turn.text for turn in chat.turns], chat.tools, chat.system) == ([OWN], (), None)
    with pytest.raises(UserError, match="cot=false"):
        play(name, env_settings=exact, agent_args={"cot": False})
