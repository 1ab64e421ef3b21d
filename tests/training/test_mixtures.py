"""Real, tiny runs of SFT, GRPO and PPO on mixtures and with a curriculum, and the traces and records of mixtures."""

import json
import random
from collections import Counter
from itertools import combinations, islice, pairwise
from types import SimpleNamespace

import pytest
from chatting import call
from levelled import DISCRETE_ID, ID

import avr_agents
import avr_gym
from avr_agents.baselines import policy
from avr_agents.model_folders import ModelRecord, recorded_env_settings
from avr_gym import Mixture, UserError
from avr_gym.core.teacher import Habits
from avr_gym.export import export
from avr_training import grpo_inputs, recipes, stream_traces
from avr_training.puzzles import training_envs
from avr_training.traces.pipeline import make_traces
from avr_training.traces.stream import trace_sources

pytestmark = pytest.mark.extras

ODD = {"image_size": 64, "features": "color", "tools": ["color"], "max_steps": 2, "prompt": "Find it."}
RAVEN = {"layouts": "singleton_center", "tools": [], "max_steps": 1, "prompt": "Choose."}
GREYS = {"tools": ["levelled:Hint"], "prompt": "Which grey?"}
ROWS = [
    {"env": ID, "weight": 2, "settings": GREYS | {"difficulty": 0, "reward": "levelled:half_reward"}},
    {"env": "OddOneOut-v0", "settings": ODD | {"difficulty": 2}, "teacher": {"tools": "always", "box_step": 20}},
    {"env": "RavenFairChoice-v0", "settings": RAVEN | {"difficulty": 0, "reward": "exact"}},
]
NAMES = ["Brightness", "OddOneOut-v0", "RavenFairChoice-v0"]
QUIET = {"disable_tqdm": True, "report_to": []}
SFT = {
    "mixture": ROWS,
    "env_settings": {"exact_prompt": True},
    "scratch": {"image_size": 32, "patch_size": 16, "width": 64, "vision_layers": 1, "text_layers": 1}
    | {"tokenizer_traces": 120},
    "optimizer": "muon",
    "max_tokens": 48,
    "sft": {"max_steps": 60, "per_device_train_batch_size": 8, "learning_rate": 1e-2, "logging_steps": 20} | QUIET,
}
GROUP = 4


def logged(folder):
    return [line for line in json.loads((folder / "log.json").read_text()) if "loss" in line]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("mixed") / "sft"
    pytest.importorskip("avr_training.sft").train(SFT, out)
    return out


def run_grpo(folder, out, steps, **changes):
    """Train on the rows of `folder` with the curriculum, and return each batch's rows, tokens, chats and rewards."""
    from avr_training import grpo

    batches, calculate = [], grpo._Trainer._calculate_rewards

    def watched(self, rows, prompts, completions, ids):
        rewards = calculate(self, rows, prompts, completions, ids)
        is_whole = [tokens[-1] in self.eos_token_ids for tokens in ids]
        batches.append(list(zip(rows, prompts, completions, is_whole, rewards[:, 0].tolist(), strict=True)))
        return rewards

    sizes = {"max_steps": steps, "num_generations": GROUP, "per_device_train_batch_size": 16, "logging_steps": 1}
    sizes |= {"gradient_accumulation_steps": 2, "max_completion_length": 64, "lr_scheduler_type": "constant"}
    overrides = {f"grpo.{name}": value for name, value in (sizes | QUIET | changes).items()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grpo._Trainer, "_calculate_rewards", watched)
        grpo.train(recipes.load("cpu-grpo", overrides | {"model": str(folder), "curriculum.lowest": 0}), out)
    return batches


@pytest.fixture(scope="module")
def run(folder):
    out = folder.with_name("grpo")
    return SimpleNamespace(out=out, batches=run_grpo(folder, out, 3))


def test_sft_logs_each_family_and_level(folder):
    first, *_, last = logged(folder)
    for name in NAMES:
        assert last[f"family/{name}/loss"] < first[f"family/{name}/loss"] / 2
    assert last["family/OddOneOut-v0/level_2/loss"] == last["family/OddOneOut-v0/loss"]
    losses = [last[f"family/{name}/loss"] for name in NAMES]
    assert min(losses) < last["loss"] < max(losses)
    assert (folder / "families.png").stat().st_size > 5000


