"""The content of run.json, and which changes to it could alter results."""

import json
import platform
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import avr_gym
from avr_agents.analysis.metrics import stored_declarations
from avr_agents.runs import fingerprints
from avr_gym.core.boxes import Frame
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.settings import paths_of
from avr_gym.registry import path_settings, with_absolute_paths
from avr_gym.runtime import resume

_DECISIVE = ("env_id", "setup", "agent", "model", "agent_settings", "seed")
_LIBRARIES = ("gymnasium", "numpy", "opencv-python-headless", "pillow", "openai", "anthropic", "transformers", "torch")


def with_test_split(env_settings: Mapping[str, Any]) -> dict[str, Any]:
    """Evaluation plays the test split of generated puzzles and all of a source, unless it is told otherwise."""
    split = env_settings.get("split") or ("test" if env_settings.get("source") is None else "all")
    return {**env_settings, "split": split}


def describe_run(
    env: PuzzleEnv,
    env_id: str,
    env_settings: Mapping[str, Any],
    *,
    agent: str,
    episodes: int,
    runs: int = 1,
    model: str | None = None,
    agent_settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    balance: str | None = None,
    notes: Iterable[str] = (),
) -> dict[str, Any]:
    """The settings of a run on `env`, which was made from `env_id` and `env_settings`."""
    settings = {
        "env_id": env_id,
        "agent": agent,
        "model": model,
        "episodes": episodes,
        "runs": runs,
        "seed": seed,
        "order": "sampled",
        "env_settings": _for_replay(env, env_id, env_settings),
        "setup": _setup(env, env_id, env_settings) | {"balance": balance},
        "agent_settings": agent_settings or {},
        "shows_choices": env.task.shows_choices,
        "metrics": stored_declarations(env.task),
        "prompt": env.prompt,
        "notes": list(notes),
        "avr_gym_version": avr_gym.__version__,
        "versions": {"python": platform.python_version(), **dict(_installed())},
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    return json.loads(json.dumps(settings, default=_plain))


def check_same(folder: Path, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Refuse to go on if two run.json differ in what could alter results, and name each change."""
    resume.check_same(folder, decisive(earlier), decisive(now))


def decisive(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What could alter results, under dotted names. A setting that is None is the same as one that is not there."""
    found: dict[str, Any] = {}
    for name in _DECISIVE:
        value = settings.get(name)
        found |= value if isinstance(value, dict) else {name: value}
    found["prompt_hash"] = fingerprints.of_text(settings.get("prompt", ""))
    found["exact_prompt"] = settings["env_settings"].get("exact_prompt") or None
    found["order"] = settings.get("order") if found.get("source") else None
    return {name: value for name, value in resume.flatten(found).items() if value is not None}


def _setup(env: PuzzleEnv, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the environment is, with defaults written out and files named by content: equal for comparable runs."""
    reward, frame = given.get("reward", "default"), env.task.frame
    return {
        "split": env.catalog.split or "all",
        **env.catalog.controls.model_dump(mode="json", exclude_defaults=True),
        **env.task.settings.model_dump(mode="json", exclude=set(path_settings(env_id))),
        **{
            name: fingerprints.of_files(paths_of(given[name]), ignored=fingerprints.NOT_DATA)
            for name in path_settings(env_id)
            if given.get(name) is not None
        },
        "tools": env.tools,
        "max_steps": env.max_steps,
        **({"placebo": True} if env.settings.placebo else {}),
        "reward": reward
        if isinstance(reward, str)
        else f"{fingerprints.name_of(reward)}#{fingerprints.of_code(reward)}",
        # As it reads in the default coordinates, since runs in either are ranked together.
        "prompt_hash": fingerprints.of_text(
            env.prompt.replace(frame.describe(), Frame(frame.width, frame.height).describe())
        ),
    }


def _for_replay(env: PuzzleEnv, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as `gym.make` takes them from any working directory. JSON cannot hold a user's reward or tool."""
    settings = {name: value for name, value in given.items() if value is not None and not callable(value)}
    settings |= env.portable_settings
    return with_absolute_paths(env_id, settings)


def _plain(value: Any) -> Any:
    if isinstance(value, range):
        return [value[0], value[-1]]
    if isinstance(value, set | frozenset):
        return sorted(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _installed() -> Iterator[tuple[str, str]]:
    for name in _LIBRARIES:
        if found := next(iter(metadata.distributions(name=name)), None):
            yield name, found.version
