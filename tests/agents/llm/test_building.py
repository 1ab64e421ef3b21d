import pickle
import subprocess
import sys

import pytest
from chatting import CHOICE, answer, play, started

from avr_agents import Run, evaluate, llm
from avr_agents.backends import Reply
from avr_agents.llm.base import MOST_CHARS
from avr_gym import Session, UserError

VIEWS = [
    *((env_id, {"view": view}) for env_id in ("RavenFair-v0", CHOICE) for view in ("image", "text", "both")),
    ("OddOneOut-v0", {}),
]


@pytest.mark.parametrize("name", llm.ARCHITECTURES)
@pytest.mark.parametrize(("env_id", "view"), VIEWS)
@pytest.mark.parametrize("cot", [True, False])
def test_every_architecture_plays_every_view(model, compass, name, env_id, view, cot):
    env, obs = started(env_id, **view)
    model.says(f"<score>9</score> {answer(env.task.solution(env.puzzle))}")
    played = play(name, env_id, view, agent_args={"cot": cot})
    assert played.episode.correct
    assert played.usage.calls == len(played.usage.exchanges)
    shown = obs if name == "foresight" else started(env_id, tools=[], max_steps=1, **view)[1]
    assert all(chat.has_images == ("image" in obs) and shown["text"] in chat.turns[0].text for chat in model.chats)
    added = " ".join(exchange["prompt"] for exchange in played.usage.exchanges)
    assert ("no reasoning" in added) != cot
    assert ('"rules"' in added) == (cot and "Raven" in env_id)

    settings = llm.LLMSettings(model="openai/x", agent_args={"cot": cot})
    first = llm.first_request(name, settings, env_id, view, Session(env).briefing(env_id), obs)
    assert model.last_text(0) in first["text"]
    assert ("(an image of" in first["text"]) == ("image" in obs)
    assert first["input_tokens"] > len(shown["text"]) / 5
    assert name == "foresight" or first["calls"] == played.usage.calls


@pytest.mark.parametrize(
    ("name", "env_id", "settings", "message"),
    [
        ("double-shot", CHOICE, {}, "valid ones are single-shot, embedding"),
        ("single-shot", "RavenFairDiscrete-v0", {}, "has no text"),
        ("single-shot", CHOICE, {"model": "gpt-4.1"}, "must read provider/name"),
        ("single-shot", CHOICE, {"agent_args": {"threshold": 1}}, "valid ones are cot, retries$"),
        ("self-reflection", CHOICE, {"agent_args": {"threshold": 11}}, "threshold"),
        ("hybrid", CHOICE, {"agent_args": {"agree": 6}}, "more than tries=5"),
        ("embedding", CHOICE, {"agent_args": {"embedding_model": "anthropic/x"}}, "serves no embeddings"),
    ],
)
def test_mistakes_are_named_at_once(model, name, env_id, settings, message):
    with pytest.raises(UserError, match=message):
        llm.factory(name, llm.LLMSettings(**{"model": "openai/x"} | settings), env_id, {})


def test_a_factory_can_be_sent_to_a_worker(model):
    factory = llm.factory("hybrid", llm.LLMSettings(model="openai/x", agent_args={"tries": 7}), CHOICE, {})
    assert pickle.loads(pickle.dumps(factory))().options.tries == 7


def test_nothing_heavy_is_imported():
    heavy = "{'openai', 'anthropic', 'torch', 'transformers'}"
    subprocess.run(
        [sys.executable, "-c", f"import sys, avr_agents.llm; assert not {heavy} & {{*sys.modules}}"], check=True
    )


def test_a_run_may_go_on_with_more_patience_but_not_with_other_sampling(model, tmp_path):
    model.says(answer(1))
    run = {"model": "openai/x", "out": tmp_path, "progress": False}
    evaluate("single-shot", CHOICE, episodes=1, **run)
    assert evaluate("single-shot", CHOICE, episodes=2, model_args={"timeout": 900}, **run)["episodes"] == 2
    with pytest.raises(UserError, match="top_p"):
        evaluate("single-shot", CHOICE, episodes=3, model_args={"top_p": 0.5}, **run)


