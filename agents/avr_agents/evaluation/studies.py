"""A study in one YAML file: environments × agents × models, each cell a run folder."""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from avr_agents.baselines.policy import is_policy
from avr_agents.evaluation.plan import MODEL_SETTINGS, EvalOptions
from avr_agents.evaluation.resuming import folder_name
from avr_agents.loading import POLICY, takes_model
from avr_gym.core.errors import DataError, UserError, unknown
from avr_gym.registry import env_settings_from_yaml, with_absolute_paths
from avr_gym.runtime.yaml_files import read_yaml

_AXES = {"envs": "env", "agents": "agent", "models": "model"}
_MERGED = ("env_settings", "model_args", "agent_args")


def read_study(path: Path, overrides: Mapping[str, Any]) -> list[EvalOptions]:
    """A request for each cell. An entry of an axis outranks the file's other keys, and `overrides` outrank both."""
    config = read_yaml(path)
    try:
        return _cells(config, path, overrides)
    except UserError as error:
        raise DataError(path, str(error)) from None


def _cells(config: Any, path: Path, overrides: Mapping[str, Any]) -> list[EvalOptions]:
    if not isinstance(config, dict):
        raise UserError("a study is a mapping with the keys envs, agents and, for LLM agents, models")
    for key in config.keys() - {*_AXES, *EvalOptions.model_fields}:
        raise unknown("key", key, [*_AXES, *EvalOptions.model_fields])
    envs, agents, models = (_entries(config, overrides, axis) for axis in _AXES)
    if any("budget_usd" in entry for entry in (*envs, *agents, *models)):
        raise UserError("budget_usd holds for the whole study, so it stands at the top and in no entry")
    if not envs or not agents:
        raise UserError("a study needs at least one entry in each of envs and agents")
    common = {key: value for key, value in config.items() if key not in (*_AXES, *_AXES.values())}
    root = Path(str(overrides.get("out") or common.get("out") or Path("runs", path.stem))).expanduser()
    requests = []
    for env, agent in product(envs, agents):
        name = str(agent["agent"])
        modelless = not takes_model(name)
        fitting = [model for model in models if is_policy(str(model["model"])) == (name == POLICY)]
        for model in [{}] if modelless or "model" in agent or not fitting else fitting:
            shared = _merged(common, env, model, agent, overrides)
            if modelless or name == POLICY:
                own = _merged(model, agent)
                shared = {key: value for key, value in shared.items() if key not in MODEL_SETTINGS} | {
                    key: value for key, value in own.items() if key in MODEL_SETTINGS
                }
            labels = [entry.get("name") or entry.get(key) for entry, key in zip((env, agent, model), _AXES.values())]
            folder = root / folder_name("_".join(str(label) for label in labels if label))
            request = EvalOptions.read(shared | {"out": folder, "name": None})
            requests.append(_beside(request, path.parent, overrides.get("env_settings", {})))
    for out, count in Counter(request.out for request in requests).items():
        if count > 1:
            raise UserError(f"{count} cells would share the folder {out}; give their entries different names")
    return requests


def _entries(config: dict[str, Any], overrides: Mapping[str, Any], axis: str) -> list[dict[str, Any]]:
    key = _AXES[axis]
    given = config.get(axis) or config.get(key) or []
    entries = [
        entry if isinstance(entry, dict) else {key: entry} for entry in (given if isinstance(given, list) else [given])
    ]
    if not all(entry.get(key) for entry in entries):
        raise UserError(f"each entry of {axis} is a name, or a mapping with the key {key}")
    if key in overrides:
        return [entry for entry in entries if entry[key] == overrides[key]] or [{key: overrides[key]}]
    return entries


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = key in _MERGED and isinstance(value, dict) and isinstance(merged.get(key), dict)
            if (value is not None or key == "temperature") and key not in _AXES.values():
                merged[key] = merged[key] | value if both else value
            elif value is not None:
                merged.setdefault(key, value)
    return merged


def _beside(request: EvalOptions, folder: Path, overridden: Mapping[str, Any]) -> EvalOptions:
    """A source or a prompt's file is looked for from the study's own folder."""
    own = {name: value for name, value in request.env_settings.items() if name not in overridden}
    settings = request.env_settings | with_absolute_paths(request.env_id, env_settings_from_yaml(own, folder), folder)
    return request.model_copy(update={"env_settings": settings})
