"""The content of run.json, and which changes to it could alter results."""

import json
import platform
import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import avr_gym
from avr_agents.analysis.metrics import stored_declarations
from avr_agents.runs import fingerprints
from avr_agents.runs.records import RunSettings
from avr_gym.core import references, rewards
from avr_gym.core.boxes import Frame
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.settings import paths_of
from avr_gym.registry import path_settings, with_absolute_paths
from avr_gym.runtime import resume

FORMAT = 2

_DECISIVE = ("env_id", "setup", "agent", "model", "agent_settings", "seed", "start")
_LIBRARIES = ("gymnasium", "numpy", "opencv-python-headless", "pillow", "openai", "anthropic", "transformers", "torch")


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
    start: int = 0,
) -> RunSettings:
    """The settings of a run on `env`, which was made from `env_id` and `env_settings`.

    `RunSettings` describes the other arguments.
    """
    prompt, *other_prompts = dict.fromkeys(conditions.prompt for conditions in env.conditions)
    own_code = _own_code(env)
    optional = {"start": start, "other_prompts": other_prompts, "code_folders": _folders_of(env_id, own_code.values())}
    settings = {
        "format": FORMAT,
        "env_id": _as_module(env_id),
        "agent": agent,
        "model": model,
        "episodes": episodes,
        "runs": runs,
        "seed": seed,
        "order": "sampled",
        "env_settings": _for_replay(env, env_id, env_settings),
        "setup": _setup(env, env_id, env_settings, own_code, [prompt, *other_prompts]) | {"balance": balance},
        "agent_settings": agent_settings or {},
        "shows_choices": env.task.shows_choices,
        "metrics": stored_declarations(env.task),
        "prompt": prompt,
        **{name: value for name, value in optional.items() if value},
        "notes": list(notes),
        "avr_gym_version": avr_gym.__version__,
        "versions": {"python": platform.python_version(), **_installed()},
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    return json.loads(json.dumps(settings, default=_plain))


def decisive(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What could alter results, under dotted names. A setting that is None is the same as one that is not there."""
    found: dict[str, Any] = {}
    for name in _DECISIVE:
        value = settings.get(name)
        found |= value if isinstance(value, dict) else {name: value}
    found["prompt_hash"] = fingerprints.of_text(
        "\0".join([settings.get("prompt", ""), *settings.get("other_prompts", ())])
    )
    found["exact_prompt"] = settings["env_settings"].get("exact_prompt") or None
    found["order"] = settings.get("order") if found.get("source") else None
    return {name: value for name, value in resume.flatten(found).items() if value is not None}


def _setup(
    env: PuzzleEnv, env_id: str, given: Mapping[str, Any], own_code: Mapping[str, Any], prompts: list[str]
) -> dict[str, Any]:
    """What the environment is, with defaults written out and files named by content: equal for comparable runs."""
    reward, frame = env.settings.reward, env.task.frame
    hashes = {role: fingerprints.of_code(code) for role, code in own_code.items()}
    if "reward" in hashes:
        reward = f"{fingerprints.name_of(own_code['reward'])}#{hashes.pop('reward')}"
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
        "reward": reward,
        **({"code": hashes} if hashes else {}),
        # As it reads in the default coordinates, since runs in either are ranked together.
        "prompt_hash": fingerprints.of_text(
            "\0".join(prompts).replace(frame.describe(), Frame(frame.width, frame.height).describe())
        ),
    }


def _for_replay(env: PuzzleEnv, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as `gym.make` takes them from any working directory. Code of a script is left out."""
    settings = {name: value for name, value in given.items() if value is not None and not callable(value)}
    settings |= env.portable_settings
    if isinstance(settings.get("reward"), str):
        settings["reward"] = _as_module(settings["reward"])
    return with_absolute_paths(env_id, settings)


def _own_code(env: PuzzleEnv) -> dict[str, Any]:
    """The task, tools and reward that are not avr-gym's, by their role."""
    found = {"task": type(env.task), **{f"tool {name}": tool for name, tool in env.tool_types.items()}}
    own: dict[str, Any] = {role: code for role, code in found.items() if not fingerprints.is_built_in(code)}
    reward = env.settings.reward
    if not (isinstance(reward, str) and reward in {*rewards.PRESETS, *env.task.rewards}):
        own["reward"] = rewards.choose(env.task, reward)
    return own


def _as_module(reference: str) -> str:
    """`path/file.py:Name` as `file:Name`, which is the same wherever the file lies."""
    place, _, name = reference.rpartition(":")
    return f"{Path(place).stem}:{name}" if place.endswith(".py") else reference


def _folders_of(env_id: str, own_code: Iterable[Any]) -> list[str]:
    """The folders from which Python imported the environment's module and this code."""
    named = [_as_module(env_id), *filter(None, map(references.reference_to, own_code))]
    folders = set()
    for name in (reference.rpartition(":")[0].partition(".")[0] for reference in named):
        module = sys.modules.get(name)
        for place in getattr(module, "__path__", None) or [getattr(module, "__file__", None)]:
            if place:
                folders.add(str(Path(place).parent.resolve()))
    return sorted(folders)


def _plain(value: Any) -> Any:
    if isinstance(value, range):
        return [value[0], value[-1]]
    if isinstance(value, set | frozenset):
        return sorted(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


@cache
def _installed() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {name: distribution.version for name, distribution in found.items() if distribution}