def test_a_batch_in_parts_has_the_gradient_of_the_whole_and_less_padding(folder, tmp_path, monkeypatch):
    from avr_training import sft

    lines = []
    for price in (0, 1e30):
        monkeypatch.setitem(sft._PRICE_OF_A_PASS, "cpu", price)
        brief = SFT["sft"] | {"max_steps": 1, "logging_steps": 1, "use_cpu": True}
        sft.train({"model": str(folder), "sft": brief}, tmp_path / str(price))
        lines += logged(tmp_path / str(price))
    parts, whole = lines
    assert parts.pop("num_tokens") < 0.7 * whole.pop("num_tokens")
    assert parts == pytest.approx(whole, rel=1e-3)


def test_images_of_several_sizes_keep_their_order(folder):
    from transformers import AutoProcessor

    from avr_training.vlm import collation

    processor = AutoProcessor.from_pretrained(folder)
    sources = trace_sources(Mixture(ROWS))
    played = [sources[row].near(number).episode for number, row in enumerate([1, 0, 2, 1, 0, 0])]
    quick, plain = collation.ScratchCollator(processor)(played), collation.TemplateCollator(processor)(played)
    error = (collation.processed(quick["pixel_values"], processor.image_processor) - plain["pixel_values"]).abs().max()
    assert error * processor.image_processor.image_std[0] * 255 < 1.01


@pytest.mark.parametrize("seed", range(10))
def test_the_parts_are_the_cheapest_that_there_are(seed):
    by_length = pytest.importorskip("avr_training.vlm.collation").by_length
    rng = random.Random(seed)
    lengths, price = [rng.choice([10, 60, 400]) + rng.randrange(20) for _ in range(8)], rng.choice([5, 50, 500])

    def cost(parts):
        return sum(len(part) * max(part) + price for part in parts)

    for count in (None, 1, 3):
        parts = by_length(lengths, price, count)
        assert sorted(number for part in parts for number in part) == list(range(8))
        cuts = [cut for size in ([count - 1] if count else range(8)) for cut in combinations(range(1, 8), size)]
        least = min(cost([sorted(lengths)[a:b] for a, b in pairwise([0, *cut, 8])]) for cut in cuts)
        assert cost([[lengths[number] for number in part] for part in parts]) == least


def test_evaluation_shows_each_family_what_it_was_trained_with_at_any_level(folder, tmp_path):
    for row, own in zip(ROWS, (GREYS, ODD, {name: RAVEN[name] for name in ("tools", "max_steps", "prompt")})):
        own = {name: value for name, value in own.items() if name != "features"} | {"exact_prompt": True}
        assert recorded_env_settings(f"hf/{folder}", row["env"], {"difficulty": 1}) == own
    assert recorded_env_settings(f"hf/{folder}", "Arc-v0") == {}
    avr_agents.evaluate("foresight", "OddOneOut-v0", model=f"hf/{folder}", episodes=1, difficulty=3, out=tmp_path)
    shown = avr_agents.Run(tmp_path).settings["env_settings"]
    assert (shown["prompt"], *shown["tools"], shown["image_size"]) == ("Find it.", "color", 64)


def record_of(*stages):
    record = None
    for rows in map(Mixture, stages):
        record = ModelRecord.of_training(rows, training_envs(rows), record)
    return record


def test_a_record_keeps_earlier_rows_and_claims_only_what_every_row_kept_to(tmp_path):
    held_out = {"env": "RavenFair-v0", "settings": {"regime": "color", "tools": []}}
    odd = {"env": "OddOneOut-v0", "settings": {"difficulty": 1, "image_size": 64}}
    assert [row.trained_on for row in record_of([held_out, odd]).rows] == [held_out["settings"], odd["settings"]]
    assert record_of([held_out, "RavenFairChoice-v0"]).rows[0].trained_on == {"tools": []}
    record_of([held_out, odd], ["RavenFairChoice-v0"]).write(tmp_path)
    assert [row.trained_on for row in ModelRecord.read(tmp_path).rows] == [{}, {"tools": []}, odd["settings"]]
    assert recorded_env_settings(f"hf/{tmp_path}", "OddOneOut-v0")["image_size"] == 64


