import pytest

import avr_gym
from avr_gym import UserError


def test_an_own_prompt_keeps_what_is_needed_to_answer():
    prompt = avr_gym.make("OddOneOut-v0", prompt="Find the odd one out.").prompt
    assert prompt.startswith("Find the odd one out.\n\n")
    for needed in ("[1000, 1000]", "orientation", "bbox", "- zoom(", "8 steps", "<answer>"):
        assert needed in prompt
    assert "many like items" not in prompt


def test_on_raven_it_keeps_the_values_but_not_the_rules():
    prompt = avr_gym.make("RavenFair-v0", prompt="Go.", tools=[]).prompt
    assert "out_in_grid" in prompt
    assert "distribute_three" not in prompt


def test_a_placeholder_moves_its_part_and_other_braces_stay():
    ours = avr_gym.make("OddOneOut-v0").prompt
    assert avr_gym.make("OddOneOut-v0", prompt="{task}").prompt == ours
    prompt = avr_gym.make("OddOneOut-v0", prompt='{tools}\n{"a": {b}} {task}').prompt
    assert prompt.startswith("Tools:\n- zoom")
    assert '{"a": {b}}' in prompt
    assert (prompt.count("- zoom"), prompt.count("Features:")) == (1, 1)


def test_an_exact_prompt_is_followed_by_the_puzzles_text_alone():
    env = avr_gym.make("RavenFair-v0", prompt="@{tools}", exact_prompt=True, view="both")
    assert env.reset(seed=0)[0]["text"].startswith("@{tools}\n\nRow 1, column 1: ")


def test_a_prompt_from_a_file(tmp_path):
    (path := tmp_path / "prompt.txt").write_bytes("\ufeffZwölf.\r\nGo.\r\n".encode())
    assert avr_gym.make("RavenFair-v0", prompt=path, exact_prompt=True).prompt == "Zwölf.\nGo."
    with pytest.raises(UserError, match=r"missing\.txt"):
        avr_gym.make("RavenFair-v0", prompt=tmp_path / "missing.txt")


@pytest.mark.parametrize("env_id", avr_gym.ENV_IDS)
def test_nothing_that_is_added_to_a_task_speaks_of_a_zoom_when_tools_are_off(env_id):
    for conditions in avr_gym.make(env_id, tools=[], prompt="Go.").conditions:
        assert "zoom" not in conditions.prompt.lower()


def test_boxes_are_said_to_outlast_a_zoom_only_where_a_tool_enlarges():
    prompts = [avr_gym.make("OddOneOut-v0", tools=tools).prompt for tools in ([], ["reflect"], ["canny"], None)]
    assert ["enlarged a region" in prompt for prompt in prompts] == [False, False, True, True]
    assert all("A bbox is" in prompt and "0.5 of their union" in prompt for prompt in prompts)