def test_a_run_without_tools_keeps_the_environment_of_one_with_tools(model, tmp_path):
    model.says(answer(1))
    for name in ("single-shot", "foresight"):
        evaluate(name, CHOICE, episodes=1, model="openai/x", out=tmp_path / name, progress=False)
    assert Run(tmp_path / "single-shot").settings["setup"] == Run(tmp_path / "foresight").settings["setup"]


@pytest.mark.parametrize(("name", "samples"), [("single-shot", 1), ("foresight", 1), ("embedding", 3), ("hybrid", 5)])
def test_no_two_samples_of_a_puzzle_share_a_seed(model, compass, name, samples):
    repeats = []
    for run in range(3):
        model.chats.clear()
        reports = ["Round."] * 5 if name == "hybrid" else []
        vectors = ["[1, 0]", "[0, 1]", "[-1, 0]", "", ""]
        model.says(*reports, *(vector + answer(choice) for choice, vector in enumerate(vectors, 1)))
        play(name, run=run)
        repeats += [chat.repeat for chat in model.chats[len(reports) :]]
        assert all(chat.repeat == run for chat in model.chats[: len(reports)])
    assert repeats == list(range(3 * samples))


def test_a_token_in_an_address_is_not_stored():
    def stored(url):
        return llm.LLMSettings(model="openai/x", base_url=url, agent_args={"embedding_base_url": url}).decisive()

    first, second = (stored(f"http://localhost:1/{token}/v1") for token in ("tok3nA1b2C3d4", "tok3nE5f6G7h8"))
    assert "tok3n" not in str(first)
    assert first != second
    plain = "http://localhost:1/v1"
    assert stored(plain)["base_url"] == stored(plain)["agent_args"]["embedding_base_url"] == plain


@pytest.mark.parametrize("name", llm.ARCHITECTURES)
def test_a_huge_reply_is_neither_sent_back_nor_stored(model, compass, name):
    model.says(Reply("Hm. " * 2_500_000, native={"id": "a"}))
    played = play(name, agent_args={"retries": 1})
    sent = [text for chat in model.chats for turn in chat.turns for text in (turn.reply or "", turn.text)]
    assert max(map(len, sent)) < 6 * MOST_CHARS
    assert not any(native for chat in model.chats for native in chat.natives)
    assert max(len(text) for exchange in played.usage.exchanges for text in exchange.values()) <= MOST_CHARS


def test_a_long_thought_costs_neither_the_answer_nor_the_native_turn(model):
    thought = f"<think>{'Hm. ' * MOST_CHARS}</think>"
    model.says(Reply(thought + answer(9), native={"id": "a"}), thought + answer(2))
    played = play("single-shot")
    assert (model.chats[1].turns[-1].reply, model.chats[1].natives) == (answer(9), ({"id": "a"},))
    assert played.episode.answer.choice == 2
    assert played.usage.exchanges[-1]["reply"].endswith(answer(2))


@pytest.mark.parametrize(
    ("name", "settings", "env_settings", "cause"),
    [
        ("foresight", {}, {}, None),
        ("single-shot", {}, {"tools": [], "max_steps": 1}, None),
        ("foresight", {"reasoning_effort": "high", "agent_args": {"cot": False}}, {}, None),
        ("hybrid", {}, {}, "lists no tools"),
        ("foresight", {}, {"prompt": "Solve it."}, "prompt of your own"),
        ("foresight", {"reasoning_effort": "high"}, {}, "thinking model"),
        ("self-reflection", {}, {"tools": [], "max_steps": 1}, "rating"),
        ("foresight", {"model": "hf/some/model"}, {}, "chat template"),
    ],
)
def test_what_keeps_a_run_of_0_1_from_going_on(name, settings, env_settings, cause):
    found = llm.changed_since_0_1(name, llm.LLMSettings(**{"model": "openai/x"} | settings), CHOICE, env_settings)
    assert found is None if cause is None else cause in found
