"""Puts an environment into TRL's `GRPOTrainer`.

TRL runs the tool calls of a rollout, but never shows the environment a turn's text or asks whether the episode is over.
So the tools here only supply observations, and the reward comes from replaying the assistant's turns.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache, partial
from itertools import cycle, islice
from typing import Any

from avr_gym import Episode, Session, Turn, to_messages
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError, checked_count, needs_extra
from avr_gym.core.ids import bare_id
from avr_gym.core.messages import Message, reply_of
from avr_gym.core.randomness import stable_hash
from avr_gym.mixture import Envs, Mixture
from avr_gym.registry import env_for
from avr_gym.replies import cut_off, format_action
from avr_training.puzzles import difficulty_of, figure_names, first_index, training_envs

_GENERATED_ROWS = 200_000
_PUZZLES_KEPT = 128
"""More than one process usually plays between two steps."""

_envs: dict[str, PuzzleEnv] = {}
"""The environment of each `grpo_inputs` call, by the `settings_id` of its rows. An id holds no source or prompt."""
_factories: list["Factories"] = []


def grpo_inputs(env_id: Envs, *, size: int | None = None, seed: int = 0, **settings: Any) -> dict[str, Any]:
    """The `train_dataset`, `environment_factory` and `reward_funcs` of a `GRPOTrainer` that trains on an environment.

    The data sets of several calls can be concatenated, and then trained on with the factory and reward of any of them.

    Args:
        env_id: An environment with text actions, or `my_module:MyTask`; or a `Mixture` of such, its rows, or a YAML
            file of them.
        size: The number of rows. Default: 200,000 generated puzzles, or all of a source's train split. Fewer than a
            source holds are a sample that is spread over it. In a mixture, a source is repeated to fill its share.
        seed: Chooses the generated puzzles.
        **settings: Those of `gym.make`, for each row of a mixture that does not set them itself.
    """
    with needs_extra("train"):
        from datasets import Dataset

    size = None if size is None else checked_count("size", size)
    mixture = Mixture.of(env_id, settings)
    envs = training_envs(mixture)
    keys = [
        f"{name}/{stable_hash(repr((row.env, sorted(row.settings.items())))):x}"
        for name, row in zip(mixture.names, mixture)
    ]
    _envs.update(zip(keys, envs))
    _factories.append(Factories(envs, keys))
    for factories in _factories:
        factories.update({key: _factory(made) for key, made in _envs.items()})
    sizes = [env.num_puzzles or 0 for env in envs]
    whole = mixture.turns_for(sizes)
    size = min(size or whole, whole) if all(sizes) else size or max(whole, _GENERATED_ROWS)
    counts = mixture.counts(size)
    ids = [list(_puzzle_ids(env, counts[row], first_index("grpo", seed, row))) for row, env in enumerate(envs)]
    places = [mixture.place(number) for number in range(size)]
    # TRL adds what `reset` returns to this message. A text-only model's template takes a string, not blocks.
    prompt = [{"role": "user", "content": [] if any(env.task.shows_image for env in envs) else ""}]
    # TRL picks a row's factory by `environment`, and keeps that column from `reset`.
    made_by = [keys[row] for row, _ in places]
    columns = {
        "puzzle_id": [envs[row].shown_id(ids[row][number]) for row, number in places],
        "prompt": [prompt] * size,
        "environment": made_by,
        "settings_id": made_by,
    }
    return {
        "train_dataset": Dataset.from_dict(columns),
        "environment_factory": _factories[-1],
        "reward_funcs": [EpisodeReward(envs[0])],
    }


def _puzzle_ids(env: PuzzleEnv, count: int, first: int) -> Iterable[str]:
    catalog = env.catalog
    if catalog.size is None:
        return map(catalog.id_of, range(first, first + count))
    indices = range(catalog.size) if count >= catalog.size else map(catalog.sampled, range(count))
    return islice(cycle(catalog.get(index)[0] for index in indices), count)


class Factories(dict[str, Callable[[], "Rollout"]]):
    """One call's factory, which also holds the factories of all other `grpo_inputs` calls by name.

    Only from such a dict does TRL take each row's own tools, and write their schemas into that row's prompt.
    """

    def __init__(self, envs: list[PuzzleEnv], keys: list[str]) -> None:
        super().__init__()
        self.envs, self.keys_of_rows = envs, keys
        """For each row of the call's mixture, its environment and its name in this dict."""

    def __call__(self) -> "Rollout":
        return _factory(self.envs[0])()


@lru_cache(maxsize=256)
def _factory(env: PuzzleEnv) -> Callable[[], "Rollout"]:
    # TRL finds tools as functions of the class, and then takes each from the instance.
    listed = {schema["function"]["name"]: lambda self: None for schema in env.tool_schemas}
    return partial(type("Rollout", (Rollout,), listed), env)


class Rollout:
    """One episode at a time, behind the methods that TRL calls."""

    def __init__(self, env: PuzzleEnv) -> None:
        self._own_env = self._env = env
        self._take_tools()

    def reset(self, **row: Any) -> Any:
        env = _env_of(row, self._own_env)
        if env is not self._env:
            self._env = env
            self._take_tools()
        self._session = _unplayed(env, row["puzzle_id"]).restarted()
        self.episode = self._session.episode
        return _first_message(env, row["puzzle_id"])

    def _take_tools(self) -> None:
        for schema in self._env.tool_schemas:
            setattr(self, schema["function"]["name"], _Tool(schema, self._play))

    def _play(self, action: dict[str, Any]) -> Any:
        step = self._session.reply(format_action(action))
        return _content(self._env, Turn(None, step.text, step.image))


