import json
from types import SimpleNamespace

import numpy as np
import pytest
import tiny_vlm

import avr_gym
from avr_training import grpo_inputs, recipes

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("ignore:You are using `environment_factory`")]
GROUP = 4


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_vlm.trained(tmp_path_factory)


@pytest.fixture(scope="module")
def step(folder, tmp_path_factory):
    """One step of a user's own trainer, with what went into its loss."""
    from trl import GRPOConfig, GRPOTrainer

    settings = json.loads((folder / "avr_gym.json").read_text())["trained_on"] | {"reward": "foresight"}
    seen = SimpleNamespace(settings=settings)

    class Watched(GRPOTrainer):
        def _calculate_rewards(self, inputs, *others):
            seen.rewards = super()._calculate_rewards(inputs, *others)
            return seen.rewards

        def _generate_and_score_completions(self, inputs):
            seen.batch = super()._generate_and_score_completions(inputs)
            seen.puzzle_ids = [rollout.episode.puzzle_id for rollout in self.environments]
            return seen.batch

    config = GRPOConfig(
        tmp_path_factory.mktemp("own"),
        max_steps=1,
        num_generations=GROUP,
        per_device_train_batch_size=6 * GROUP,
        max_completion_length=160,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
    )
    trainer = Watched(str(folder), args=config, **grpo_inputs("RavenFair-v0", size=100, **settings))
    trainer.train()
    seen.log, seen.processor = trainer.state.log_history[0], trainer.processing_class
    seen.episodes = []
    for puzzle_id, ids, kept, own in zip(
        seen.puzzle_ids, *map(seen.batch.get, ("completion_ids", "completion_mask", "tool_mask"))
    ):
        replies = seen.processor.decode(ids[(kept * own).bool()]).removesuffix("<|end|>").split("<|end|>")
        seen.episodes.append(avr_gym.replay(puzzle_id, replies, **settings))
    return seen


def test_a_group_shares_its_puzzle_and_no_two_groups_do(step):
    groups = [set(step.puzzle_ids[start : start + GROUP]) for start in range(0, len(step.puzzle_ids), GROUP)]
    assert all(len(group) == 1 for group in groups)
    assert len(set(step.puzzle_ids)) == len(groups) == 6
    assert all("/train/" in puzzle_id for puzzle_id in step.puzzle_ids)


def test_the_gradient_is_not_zero(step):
    assert step.log["grad_norm"] > 1e-3


def test_the_reward_is_the_environments_for_the_tokens_that_were_sampled(step):
    rewards = [episode.reward for episode in step.episodes]
    assert len(set(rewards)) > 3
    assert step.rewards[:, 0].tolist() == pytest.approx(rewards, abs=1e-6)


def test_each_term_of_the_reward_is_logged(step):
    for name in ("format", "iou", "f1", "tool", "verify"):
        mean = np.mean([episode.reward_terms[name] for episode in step.episodes])
        assert step.log[f"reward_terms/{name}"] == pytest.approx(mean, abs=1e-5)


def test_the_model_sees_the_tools_images_and_the_tokens_of_evaluation(step):
    batch = step.batch
    clean = [
        (number, episode)
        for number, episode in enumerate(step.episodes)
        if [turn.status for turn in episode.steps] == ["tool", "tool", "answer"]
    ]
    assert clean
    for number, episode in clean:
        for shown, turn in zip(batch["images"][number], episode.turns[:-1], strict=True):
            assert (np.asarray(shown)[..., 0] == np.atleast_3d(turn.image)[..., 0]).all()
        parts = [
            batch[f"{part}_ids"][number][batch[f"{part}_mask"][number].bool()] for part in ("prompt", "completion")
        ]
        expected = step.processor.apply_chat_template([avr_gym.to_messages(episode, result_role="tool")], tokenize=True)
        assert "".join(map(step.processor.decode, parts)) == step.processor.decode(expected[0])


