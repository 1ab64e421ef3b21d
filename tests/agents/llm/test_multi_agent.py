import pytest
from chatting import CHOICE, answer, play

from avr_agents import ServiceError
from avr_agents.backends import Reply
from avr_gym.families.odd_one_out import FEATURES

RAVEN = ["shape", "color", "position", "angle", "size"]


@pytest.mark.parametrize(("env_id", "team"), [("RavenFair-v0", RAVEN), (CHOICE, RAVEN), ("OddOneOut-v0", FEATURES)])
def test_the_tasks_specialists_run_at_once_and_report_to_the_master(model, env_id, team):
    model.says(*(f"<think>private</think>Finding on {subject}." for subject in team), "Hm.")
    played = play("multi-agent", env_id, agent_args={"retries": 0})
    assert played.purposes == [*(f"specialist: {subject}" for subject in team), "master"]
    assert model.most_at_once == len(team)
    assert all(chat.has_images and not chat.tools for chat in model.chats[:-1])
    assert all(f"Report on {subject}:\nFinding on {subject}." in model.last_text(-1) for subject in team)
    assert "private" not in model.last_text(-1)


def test_only_the_master_answers(model):
    model.says(answer(1), Reply("The sizes seem", "cut_off"), answer(4))
    played = play("multi-agent", agent_args={"specialists": "shape, symmetry"})
    assert played.episode.answer.choice == 4
    assert "Report on symmetry:\n(none)" in model.last_text(-1)


def test_a_failure_cancels_the_other_specialists(model):
    model.says("Fine.", ServiceError("down"), "Fine.")
    with pytest.raises(ServiceError):
        play("multi-agent")
    assert model.finished == 0