def test_of_two_rows_of_one_id_evaluation_takes_the_nearer(tmp_path):
    settings = [{"difficulty": 0, "image_size": 64}, {"difficulty": [2, 3], "image_size": 112, "tools": []}]
    record_of([{"env": "OddOneOut-v0", "settings": own} for own in settings]).write(tmp_path)
    asked = [{"difficulty": 0}, {"difficulty": "2"}, {"difficulty": 4}, {"tools": []}, {}]
    sizes = [recorded_env_settings(f"hf/{tmp_path}", "OddOneOut-v0", given)["image_size"] for given in asked]
    assert sizes == [64, 112, 112, 112, 64]


def test_in_grpo_each_row_is_played_and_paid_by_its_own_family(run):
    paid, levels = {name: set() for name in NAMES}, set()
    for row, prompt, completion, is_whole, reward in (rollout for batch in run.batches for rollout in batch):
        name = row["settings_id"].rpartition("/")[0]
        own = ROWS[NAMES.index(name)]
        env = avr_gym.make(own["env"], exact_prompt=True, **own["settings"])
        obs, info = env.reset(options={"puzzle_id": row["puzzle_id"]})
        assert info["puzzle_id"] == row["puzzle_id"]
        image, text = prompt[0]["content"][-2:]
        assert (text["text"], image["image"].convert("RGB").tobytes()) == (obs["text"], obs["image"].tobytes())
        for message, result in zip(completion, [*completion[1:], {}]):
            if message["role"] == "assistant" and not env.episode.done and (is_whole or result):
                env.step(message)
                if env.episode.steps[-1].status == "tool" and result and len(message["tool_calls"]) == 1:
                    assert result["content"][-1]["text"] == env.episode.steps[-1].text
                    paid[name].add(env.episode.steps[-1].action)
        assert reward == pytest.approx(env.give_up().reward, abs=1e-6)
        paid[name].add(reward)
        levels.add(row["puzzle_id"].partition("difficulty=")[2][0])
    assert paid["Brightness"] == {0, 0.5}
    assert paid["RavenFairChoice-v0"] in ({0}, {0, 1})
    assert "color" in paid["OddOneOut-v0"]
    assert len(levels) > 1


def test_grpo_logs_each_family_and_where_its_curriculum_stands(run):
    lines = logged(run.out)
    for line, batch in zip(lines, run.batches, strict=True):
        for name in NAMES:
            rewards = [reward for row, *_, reward in batch if row["settings_id"].startswith(name)]
            assert len(rewards) == (16 if name == "Brightness" else 8)
            assert line[f"family/{name}/reward"] == pytest.approx(sum(rewards) / len(rewards), abs=1e-5)
            shares = [value for key, value in line.items() if key.startswith(f"family/{name}/") and "share" in key]
            assert sum(shares) == pytest.approx(1)
        assert list(Counter(row["puzzle_id"] for row, *_ in batch).values()) == [GROUP] * 8
    assert lines[0]["family/Brightness/level"] != lines[-1]["family/Brightness/level"]
    assert (run.out / "curriculum.png").stat().st_size > 5000
    rows = ModelRecord.read(run.out).rows
    assert [row.settings["difficulty"] for row in rows] == [[0, 1], [0, 4], [0, 3]]
    assert not any("difficulty" in row.trained_on for row in rows)


def test_a_resumed_grpo_run_draws_the_puzzles_of_an_unbroken_one(folder, run, tmp_path):
    resumed = run_grpo(folder, tmp_path, 2) + run_grpo(folder, tmp_path, 3)
    for one, other in zip(resumed, run.batches, strict=True):
        assert [(row["puzzle_id"], reward) for row, *_, reward in one] == [
            (row["puzzle_id"], r) for row, *_, r in other
        ]
    saved = "checkpoints/checkpoint-3/curriculum.json"
    assert (tmp_path / saved).read_text() == (run.out / saved).read_text()
    assert (tmp_path / "model.safetensors").read_bytes() == (run.out / "model.safetensors").read_bytes()


