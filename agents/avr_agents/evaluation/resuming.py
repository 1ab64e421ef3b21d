"""Which folder a plan's run goes into, and whether a run that is already there may go on."""

import copy
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import avr_gym
from avr_agents.evaluation.plan import EvalPlan, PuzzleList
from avr_agents.runs import fingerprints, format_1
from avr_agents.runs.reader import SETTINGS, Run
from avr_agents.runs.records import Record, RunSettings
from avr_agents.runs.redaction import HIDDEN
from avr_agents.runs.settings import FORMAT, decisive
from avr_agents.runs.writer import check_usable
from avr_gym.core.env import DiscreteEnv
from avr_gym.core.errors import DataError, UserError
from avr_gym.core.ids import bare_id
from avr_gym.core.settings import paths_of
from avr_gym.registry import path_settings
from avr_gym.runtime.resume import check_same, flatten

_FOLLOW_FROM_THE_RELEASE = ("split", "coordinates", "exact_prompt", "prompt_hash", "order", "max_steps", "tools")


def folder_name(text: str) -> str:
    return re.sub(r"[^\w.=-]+", "-", text).strip("-.")[:150]


def default_folder(plan: EvalPlan) -> Path:
    """A folder under runs/, named so that the same command finds it again and another command does not.

    Another release may have named it otherwise, so the runs of this agent and model are looked through.
    """
    settings = plan.settings
    words = folder_name("_".join(filter(None, (settings["env_id"], settings["agent"], settings["model"]))))
    named = Path("runs", f"{words}_{fingerprints.of_text(repr(decisive(settings)))[:6]}")
    if named.exists():
        return named
    picked, upgraded = {"split", "coordinates"} - plan.options.env_settings.keys(), []
    for path in sorted(named.parent.glob(f"{words}_{'[0-9a-f]' * 6}/{SETTINGS}")):
        with suppress(DataError):
            earlier = Run(path.parent).settings
            now = _in_terms_of(plan, earlier)
            if decisive(earlier) == decisive(now):
                return path.parent
            if _is_from_another_release(earlier) and _asks_the_same(earlier, now, picked):
                upgraded.append(path.parent)
    return upgraded[0] if upgraded else named


def settings_for(plan: EvalPlan, folder: Path) -> RunSettings:
    """The settings with which to start the plan's run in this folder, or go on with it. Raises if neither may be done.

    A run that exists keeps its size, unless the options give another. It also keeps the order of its puzzles, and
    `plan.puzzles` is changed to that order.
    """
    check_usable(folder)
    settings = _going_on(plan, Run(folder)) if (folder / SETTINGS).exists() else plan.settings
    asked, start, size = settings["episodes"], settings.get("start", 0), plan.puzzles.size
    if size is not None and start + asked > size:
        wanted = f"{asked:,} episodes from puzzle {start:,} on" if start else f"{asked:,} episodes"
        raise UserError(f"{wanted} are too many: the source has {size:,} puzzles with these settings")
    return settings


def _going_on(plan: EvalPlan, run: Run) -> RunSettings:
    earlier, options = run.settings, plan.options
    settings = _in_terms_of(plan, earlier)
    if run.has_begun:
        _check_prompt(run, settings)
        check_same(run.path, decisive(earlier), decisive(settings))
    elif decisive(earlier) == decisive(settings):
        settings = plan.settings.copy()
    else:
        return plan.settings
    settings["episodes"], settings["runs"] = options.episodes or earlier["episodes"], options.runs or earlier["runs"]
    if "prices" in earlier:
        settings.setdefault("prices", earlier["prices"])
    if settings["order"] != plan.puzzles.order:
        plan.puzzles = PuzzleList(options.env_id, plan.env_settings, options.balance, settings["order"])
    stored = _check_puzzles(run, plan.puzzles)
    if 0 < stored < settings["episodes"] * settings["runs"] and _is_from_another_release(earlier):
        _check_wording(run, plan)
        _check_verdicts(run, plan.puzzles)
    return settings


def _in_terms_of(plan: EvalPlan, earlier: RunSettings) -> RunSettings:
    """The plan's settings in a run's order and, if it was begun in format 1, with the hashes that that format made."""
    settings = copy.deepcopy(plan.settings)
    settings["order"] = earlier.get("order", "sampled")
    if isinstance(plan.puzzles.env, DiscreteEnv) and "prompt_hash" in earlier["setup"]:
        # Its agents are shown no text, so a prompt that is worded otherwise changes nothing for them.
        settings["prompt"], settings["setup"]["prompt_hash"] = earlier["prompt"], earlier["setup"]["prompt_hash"]
    if earlier["format"] != 1 and not earlier.get("begun_in_format_1"):
        return settings
    setup, reward = settings["setup"], plan.env_settings.get("reward")
    setup.pop("code", None)
    if "agent_code" in settings["agent_settings"]:
        settings["agent_settings"]["agent_code"] = format_1.code_hash(plan.agent.code)
    if callable(reward):
        setup["reward"] = f"{fingerprints.name_of(reward)}#{format_1.code_hash(reward)}"
    for name in path_settings(plan.options.env_id):
        if name in setup and setup[name] != earlier["setup"].get(name):
            setup[name] = fingerprints.of_files(paths_of(plan.env_settings[name]))
    settings["begun_in_format_1"], settings["notes"] = True, earlier.get("notes", [])
    return settings


