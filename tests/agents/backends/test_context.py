import pytest
from chatting import answer, play
from servers import Reply, ScriptedServer

from avr_agents.backends.context import ESTIMATED
from avr_gym import UserError

pytestmark = pytest.mark.extras

ZOOM = ("zoom", {"bbox": [0, 0, 500, 500]})


def looks(counts, thought=""):
    *early, last = counts
    script = [Reply(calls=[ZOOM], thought=thought, input_tokens=count) for count in early]
    return ScriptedServer([*script, Reply(answer(3), input_tokens=last)])


@pytest.mark.parametrize("thought", ["", "Hm."])
@pytest.mark.parametrize("last", [3900, 2600])
def test_a_count_that_fails_to_grow_stops_the_run(thought, last):
    pytest.importorskip("openai")
    with looks([2500, 3200, 3900, last], thought) as server, pytest.raises(UserError, match="OLLAMA_CONTEXT_LENGTH"):
        play("foresight", model="ollama/x", base_url=server.openai_url, model_args={"check_images": False})


def test_the_check_holds_in_each_api_and_can_be_turned_off(at):
    with looks([4096, 4096]) as server, pytest.raises(UserError, match="4,096 tokens, then 4,096"):
        play("foresight", **at(server, check_images=False))
    with looks([4096, 4096]) as server:
        assert play("foresight", **at(server, check_images=False, check_context=False)).episode.answer.choice == 3


def test_reasoning_that_a_template_leaves_out_is_no_loss(at):
    draft = Reply(calls=[("reflect", {"choice": 3})], thought="A long thought.", input_tokens=2500)
    with ScriptedServer([draft, Reply("Hm.", input_tokens=6000), Reply(answer(3), input_tokens=2700)]) as server:
        # In the text view a tool's result has no image, so no message of the user's follows it.
        played = play("foresight", env_settings={"view": "text"}, **at(server, check_images=False))
    assert (played.statuses, played.episode.answer.choice) == (["tool", "invalid", "answer"], 3)


def test_tokens_are_estimated_only_where_the_server_gives_none(at):
    with ScriptedServer([Reply(answer(3), input_tokens=None), answer(3)]) as server:
        guessed, counted = (play("single-shot", **at(server)).usage for _ in range(2))
    assert guessed.input_tokens > len(server.requests[0].text) / 4
    assert (guessed.output_tokens, guessed.notes) == (8, [ESTIMATED])
    assert (counted.input_tokens, counted.notes) == (50, [])