def test_the_tools_have_the_environments_schemas_and_limits():
    pytest.importorskip("trl")
    inputs = grpo_inputs("OddOneOut-v0", size=2, image_size=112, tools={"zoom": 1})
    rollout = inputs["environment_factory"]()
    assert [rollout.zoom, rollout.submit] == avr_gym.make("OddOneOut-v0", tools={"zoom": 1}).tool_schemas
    rollout.reset(**inputs["train_dataset"][0])
    assert "wrong" in rollout.zoom(self=1)[0]["text"]
    assert [rollout.zoom(bbox=[0, 0, 500, 500])[0]["type"] for _ in range(2)] == ["image", "text"]

    submit = {
        "type": "function",
        "function": {"name": "submit", "arguments": rollout.episode.task.solution(rollout.episode.puzzle)},
    }
    rollouts = [
        [{"role": "assistant", "content": "", "tool_calls": [submit]}],
        [{"role": "assistant", "content": "So"}],
    ]
    assert inputs["reward_funcs"][0](completions=rollouts, **inputs["train_dataset"][[0, 0]]) == [
        pytest.approx(1, abs=0.02),
        0,
    ]


def answering(puzzle_id, **settings):
    episode = avr_gym.replay(puzzle_id, [], **settings)
    return [{"role": "assistant", "content": f"<answer>{json.dumps(episode.task.solution(episode.puzzle))}</answer>"}]


def test_concatenated_rows_are_played_and_scored_as_their_own_calls_asked():
    datasets = pytest.importorskip("datasets")
    calls = [
        ("RavenFair-v0", {"difficulty": 1}),
        ("RavenFairChoice-v0", {"tools": [], "reward": lambda episode: 7 * episode.correct}),
        ("OddOneOut-v0", {"image_size": 112, "coordinates": "pixels", "prompt": "Look.", "reward": "exact"}),
    ]
    made = [grpo_inputs(env_id, size=1, **settings) for env_id, settings in calls]
    rows = datasets.concatenate_datasets([inputs["train_dataset"] for inputs in made])
    answers = [answering(row["puzzle_id"], **settings) for row, (_, settings) in zip(rows, calls)]
    for inputs in made:
        assert inputs["reward_funcs"][0](completions=answers, **rows[:]) == [1, 7, 1]
        rollout = inputs["environment_factory"]()
        for row, (env_id, settings) in zip(rows, calls):
            obs, info = avr_gym.make(env_id, **settings).reset(options={"puzzle_id": row["puzzle_id"]})
            assert rollout.reset(**row)[-1]["text"] == obs["text"]
            assert rollout.episode.puzzle_id == info["puzzle_id"] == row["puzzle_id"]


def test_a_row_needs_only_its_id_and_a_column_of_a_control_is_refused():
    pytest.importorskip("datasets")
    inputs = grpo_inputs("RavenFair-v0", size=1)
    other = avr_gym.make("RavenFairChoice-v0").reset(seed=0)[1]["puzzle_id"]
    assert inputs["reward_funcs"][0](completions=[answering(other)], puzzle_id=[other]) == [1]
    rows = inputs["train_dataset"].add_column("difficulty", [3])
    with pytest.raises(avr_gym.UserError, match="a column cannot set difficulty"):
        inputs["environment_factory"]().reset(**rows[0])
    with pytest.raises(avr_gym.UserError, match="a column cannot set difficulty"):
        inputs["reward_funcs"][0](completions=[[]], **rows[:])


def scripted_trainer(folder, out, inputs, rows, generate):
    """A real trainer, whose model is scripted to give the tokens that `generate` returns for each rollout."""
    from trl import GRPOConfig, GRPOTrainer

    class Scripted(GRPOTrainer):
        def _generate_single_turn(self, prompt_ids, *_, **__):
            tokenizer = self.processing_class.tokenizer
            return [generate(tokenizer, number) for number in range(len(prompt_ids))], None, None

        def _calculate_rewards(self, rows, *others):
            rewards = super()._calculate_rewards(rows, *others)
            self.played = rows, self.environments, rewards[:, 0].tolist()
            return rewards

    sizes = {"num_generations": 2, "per_device_train_batch_size": 2 * len(rows), "shuffle_dataset": False}
    config = GRPOConfig(out, max_steps=1, use_cpu=True, bf16=False, **sizes)
    trainer = Scripted(str(folder), args=config, **inputs | {"train_dataset": rows})
    trainer.train()
    return trainer


