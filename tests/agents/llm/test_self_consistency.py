from chatting import answer, play
from skill import ID

from avr_agents import evaluate


def test_the_most_common_answer_is_submitted(model):
    model.says(answer(1), answer(4), "I cannot tell.", "The answer is 4.", answer(2))
    played = play("self-consistency", agent_args={"retries": 0})
    assert (played.episode.answer.choice, played.usage.calls) == (4, 5)
    assert len({chat.repeat for chat in model.chats}) == 5
    assert all(chat.varied and len(chat.turns) == 1 for chat in model.chats)


def test_a_tie_goes_to_either_side(model):
    model.says(*[answer({"value": value}) for value in (-1, -2)] * 60)
    given = {"model": "vllm/scripted", "agent_args": {"tries": 2}, "concurrency": 1, "episodes": 60}
    chosen = []
    evaluate("self-consistency", ID, reward=lambda episode: chosen.append(episode.answer.value) or 0, **given)
    assert len(chosen) == 60
    assert 18 <= chosen.count(-1) <= 42


def test_the_vote_knows_the_level(model):
    def at_least(number, **of):
        return {"kind": "at_least", "of": of, "number": number}

    red, blue = at_least(1, color="red"), at_least(1, color="blue")
    # No legal scene has five pieces, so these three say the same.
    reds = [red, {"or": [red, at_least(5)]}, {"or": [red, at_least(6)]}]
    model.says(*(answer({"rule": rule}) for rule in (blue, blue, *reds)))
    chosen = []
    given = {"model": "vllm/scripted", "episodes": 1, "difficulty": 0, "most": 4}
    evaluate("self-consistency", "Zendo-v0", reward=lambda episode: chosen.append(episode.answer.rule) or 0, **given)
    assert len(chosen) == 1
    assert chosen[0] in reds
