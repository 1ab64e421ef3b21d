import json

import pytest
from servers import Reply, ScriptedServer

import avr_gym
from avr_agents import Run, evaluate
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.reports.boards import Standings
from avr_cli.summaries import format_summary

ENV, EPISODES = "OddOneOut-v0", 8


def answers(coordinates, y_first=False):
    """The right answers to the first test puzzles, in order."""
    env = avr_gym.make(ENV, split="test", coordinates=coordinates)
    for index in range(EPISODES):
        env.reset(options={"index": index})
        answer = env.task.solution(env.puzzle)
        x1, y1, x2, y2 = answer["bbox"]
        yield answer | ({"bbox": [y1, x1, y2, x2]} if y_first else {})


@pytest.mark.parametrize(
    ("model", "given", "coordinates"),
    [
        ("anthropic/claude-haiku-5-5", {}, "pixels"),
        ("openrouter/anthropic/claude-haiku-5-5", {}, "pixels"),
        ("vllm/Qwen/Qwen2.5-VL-7B-Instruct", {}, "pixels"),
        ("ollama/qwen2.5vl:7b", {}, "pixels"),
        ("vllm/Qwen/Qwen2-VL-7B-Instruct", {}, "relative"),
        ("vllm/Qwen/Qwen3-VL-8B-Instruct", {}, "relative"),
        ("anthropic/claude-haiku-5-5", {"coordinates": "relative"}, "relative"),
    ],
)
def test_a_known_model_is_asked_in_its_own_units(model, given, coordinates):
    settings = EvalPlan(EvalOptions(agent="single-shot", env=ENV, model=model, env_settings=given)).settings
    assert settings["setup"]["coordinates"] == coordinates
    assert ("coordinates=pixels" in " ".join(settings["notes"])) == (coordinates == "pixels")


def test_a_checkpoint_of_ours_keeps_the_units_that_it_was_trained_in(tmp_path):
    (folder := tmp_path / "qwen2.5-vl-tuned").mkdir()
    (folder / "avr_gym.json").write_text('{"format": 1}')
    assert (
        EvalPlan(EvalOptions(agent="single-shot", env=ENV, model=f"hf/{folder}")).puzzles.env.task.frame.extent[0]
        == 1000
    )


@pytest.mark.extras
def test_a_model_that_answers_in_pixels_is_right_and_ranked_with_the_others(tmp_path):
    replies = (Reply(f"<answer>{json.dumps(answer)}</answer>") for answer in answers("pixels"))
    with ScriptedServer(lambda request: next(replies)) as server:
        options = {"model": "vllm/Qwen2.5-VL", "base_url": server.openai_url, "model_args": {"check_images": False}}
        evaluate("single-shot", ENV, episodes=EPISODES, concurrency=1, out=tmp_path / "model", **options)
    evaluate("random", ENV, episodes=EPISODES, out=tmp_path / "random")
    (board,) = Standings([Run(tmp_path / "random"), Run(tmp_path / "model")]).boards
    assert [(entry.rank, entry.run.summary["accuracy"]) for entry in board.entries] == [(1, 1), (2, 0)]
    assert board.title == ENV


@pytest.mark.parametrize(
    ("asked", "given", "y_first", "said"),
    [
        ("relative", "pixels", False, "in pixels:"),
        ("pixels", "relative", False, "in 0-1000:"),
        ("relative", "relative", True, "in 0-1000 with y first:"),
        ("relative", "relative", False, None),
        ("pixels", "pixels", False, None),
    ],
)
def test_a_summary_says_where_another_reading_would_score_far_higher(asked, given, y_first, said):
    prepared = answers(given, y_first)
    summary = evaluate(lambda obs: next(prepared), ENV, episodes=EPISODES, coordinates=asked, max_steps=1)
    if said:
        assert f"The boxes seem to be {said} read so, their mean IoU would be 1.00" in format_summary(summary)
    else:
        assert (summary["accuracy"], summary["notes"]) == (1, [])