def test_a_row_cannot_use_the_tool_of_another_and_a_right_answer_earns_its_own_reward(folder, tmp_path, monkeypatch):
    from avr_training import grpo

    def scripted(self, prompt_ids, *_, **__):
        tokenizer = self.processing_class.tokenizer
        episodes = [rollout.episode for rollout in self.environments]
        right = [f"<answer>{json.dumps(episode.task.solution(episode.puzzle))}</answer>" for episode in episodes]
        if len(prompt_ids) < len(episodes):
            replies = [reply for number, reply in enumerate(right) if number % 2]
        else:
            replies = [call("hint") if number % 2 else reply for number, reply in enumerate(right)]
        return [[*tokenizer.encode(reply), tokenizer.eos_token_id] for reply in replies], None, None

    monkeypatch.setattr(grpo._Trainer, "_generate_single_turn", scripted)
    (batch,) = run_grpo(folder, tmp_path, 1, max_completion_length=256)
    names = [row["settings_id"].partition("/")[0] for row, *_ in batch]
    hinted = {(name, "Take your time" in str(chat[1])) for name, (_, _, chat, *_) in zip(names[1::2], batch[1::2])}
    assert hinted == set(zip(NAMES, (True, False, False)))
    # A call costs a step even where it is refused, and the Raven row has only one.
    earned = {(name, number % 2, round(rollout[-1], 1)) for number, (name, rollout) in enumerate(zip(names, batch))}
    assert earned == {*zip(NAMES, [0] * 3, (0.5, 1, 1)), *zip(NAMES, [1] * 3, (0.5, 1, 0))}
    assert [name for name in logged(tmp_path)[0] if name.endswith("/hint")] == [
        "calls/hint",
        "family/Brightness/calls/hint",
    ]


def test_a_curriculum_takes_every_row_of_the_model_from_its_lowest_level_up(folder):
    for_stage = pytest.importorskip("avr_training.vlm.recipe").VLMRecipe.for_stage

    def planned(**changes):
        return for_stage(recipes.load("cpu-grpo", {"model": str(folder), "curriculum.lowest": 1} | changes), "grpo")

    adaptive, uniform = planned(), planned(curriculum="uniform")
    assert (adaptive.curriculum.kind, uniform.curriculum.kind) == ("adaptive", "uniform")
    assert adaptive.rows == uniform.rows
    assert [(row.weight, row.settings["difficulty"]) for row in uniform.rows] == [(2, [1, 1]), (1, [1, 4]), (1, [1, 3])]
    with pytest.raises(UserError, match="row Brightness: curriculum: its bounds leave none of the levels 0, 1"):
        planned(**{"curriculum.lowest": 2})


def test_a_changed_row_is_named_on_resuming(folder):
    from avr_training import sft

    with pytest.raises(UserError, match=r"mixture\.1\.settings\.max_steps was 2 and is now 3"):
        sft.train(
            SFT | {"mixture": [ROWS[0], ROWS[1] | {"settings": ROWS[1]["settings"] | {"max_steps": 3}}, ROWS[2]]},
            folder,
        )


def test_a_recipe_names_a_file_of_rows_and_overrides_reach_into_a_row(tmp_path):
    (tmp_path / "rows.yaml").write_text("- {env: Arc-v0, settings: {tools: }}\n- Zendo-v0\n")
    (tmp_path / "recipe.yaml").write_text("mixture: rows.yaml\n")
    (tmp_path / "own.yaml").write_text(
        "mixture:\n- {env: Arc-v0, settings: &same {view: text}}\n- {env: Zendo-v0, settings: *same}\n"
    )
    rows = recipes.load(tmp_path / "recipe.yaml", {"mixture.1.weight": 3})["mixture"]
    assert rows == [{"env": "Arc-v0", "settings": {"tools": []}}, {"env": "Zendo-v0", "weight": 3}]
    rows = recipes.load(tmp_path / "own.yaml", {"mixture.1.settings.tools": None})["mixture"]
    assert [row["settings"] for row in rows] == [{"view": "text"}, {"view": "text", "tools": []}]
    assert recipes.load(tmp_path / "own.yaml", {"env": "C"}) == {"env": "C"}
    with pytest.raises(UserError, match="from 0 to 1"):
        recipes.load(tmp_path / "own.yaml", {"mixture.2.weight": 3})


