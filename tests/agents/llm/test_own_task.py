"""Nothing is inferred from the names in an answer, and each episode is shown its own level."""

import pytest
from chatting import answer, call, play
from levelled import ID, Brightness

from avr_agents import evaluate


def test_the_specialists_are_the_answers_keys_unless_the_task_has_aspects(model, monkeypatch):
    model.says(answer(1))
    played = play("multi-agent", ID)
    assert played.purposes == ["specialist: choice", "specialist: rules", "master"]
    assert not any(word in str(played.usage.exchanges) for word in ("panel", '"rules" field'))

    monkeypatch.setattr(Brightness, "aspects", {"tone": "Is it dark?"})
    monkeypatch.setattr(Brightness, "reasoning_request", "Name the tone.")
    specialist, master = play("multi-agent", ID).usage.exchanges
    assert "Attend to tone only. Is it dark?" in specialist["prompt"]
    assert master["prompt"].endswith("in the same reply. Name the tone.")


def test_answers_that_differ_in_a_field_called_rules_do_not_agree(model):
    model.says("A finding.", *(answer({"choice": 1, "rules": rules}) for rules in ("a", "b", "b")))
    played = play("hybrid", ID, agent_args={"specialists": "tone"})
    assert (played.purposes.count("master"), played.episode.answer.rules) == (3, "b")


@pytest.mark.parametrize("name", ["single-shot", "foresight"])
def test_each_episode_is_told_of_its_own_level(model, name):
    model.says(answer(1))
    evaluate(name, ID, episodes=2, model="openai/x", concurrency=1, progress=False)
    for chat, greys in zip(model.chats, (2, 4), strict=True):
        text, has_canny = chat.turns[0].text, name == "foresight" and greys == 4
        assert text.count("There are") == text.count(f"There are {greys} greys") == 1
        assert (f"{greys} steps" if name == "foresight" else "1 step") in text
        assert ("canny" in text) == ("canny" in str(chat.tools)) == has_canny


def test_a_draft_is_submitted_at_the_last_step_of_its_own_level(model):
    model.says(call("reflect", draft={"choice": 1}))
    played = play("foresight", ID, {"tools": ["avr_gym.core.tools:Reflect"]})
    assert played.statuses == ["tool", "answer"]


@pytest.mark.parametrize(("difficulty", "told"), [((0, 1), ["2", "4", "2"]), (1, ["4", "", ""])])
def test_an_example_repeats_the_prompt_if_its_level_has_another(model, difficulty, told):
    model.says(answer(1))
    play("single-shot", ID, {"difficulty": difficulty}, shots=3)
    assert [turn.text.partition("There are ")[2][:1] for turn in model.chats[0].turns[:-1]] == told