def test_in_trl_a_cut_rollout_earns_nothing_and_each_row_has_its_own_tools(folder, tmp_path):
    import datasets

    short = {"prompt": "Look.", "exact_prompt": True, "reward": "exact"}
    made = [grpo_inputs("RavenFair-v0", size=1, tools=[], **short), grpo_inputs("OddOneOut-v0", size=1, **short)]
    rows = datasets.concatenate_datasets([inputs["train_dataset"] for inputs in made])

    def whole_then_cut(tokenizer, number):
        answer = tokenizer.encode(answering(rows[number // 2]["puzzle_id"])[0]["content"])
        return answer + (tokenizer.encode(" Hm") if number % 2 else [tokenizer.eos_token_id])

    trainer = scripted_trainer(folder, tmp_path, made[0], rows, whole_then_cut)
    played, rollouts, rewards = trainer.played
    assert rewards == [1, 0, 1, 0]
    assert [hasattr(type(rollout), "zoom") for rollout in rollouts] == [False, False, True, True]
    assert [rollout.episode.puzzle_id for rollout in rollouts] == [row["puzzle_id"] for row in played]


@pytest.mark.parametrize("name", ["cpu-grpo", "gpu-grpo"])
def test_a_recipe_takes_its_environment_from_the_model_and_resumes(folder, tmp_path, name):
    from safetensors.numpy import load_file

    from avr_training import grpo

    changes = {"model": str(folder), "grpo.per_device_train_batch_size": 8, "grpo.logging_steps": 1}
    for steps in (1, 2):
        grpo.train(recipes.load(name, changes | {"grpo.max_steps": steps}), tmp_path)
    record, log = (json.loads((tmp_path / file).read_text()) for file in ("avr_gym.json", "log.json"))
    start = json.loads((folder / "avr_gym.json").read_text())
    assert (record["trained_on"], record["max_tokens"]) == (start["trained_on"], start["max_tokens"])
    assert [line["step"] for line in log if "calls/zoom" in line] == [1, 2]
    before, after = (load_file(path / "model.safetensors") for path in (folder, tmp_path))
    changed = {name.split(".")[0] for name in before if (before[name] != after[name]).any()}
    assert changed == {"language_model", "multi_modal_projector"}


def test_the_gpu_recipe_for_raven_plays_every_layout_and_level_on_a_cpu(folder, tmp_path):
    from avr_training import grpo

    brief = {"model": str(folder), "grpo.max_steps": 1, "grpo.per_device_train_batch_size": 8, "grpo.logging_steps": 1}
    grpo.train(recipes.load("gpu-grpo-raven", brief), tmp_path)
    (row,) = json.loads((tmp_path / "avr_gym.json").read_text())["rows"]
    assert (row["settings"]["layouts"], row["settings"]["difficulty"]) == (None, [0, 6])
    assert json.loads((tmp_path / "log.json").read_text())[0]["family/RavenFair-v0/level_6/share"] > 0


def test_a_group_is_sampled_though_the_models_own_config_leaves_one_token(folder, tmp_path):
    import shutil

    from avr_training import grpo

    shutil.copytree(folder, tmp_path / "narrow", ignore=shutil.ignore_patterns("checkpoints"))
    path = tmp_path / "narrow/generation_config.json"
    as_in_qwen2_vl = {"do_sample": True, "top_k": 1, "top_p": 0.001, "temperature": 0.01}
    path.write_text(json.dumps(json.loads(path.read_text()) | as_in_qwen2_vl))
    one_group = {"max_steps": 1, "per_device_train_batch_size": 8, "num_generations": 8, "logging_steps": 1}
    changes = {f"grpo.{name}": value for name, value in one_group.items()}
    changes |= {"model": str(path.parent), "env_settings.reward": "foresight"}
    grpo.train(recipes.load("cpu-grpo", changes), tmp_path / "out")
    assert json.loads((tmp_path / "out/log.json").read_text())[0]["frac_reward_zero_std"] == 0