def test_grpo_inputs_shares_its_size_and_repeats_a_source_to_fill_its_share(tmp_path):
    pytest.importorskip("datasets")
    export("RavenFair-v0", tmp_path / "few.jsonl", size=2, split="train")
    rows = [ID, ID, {"env": "RavenFair-v0", "weight": 2, "settings": {"source": str(tmp_path / "few.jsonl")}}]
    inputs = grpo_inputs(rows, size=12)
    assert sorted(Counter(inputs["train_dataset"]["puzzle_id"]).values()) == [1] * 6 + [3, 3]


def test_traces_follow_each_rows_settings_and_teacher_and_train_a_recipe_of_them(tmp_path):
    import datasets

    rows = [*ROWS[:2], {"env": "RavenFair-v0", "settings": {"view": "text"}}]
    streamed = list(islice(stream_traces(rows, teacher={"tools": "never"}), 8))
    assert make_traces(rows, {}, tmp_path / "traces", episodes=8, habits=Habits(tools="never"))["kept"] == 8
    stored = datasets.load_dataset("parquet", data_dir=tmp_path / "traces", split="train", cache_dir=tmp_path / "cache")
    for traces in (streamed, stored):
        kinds = Counter((row["row"], row["uses_tools"], *(image.width for image in row["images"])) for row in traces)
        assert kinds == {("Brightness", False, 56): 4, ("OddOneOut-v0", True, 64, 64): 2, ("RavenFair-v0", False): 2}
    for source, name in zip(trace_sources(Mixture(rows), tmp_path / "traces"), Mixture(rows).names):
        assert [trace.replies for trace in source] == [row["replies"] for row in stored if row["row"] == name]
    with pytest.raises(UserError, match=r"row Arc-v0: .* holds traces of levelled:Brightness, OddOneOut-v0, Raven"):
        trace_sources(Mixture([*rows, "Arc-v0"]), tmp_path / "traces")


def run_ppo(out, **changes):
    recipe = {"env": DISCRETE_ID, "policy": "mlp", "envs": 4, "steps": 128, "checkpoint_every": 64}
    pytest.importorskip("avr_training.ppo").train(recipe | {"ppo": {"batch_size": 32, "n_epochs": 1}} | changes, out)
    model = policy.load(out)
    return model.policy.parameters_to_vector().tolist(), getattr(model, policy.RECORD)


def test_ppo_with_a_curriculum_resumes_exactly(tmp_path):
    mixed = {"env": None, "mixture": [DISCRETE_ID, {"env": DISCRETE_ID, "settings": {"difficulty": 1}}]}
    weights, record = run_ppo(tmp_path / "whole", curriculum="adaptive", **mixed)
    run_ppo(tmp_path / "parts", curriculum="adaptive", steps=64, **mixed)
    again, resumed = run_ppo(tmp_path / "parts", curriculum="adaptive", **mixed)
    assert (again, resumed["levels"]) == (weights, record["levels"])
    curve = record["curve"]
    assert len({share for _, share in curve["family/DiscreteBrightness/level_0/share"]}) == 4
    assert "family/DiscreteBrightness.2/level_1/accuracy" in curve
    assert "family/DiscreteBrightness.2/level_0/accuracy" not in curve
    assert (tmp_path / "whole/curriculum.png").exists()


def test_ppo_plays_the_levels_that_it_draws_and_only_rows_that_one_policy_can_play(tmp_path):
    mixing = pytest.importorskip("avr_training.ppo.trainer")
    recipe = {"env": "OddOneOutDiscrete-v0", "env_settings": {"image_size": 56}, "steps": 1, "envs": 1}
    puzzles = mixing._puzzles(mixing.PPORecipe.read(recipe | {"curriculum": {"kind": "uniform", "lowest": 3}}))
    env, seen = puzzles.envs.unwrapped.envs[0], set()
    for seed in range(8):
        puzzle_id = env.reset(seed=seed)[1]["puzzle_id"]
        seen.add((avr_gym.replay(puzzle_id, []).puzzle.traits()["difficulty"][0], env.step(0)[-1]["level"]))
    assert seen == {("3", 3), ("4", 4)}
    with pytest.raises(UserError, match="one policy cannot play both"):
        run_ppo(tmp_path, env=None, mixture=[DISCRETE_ID, "RavenFairDiscrete-v0"])
