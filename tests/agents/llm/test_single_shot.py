import pytest
from chatting import answer, call, play, started

from avr_agents.backends import Reply


def test_one_call_is_one_step(model):
    model.says(f"It must be 3. {answer(3)}")
    played = play("single-shot", system_prompt="Be brief.")
    assert played.episode.answer.choice == 3
    assert (played.usage.calls, played.usage.malformed, played.statuses) == (1, 0, ["answer"])
    assert played.episode.steps[0].reply.startswith("It must be 3.")
    assert model.chats[0].system == "Be brief."
    assert [tool["function"]["name"] for tool in model.chats[0].tools] == ["submit"]


def test_a_retry_shows_the_environments_own_error(model):
    model.says(answer(9), answer(2))
    played = play("single-shot")
    error = started()[0].step(answer(9))[0]["text"].removesuffix(" 7 steps left.")
    assert model.chats[1].turns[-1].reply == answer(9)
    assert model.last_text(1).startswith(error)
    assert (played.episode.answer.choice, played.usage.malformed, played.purposes) == (2, 1, ["answer", "retry"])


@pytest.mark.parametrize(("failures", "answered"), [(2, True), (3, False)])
def test_retries_run_out(model, failures, answered):
    model.says(*["No idea."] * failures, answer(2))
    played = play("single-shot", agent_args={"retries": 2})
    assert played.usage.calls == 3
    assert played.episode.error == ("" if answered else "invalid_format")
    assert played.usage.malformed + played.statuses.count("invalid") == failures


def test_the_papers_set_up_has_no_retry(model):
    model.says("No idea.", answer(2))
    played = play("single-shot", agent_args={"retries": 0})
    assert (played.usage.calls, played.episode.error) == (1, "invalid_format")


def test_a_tool_call_is_turned_down(model):
    model.says(call("canny"), answer(2))
    assert play("single-shot").statuses == ["answer"]
    assert model.last_text(1).startswith("Tools cannot be used")


@pytest.mark.parametrize("ending", ["cut_off", "refused"])
@pytest.mark.parametrize(
    "text", ["", 'Perhaps {"choice": 3}, but', f"{answer(3)} No, wait", '<answer>{"choice": 3}', "3"]
)
def test_nothing_is_guessed_from_a_reply_that_stopped_early(model, text, ending):
    model.says(Reply(text, ending))
    played = play("single-shot", agent_args={"retries": 0})
    assert (played.episode.answer, played.episode.error) == (None, "invalid_format")
    assert (played.usage.cut_off, played.usage.refusals) == (ending == "cut_off", ending == "refused")