class _Tool(dict[str, Any]):
    """A tool that is also its own schema, which chat templates take as it is.

    From a plain method, transformers would derive another schema than the one that evaluation shows the model.
    """

    def __init__(self, schema: dict[str, Any], play: Callable[[dict[str, Any]], Any]) -> None:
        super().__init__(schema)
        self.__name__, self._play = schema["function"]["name"], play

    def __call__(self, /, **arguments: Any) -> Any:
        return self._play({"name": self.__name__, "arguments": arguments})


class EpisodeReward:
    """The environment's reward for each rollout. It also logs the reward's terms, the accuracy and the use of tools."""

    __name__ = "episode"

    def __init__(self, env: PuzzleEnv) -> None:
        self._env = env
        self.correct: list[bool] = []
        """Whether each rollout of the latest call was right."""

    def __call__(
        self,
        completions: list[list[Message]],
        completion_ids: list[list[int]] | None = None,
        log_metric: Callable[[str, float], None] = lambda name, value: None,
        **others: Any,
    ) -> list[float]:
        # TRL passes neither why a rollout stopped nor its tokenizer, but `log_metric` is a method of the trainer.
        ends = getattr(getattr(log_metric, "__self__", None), "eos_token_ids", None)
        columns = {name: value for name, value in others.items() if isinstance(value, list)}
        rewards, self.correct = [], []
        replayed = cache(_replayed)  # A group's rollouts are often the same.
        for number, completion in enumerate(completions):
            row = {name: column[number] for name, column in columns.items()}
            env, puzzle_id = _env_of(row, self._env), row["puzzle_id"]
            replies = [reply_of(message) for message in completion if message["role"] == "assistant"]
            was_cut = ends and completion_ids and completion_ids[number][-1] not in ends
            if was_cut and completion[-1]["role"] == "assistant":
                replies[-1] = cut_off(replies[-1])
            episode = replayed(env, puzzle_id, *replies)
            for name, value in _metrics(env, episode, row.get("settings_id")).items():
                log_metric(name, value)
            rewards.append(episode.reward)
            self.correct.append(episode.correct)
        _unplayed.cache_clear()  # It holds every region that a rollout has seen.
        return rewards


def _replayed(env: PuzzleEnv, puzzle_id: str, *replies: str) -> Episode:
    session = _unplayed(env, puzzle_id).restarted()
    for reply in replies:
        session.reply(reply)
    return session.give_up()


def _env_of(row: Mapping[str, Any], default: PuzzleEnv) -> PuzzleEnv:
    """The environment that a row is played in: that of the call which made it, unless its puzzle id names another."""
    puzzle_id, made_by = row.get("puzzle_id"), row.get("settings_id")
    if puzzle_id is None:
        raise UserError("each row needs the puzzle_id that grpo_inputs gives it; keep that column")
    if made_by is not None and made_by not in _envs:
        raise UserError(f"the row of {puzzle_id} is from other settings than any grpo_inputs call of this process")
    env = default if made_by is None else _envs[made_by]
    if not puzzle_id.startswith(f"{env.task.name}/") or env.shown_id(bare_id(puzzle_id)) != puzzle_id:
        env = env_for(puzzle_id)
    for name in (*env.task.controls_type.model_fields, *env.task.settings_type.model_fields, "tools", "max_steps"):
        if row.get(name) is not None:
            raise UserError(
                f"a column cannot set {name}, since each row is played by its puzzle_id. "
                f"Call grpo_inputs(..., {name}=...) for each value, and concatenate the data sets"
            )
    return env


def _metrics(env: PuzzleEnv, episode: Episode, made_by: str | None) -> dict[str, float]:
    """Each figure over all rollouts and for the episode's row, and the accuracy and the reward also for its level."""
    overall = {
        "episode/accuracy": float(episode.correct),
        "episode/answered": float(episode.answer is not None),
        **{f"episode/{name}": value for name, value in episode.metrics.items()},
        **{f"calls/{tool}": float(episode.calls(tool)) for tool in env.tools},
        **{f"reward_terms/{name}": value for name, value in episode.reward_terms.items()},
    }
    row = made_by.rpartition("/")[0] if made_by else env.task.name
    by_row = {figure_names(row, None, name.removeprefix("episode/"))[0]: value for name, value in overall.items()}
    level = difficulty_of(episode.puzzle)
    for figure, value in {"accuracy": float(episode.correct), "reward": episode.reward}.items():
        by_row |= dict.fromkeys(figure_names(row, level, figure), value)
    return overall | by_row


@lru_cache(maxsize=_PUZZLES_KEPT)
def _unplayed(env: PuzzleEnv, puzzle_id: str) -> Session:
    """A puzzle and its regions are drawn once for all its rollouts, and for the replays that give their rewards."""
    session = Session.from_id(puzzle_id, env=env)
    session.episode.details = {}
    return session


@lru_cache(maxsize=1)
def _first_message(env: PuzzleEnv, puzzle_id: str) -> Any:
    """A group's rollouts are reset one after another, so they share this."""
    return _content(env, _unplayed(env, puzzle_id).episode.turns[0])


def _content(env: PuzzleEnv, turn: Turn) -> Any:
    return to_messages([turn])[0]["content"] if env.task.shows_image else turn.text