def _check_prompt(run: Run, settings: RunSettings) -> None:
    """Refuse if the user asks for the same run, and only the release has changed the words of its prompt."""
    before, now = decisive(run.settings), decisive(settings)
    differing = {name for name in before | now if before.get(name) != now.get(name)}
    same_own_prompt = run.settings["env_settings"].get("prompt") == settings["env_settings"].get("prompt")
    if differing == {"prompt_hash"} and same_own_prompt and _is_from_another_release(run.settings):
        raise UserError(
            f"{run.path} was begun by avr-gym {run.settings.get('avr_gym_version')}, and this release words the "
            f"prompt of {run.settings['env_id']} otherwise, so one score would mix two prompts. "
            "avr-gym report still opens it. Name another folder with --out, or finish it with that release"
        )


def _check_wording(run: Run, plan: EvalPlan) -> None:
    """Refuse if an LLM architecture asks its model otherwise than it did in the release that began the run."""
    if plan.agent.llm is not None and run.settings["format"] == 1:
        from avr_agents.llm import changed_since_0_1

        if change := changed_since_0_1(plan.agent.name, plan.agent.llm, plan.options.env_id, plan.env_settings):
            raise UserError(f"{run.path} was begun by avr-gym 0.1, and since then {change}. Name another folder")


def _is_from_another_release(settings: Mapping[str, Any]) -> bool:
    return (settings["format"], settings.get("avr_gym_version")) != (FORMAT, avr_gym.__version__)


def _asks_the_same(earlier: Mapping[str, Any], now: Mapping[str, Any], picked: set[str]) -> bool:
    """Whether one command could have made both run.json, under two releases.

    Args:
        earlier: The stored one.
        now: That of this command.
        picked: The settings of the environment that `eval` chose and the user did not.
    """

    def asked(settings: Mapping[str, Any]) -> dict[str, Any]:
        left_out = {*picked, *path_settings(earlier["env_id"]), "exact_prompt"}
        given = {name: value for name, value in settings["env_settings"].items() if name not in left_out}
        rest = decisive(settings)
        return flatten({"given": given}) | {
            name: rest[name] for name in rest if name.partition(".")[0] not in _FOLLOW_FROM_THE_RELEASE
        }

    before, after = asked(earlier), asked(now)
    if "agent_code" not in after:
        before.pop("agent_code", None)  # It could not be hashed as it was then, so it may well be the same.
    return all(before.get(name) in (after.get(name), HIDDEN) for name in before | after)


def _check_puzzles(run: Run, puzzles: PuzzleList) -> int:
    """Refuse if a stored episode is of another puzzle than would be played in its place. Returns how many there are."""
    stored = 0
    for record in run.episodes():
        stored += 1
        if not isinstance(record["index"], int) or record["index"] < 0:
            continue  # The writer names this damage.
        was = bare_id(record["puzzle_id"])
        now = puzzles.name_of(record["index"])
        if now not in (was, was.rpartition("#")[0]):
            raise UserError(
                f"{run.path} holds a run on other puzzles: episode {record['index']} was {was} and would now be "
                f"{now or 'past the end of the source'}. The source's puzzles or their splits are not listed as "
                "they were. Name another folder"
            )
    return stored


def _check_verdicts(run: Run, puzzles: PuzzleList) -> None:
    """Refuse if a stored reply would be read or judged otherwise today, since one score would then mix two rules."""
    for record in run.episodes():
        if change := _change_in(record, puzzles):
            raise UserError(
                f"{run.path} was begun by avr-gym {run.settings.get('avr_gym_version')}, and this release reads or "
                f"judges its replies otherwise: in episode {record['index']}, {change}. Name another folder"
            )


def _change_in(record: Record, puzzles: PuzzleList) -> str:
    session = puzzles.start(record["index"])
    for number, step in enumerate(record["steps"], 1):
        taken = session.reply(step["reply"])
        was, now = (step["action"], step["status"]), (taken.action, taken.status)
        if was[1] != now[1] or (was[1] == "tool" and was != now):
            return f"step {number} was {' '.join(was).strip()!r} and is now {' '.join(now).strip()!r}"
    episode = session.give_up()
    if episode.correct != record["correct"]:
        return f"the answer was {'right' if record['correct'] else 'wrong'} and is now not"
    if abs(episode.reward - record["reward"]) > 1e-6:
        return f"the reward was {record['reward']:.3f} and is now {episode.reward:.3f}"
    return ""
