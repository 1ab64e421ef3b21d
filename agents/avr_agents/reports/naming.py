"""Names runs and boards by the settings that tell them apart."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from avr_agents.reports.text import one_line, shortened
from avr_agents.runs.people import PooledRun
from avr_agents.runs.reader import Run
from avr_agents.runs.settings import decisive
from avr_gym import UserError
from avr_gym.registry import path_settings

_MOST_VALUE_CHARS = 64


def board_setup(run: Run) -> dict[str, Any]:
    """What makes a board. The units of a box do not: each model is asked in those that it knows."""
    return {name: value for name, value in run.settings["setup"].items() if name != "coordinates"}


def board_key(run: Run) -> str:
    """What links call the board of a run."""
    return _digest(run.settings["env_id"], board_setup(run))


def run_keys(runs: list[Run]) -> list[str]:
    """What links call each run. It stays when the run grows, when its parent folder moves and when others are added."""
    keys = [_digest(_identity(run), run.path.resolve().name) for run in runs]
    uses = Counter(keys)
    # No twin keeps the shared key, so that an earlier link to one of them cannot open the other.
    return [key if uses[key] == 1 else _digest(key, str(run.path.resolve())) for key, run in zip(keys, runs)]


def _identity(run: Run) -> object:
    """When a study's row began depends on who has joined it so far, so that is left out."""
    return decisive(run.settings), None if isinstance(run, PooledRun) else run.settings.get("created")


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def agent_options(run: Run) -> dict[str, Any]:
    """Flat, and with `cot` only if it is off."""
    options = {"seed": run.settings.get("seed"), "coordinates": run.settings["setup"].get("coordinates")}
    for name, value in run.settings.get("agent_settings", {}).items():
        options |= value if isinstance(value, dict) else {name: value}
    if options.get("cot") is True:
        del options["cot"]
    return options


def telling_options(options: dict[str, Any], others: list[dict[str, Any]]) -> list[str]:
    """Those of an agent's options that some of `others` have otherwise, and `cot`."""
    telling = []
    for name, value in options.items():
        rivals = [other.get(name) for other in others if other.get(name) != value]
        if value is not None and (name == "cot" or rivals):
            pair = _pair(name, value)
            # Two long values may differ only in what shortening leaves out.
            looks_alike = any(_pair(name, rival) == pair for rival in rivals)
            telling.append(f"{pair}#{_digest(value)[:6]}" if looks_alike else pair)
    return telling


def folder_among(run: Run, twins: list[Run]) -> str:
    """What tells a run from `twins`, which include it, where no setting does."""
    distinct = len({twin.path.name for twin in twins}) == len(twins)
    return one_line(run.path.name if distinct else run.path)


def variant(run: Run, namesakes: list[Run]) -> str:
    """What tells a run from `namesakes`, the runs of its agent and model on its board."""
    options, others = agent_options(run), [agent_options(other) for other in namesakes]
    telling = telling_options(options, others)
    twins = [other for other, its in zip(namesakes, others) if its == options]
    if len(twins) > 1:
        telling.append(folder_among(run, twins))
    return ", ".join(telling)


def telling_settings(run: Run, siblings: list[Run]) -> list[str]:
    """Those that were asked for, and those that differ in `siblings`, which are on its environment's other boards."""
    given, setup = run.settings["env_settings"], board_setup(run)
    setups = [other.settings["setup"] for other in siblings]
    shown = {name: given[name] for name in given if name not in ("split", "prompt", "render_mode", "coordinates")}
    for name in shown.keys() & _path_settings(run):
        shown[name] = Path(str(shown[name])).name
        alike = [other for other in siblings if Path(str(other.settings["env_settings"].get(name))).name == shown[name]]
        if any(other.settings["setup"].get(name) != setup.get(name) for other in alike):
            shown[name] += f"#{str(setup.get(name))[:6]}"
    if "prompt" in given:
        shown["prompt"] = f"#{setup['prompt_hash'][:6]}"
    if setup.get("balance"):
        shown["balance"] = setup["balance"]
    if setup.get("split") not in ("test", "all"):
        shown["split"] = setup.get("split")
    for other in setups:
        differing = [name for name in setup if setup[name] != other.get(name)]
        # These follow from other settings, such as the view, and are named only if nothing else differs.
        causes = [name for name in differing if name not in ("split", "tools", "prompt_hash")] or differing[:1]
        shown |= {name: setup[name] for name in causes if name not in shown and setup[name] is not None}
    return [_pair(name, value) for name, value in shown.items()]


def _path_settings(run: Run) -> tuple[str, ...]:
    try:
        return path_settings(run.settings["env_id"])
    except UserError:
        # The run's task is not installed.
        return ("source",)


def _pair(name: str, value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}:{plain(inner)}" for key, inner in value.items()]
    return f"{one_line(name)}={shortened(one_line(plain(value)), _MOST_VALUE_CHARS)}"


def plain(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(plain, value)) or "none"
    return value if isinstance(value, str) else json.dumps(value)
