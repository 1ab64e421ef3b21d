import numpy as np
import pytest
from chatting import answer, call, play

from avr_agents.backends import Reply
from avr_gym import UserError, to_messages


def reflect(choice):
    return call("reflect", draft={"choice": choice})


def test_the_model_sees_each_tool_image_once(model):
    model.says(call("zoom", bbox=[0, 0, 500, 500]), "Hm.", reflect(2), answer(5))
    played = play("foresight")
    assert played.statuses == ["tool", "invalid", "tool", "answer"]
    shown, truth = model.chats[-1].turns, played.episode.turns
    assert [turn.image is not None for turn in shown] == [True, True, False, True]
    assert [turn.text for turn in shown[1:]] == [turn.text for turn in truth[1:-1]]
    assert np.array_equal(np.atleast_3d(shown[1].image)[..., 0], np.atleast_3d(truth[1].image)[..., 0])
    assert len(model.chats[0].tools) == 5


@pytest.mark.parametrize("last", [call("canny"), "Hm.", Reply(answer(1), "cut_off")])
def test_the_latest_draft_is_submitted_on_the_last_step(model, last):
    model.says(reflect(2), reflect(4), last)
    played = play("foresight", env_settings={"max_steps": 3})
    assert (played.episode.answer.choice, played.usage.malformed) == (4, 1)


def test_an_answer_on_the_last_step_outranks_the_draft(model):
    model.says(reflect(2), answer(7))
    assert play("foresight", env_settings={"max_steps": 2}).episode.answer.choice == 7


def test_the_draft_is_submitted_when_retries_run_out(model):
    model.says(reflect(2), reflect(99), "Hm.")
    played = play("foresight", agent_args={"retries": 1})
    assert (played.episode.answer.choice, played.usage.calls) == (2, 3)


def test_only_failures_in_a_row_count(model):
    model.says("Hm.", call("canny"), "Hm.", call("color"), "Hm.", "Hm.", answer(1))
    played = play("foresight", agent_args={"retries": 1})
    assert (played.usage.calls, played.episode.error) == (6, "invalid_format")


def test_without_a_draft_nothing_is_made_up(model):
    model.says(call("canny"))
    played = play("foresight", env_settings={"max_steps": 3})
    assert (played.episode.answer, played.episode.error) == (None, "no_answer")


def test_a_draft_that_the_environment_refuses_is_no_fallback(model):
    good, inverted = ({"bbox": box, "features": ["color"]} for box in ([1, 1, 90, 90], [90, 90, 1, 1]))
    model.says(call("reflect", draft=good), call("reflect", draft=inverted), "Hm.")
    assert play("foresight", "OddOneOut-v0", {"max_steps": 3}).episode.answer.bbox == (1, 1, 90, 90)


@pytest.fixture
def trained(tmp_path):
    (tmp_path / "avr_gym.json").write_text('{"format": 1}')
    return f"hf/{tmp_path}"


@pytest.mark.parametrize("name", ["single-shot", "foresight"])
def test_a_trained_folder_sees_the_episodes_own_messages(model, trained, name):
    replies = [call("canny"), "<think>So", reflect(2), f"<think>So</think>{answer(2)}"]
    model.says(*replies)
    played = play(name, model=trained)
    assert to_messages(model.chats[-1].turns) == to_messages(played.episode)[:-1]
    assert [step.reply for step in played.episode.steps] == replies


def test_a_trained_folders_reply_is_void_if_it_was_cut_off(model, trained):
    model.says(Reply(f"{answer(2)} No, wait", "cut_off"), answer(3))
    assert play("single-shot", model=trained).statuses == ["invalid", "answer"]
    assert model.chats[1].turns[-1].reply == f"{answer(2)} No, wait"


def test_a_folder_trained_on_an_exact_prompt_keeps_its_tools(model, trained):
    model.says(answer(1))
    play("single-shot", env_settings={"prompt": "Solve it.", "exact_prompt": True}, model=trained)
    assert (model.last_text(0), len(model.chats[0].tools)) == ("Solve it.", 5)


def test_a_trained_folder_gets_no_help(model, trained):
    model.says(reflect(2), call("canny"))
    assert play("foresight", env_settings={"max_steps": 2}, model=trained).episode.answer is None
    with pytest.raises(UserError, match="cot=false"):
        play("foresight", model=trained, agent_args={"cot": False})
