from pathlib import Path

import pytest

from avr_agents.evaluation.plan import EvalPlan
from avr_agents.evaluation.studies import read_study
from avr_gym import DataError

STUDY = """
episodes: 10
temperature: 0.5
env_settings: {max_steps: 4}
envs:
  - {env: RavenFair-v0, name: text, env_settings: {view: text, source: data}}
agents:
  - solver
  - policy
  - single-shot
  - {agent: single-shot, name: no-cot, agent_args: {cot: false}}
models:
  - openai/a
  - {model: groq/b, concurrency: 2, temperature: 0}
  - sb3/ppo
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **overrides):
        (tmp_path / "study.yaml").write_bytes(text.encode())
        return read_study(tmp_path / "study.yaml", overrides)

    return read


def test_each_agent_meets_the_models_that_it_can_use(read, tmp_path):
    cells = read(STUDY)
    assert [(str(cell.out), cell.temperature, cell.concurrency, cell.agent_args) for cell in cells] == [
        ("runs/study/text_solver", None, None, None),
        ("runs/study/text_policy_sb3-ppo", None, None, None),
        ("runs/study/text_single-shot_openai-a", 0.5, None, None),
        ("runs/study/text_single-shot_groq-b", 0, 2, None),
        ("runs/study/text_no-cot_openai-a", 0.5, None, {"cot": False}),
        ("runs/study/text_no-cot_groq-b", 0, 2, {"cot": False}),
    ]
    assert cells[0].env_settings == {"max_steps": 4, "view": "text", "source": str(tmp_path / "data")}
    assert read("\ufeff" + STUDY.replace("\n", "\r\n")) == cells


def test_the_command_line_outranks_the_file_and_picks_from_its_axes(read):
    cells = read(
        STUDY, episodes=3, out=Path("here"), agent="single-shot", model="groq/b", env_settings={"max_steps": 1}
    )
    assert [str(cell.out) for cell in cells] == ["here/text_single-shot_groq-b", "here/text_no-cot_groq-b"]
    assert {(cell.episodes, cell.concurrency, cell.env_settings["max_steps"]) for cell in cells} == {(3, 2, 1)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a study is a mapping"),
        ("envs: [a\nagents: b", "not valid YAML, at line 2"),
        ("envs: [a]\nenv_settings: {view: text}\nenv_settings: {}", "env_settings is set twice"),
        ("envs: [a]", "at least one entry"),
        ("envs: [a]\nagents: [random]\nepisode: 3", "unknown key 'episode'"),
        ("envs: [a]\nagents: [{name: b}]", "the key agent"),
        ("envs: [a]\nagents: [random]\nruns: many", "runs: Input should be a valid integer"),
        ("envs: [RavenFair-v0]\nagents: [random, {agent: random, seed: 1}]", "different names"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(DataError, match=f"study.yaml: .*{message}"):
        read(text)


def test_an_empty_tools_key_means_none_and_a_prompt_may_lie_beside_the_study(read, tmp_path):
    (tmp_path / "prompt.txt").write_text("@home, find it.\n")
    (cell,) = read("envs: [RavenFair-v0]\nagents: [random]\nenv_settings:\n  tools:\n  prompt: '@prompt.txt'")
    settings = EvalPlan(cell).settings
    assert (settings["setup"]["tools"], settings["env_settings"]["prompt"]) == ({}, "@home, find it.")


def test_a_model_can_unset_the_presets_temperature(read):
    models = "models: [openai/a, {model: openai/b, temperature: null}]"
    cells = read(f"preset: paper\nenvs: [RavenFair-v0]\nagents: [single-shot]\n{models}")
    assert [EvalPlan(cell).settings["agent_settings"]["temperature"] for cell in cells] == [0.1, None]


def test_the_example_is_the_papers_study():
    cells = read_study(Path(__file__).parents[3] / "examples" / "paper_study.yaml", {})
    plans = [EvalPlan(cell) for cell in cells if not cell.agent_args]
    assert len({(plan.settings["agent"], plan.settings["model"]) for plan in plans}) == 16
    assert {(plan.settings["episodes"], plan.settings["runs"]) for plan in plans} == {(1200, 5)}
