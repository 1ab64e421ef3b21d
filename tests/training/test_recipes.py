import pytest
from PIL import Image

from avr_gym import UserError
from avr_training import curves, recipes


@pytest.mark.parametrize("name", ["cpu-sft", "cpu-sft.yaml", "CPU-SFT", recipes.FOLDER / "cpu-sft.yaml"])
def test_a_recipe_is_found_by_name_or_path(name):
    assert recipes.load(name)["env"] == "RavenFair-v0"


def test_overrides_reach_into_sections_and_keep_the_rest():
    recipe = recipes.load("cpu-sft", {"sft.max_steps": 3, "lora.r": 4, "sft.learning_rate": 1e-3})
    assert (recipe["sft"]["max_steps"], recipe["lora"], recipe["sft"]["learning_rate"]) == (3, {"r": 4}, 0.001)
    assert recipe["sft"]["warmup_steps"] == recipes.load("cpu-sft")["sft"]["warmup_steps"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "mine.yaml").write_text("env: é\r\n\r\nsft:\r\n  learning_rate: 2e-4\r\n", encoding=encoding)
    assert recipes.load(tmp_path / "mine.yaml") == {"env": "é", "sft": {"learning_rate": 0.0002}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: [", "not valid YAML"),
        ("- a", "is not a recipe"),
        ("", "is not a recipe"),
        ("env_settings: {view: text}\nenv_settings: {tools: []}", "env_settings is set twice"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=f"bad.yaml: {cause}"):
        recipes.load(tmp_path / "bad.yaml")


def test_an_empty_tools_key_means_no_tools(tmp_path):
    (tmp_path / "mine.yaml").write_text("env_settings:\n  tools:\n")
    assert recipes.load(tmp_path / "mine.yaml")["env_settings"] == {"tools": []}
    assert recipes.load("gpu-sft-odd", {"env_settings.tools": None})["env_settings"]["tools"] == []


def test_a_prompt_file_is_found_beside_its_recipe_or_where_it_was_typed(tmp_path, monkeypatch):
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes/mine.yaml").write_text("env_settings:\n  prompt: '@prompt.txt'\n")
    (tmp_path / "recipes/prompt.txt").write_text("Beside.\n")
    (tmp_path / "prompt.txt").write_text("Here.\n")
    monkeypatch.chdir(tmp_path)
    assert recipes.load("recipes/mine.yaml")["env_settings"]["prompt"] == "Beside."
    assert recipes.load("cpu-sft", {"env_settings.prompt": "@prompt.txt"})["env_settings"]["prompt"] == "Here."


def test_an_unknown_name_lists_the_recipes(cli, tmp_path):
    done = cli("train", "sft", "cpu-stf", "--out", tmp_path, check=False)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "cpu-sft" in done.stderr


def test_a_curve_has_a_panel_for_each_series_with_points(tmp_path):
    points = [(step, 1 / step) for step in range(1, 200)]
    curves.plot({"a": points, "empty": []}, tmp_path / "one.png", "step")
    curves.plot({"a": points, "b": points[:1]}, tmp_path / "two.png", "step")
    assert Image.open(tmp_path / "two.png").width == 2 * Image.open(tmp_path / "one.png").width
