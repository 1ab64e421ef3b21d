"""A request with every default filled in and checked, before anything is played or written."""

import copy
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from avr_agents.analysis import conventions as boxes
from avr_agents.evaluation import resuming
from avr_agents.evaluation.puzzles import Puzzles
from avr_agents.evaluation.request import Request
from avr_agents.loading import load_agent
from avr_agents.runs import fingerprints, format_1
from avr_agents.runs.journal import read_lines
from avr_agents.runs.reader import EPISODES, SETTINGS, Run
from avr_agents.runs.redaction import public
from avr_agents.runs.settings import check_same, decisive, describe_run, with_test_split
from avr_agents.runs.writer import check_usable
from avr_gym.core.errors import DataError, UserError
from avr_gym.core.settings import paths_of
from avr_gym.registry import path_settings

DEFAULT_EPISODES = 200
DEFAULT_CONCURRENCY = 16


class Plan:
    def __init__(self, request: Request) -> None:
        self.request = request = request.with_preset()
        self.entrant = entrant = load_agent(request.agent, request.env_id, request.model_settings())
        recorded = entrant.recorded_env_settings(request.env_id, request.env_settings)
        self.env_settings = with_test_split(recorded | request.env_settings)
        self._notes = _notes_on(recorded, request.env_settings)
        trained_on = entrant.training_split()
        if trained_on is not None and not request.env_settings.get("split"):
            self._hold_out(trained_on)
        try:
            self.puzzles = Puzzles(request.env_id, self.env_settings, request.balance)
        except DataError as error:
            if trained_on is None or request.env_settings.get("split") or "split=" not in str(error):
                raise
            raise UserError(f"{error}. A checkpoint plays only held-out puzzles, unless you --set split=all") from None
        if trained_on is None and "coordinates" not in self.env_settings:
            self._pick_coordinates()
        self.concurrency = request.concurrency or (DEFAULT_CONCURRENCY if entrant.is_async else 1)
        self.settings = describe_run(
            self.puzzles.env,
            request.env_id,
            self.env_settings,
            agent=request.name or entrant.name,
            model=entrant.model,
            agent_settings=public(entrant.settings()) | ({"played_by": entrant.name} if request.name else {}),
            seed=request.seed,
            balance=request.balance,
            notes=self.puzzles.notes + self._notes,
            episodes=request.episodes or self.puzzles.size or DEFAULT_EPISODES,
            runs=request.runs or 1,
        )

    def default_folder(self) -> Path:
        """Named so that the same command finds it again, and another does not.

        Another release may have named it otherwise, so the runs of this agent and model are looked through.
        """
        words = folder_name("_".join(filter(None, (self.settings[name] for name in ("env_id", "agent", "model")))))
        named = Path("runs", f"{words}_{fingerprints.of_text(repr(decisive(self.settings)))[:6]}")
        if named.exists():
            return named
        picked, upgraded = {"split", "coordinates"} - self.request.env_settings.keys(), []
        for path in sorted(named.parent.glob(f"{words}_{'[0-9a-f]' * 6}/{SETTINGS}")):
            with suppress(DataError):
                earlier = Run(path.parent).settings
                now = self._in_terms_of(earlier)
                if decisive(earlier) == decisive(now):
                    return path.parent
                if resuming.is_from_another_release(earlier) and resuming.asks_the_same(earlier, now, picked):
                    upgraded.append(path.parent)
        return upgraded[0] if upgraded else named

    def settings_in(self, folder: Path) -> dict[str, Any]:
        """The settings with which to start the run in this folder or go on with it. Raises if neither may be done.

        A run that exists keeps the order of its puzzles, which `puzzles` takes on, and its size unless the request
        gives another.
        """
        check_usable(folder)
        settings = self._going_on(Run(folder)) if (folder / SETTINGS).exists() else self.settings
        asked, size = settings["episodes"], self.puzzles.size
        if size is not None and asked > size:
            raise UserError(f"{asked:,} episodes are too many: the source has {size:,} puzzles with these settings")
        return settings

    def _going_on(self, run: Run) -> dict[str, Any]:
        settings = self._in_terms_of(run.settings)
        size = {name: run.settings[name] for name in ("episodes", "runs") if not getattr(self.request, name)}
        if not next(read_lines(run.path / EPISODES), None):
            return self.settings | size if decisive(run.settings) == decisive(settings) else self.settings
        check_same(run.path, run.settings, settings)
        settings |= size
        if settings["order"] != self.puzzles.order:
            self.puzzles = Puzzles(self.request.env_id, self.env_settings, self.request.balance, settings["order"])
        stored = resuming.check_puzzles(run, self.puzzles)
        if stored < settings["episodes"] * settings["runs"] and resuming.is_from_another_release(run.settings):
            self._check_wording(run)
            resuming.check_verdicts(run, self.puzzles)
        return settings

    def _check_wording(self, run: Run) -> None:
        if self.entrant.llm is not None and run.settings["format"] == 1:
            from avr_agents.llm import changed_since_0_1

            entrant = self.entrant
            if change := changed_since_0_1(entrant.name, entrant.llm, self.request.env_id, self.env_settings):
                raise UserError(f"{run.path} was begun by avr-gym 0.1, and since then {change}. Name another folder")

    def _in_terms_of(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """The settings in a run's order and, if it was begun in format 1, with the hashes that that format made."""
        settings = copy.deepcopy(self.settings) | {"order": earlier.get("order", "sampled")}
        if earlier["format"] != 1 and not earlier.get("begun_in_format_1"):
            return settings
        setup, reward = settings["setup"], self.env_settings.get("reward")
        if "agent_code" in settings["agent_settings"]:
            settings["agent_settings"]["agent_code"] = format_1.code_hash(self.entrant.code)
        if callable(reward):
            setup["reward"] = f"{fingerprints.name_of(reward)}#{format_1.code_hash(reward)}"
        for name in path_settings(self.request.env_id):
            if name in setup and setup[name] != earlier["setup"].get(name):
                setup[name] = fingerprints.of_files(paths_of(self.env_settings[name]))
        return settings | {"begun_in_format_1": True, "notes": earlier.get("notes", [])}

    def _hold_out(self, trained_on: str) -> None:
        if trained_on == "all":
            raise UserError(
                f"{self.entrant.model} was trained on every split; name one to play, as in --set split=test"
            )
        split = "val" if trained_on == "test" else "test"
        if split != self.env_settings["split"]:
            self.env_settings["split"] = split
            self._notes.append(
                f"Only the {split} split was played, since the model was trained on the {trained_on} split. "
                "--set split=... names another, or all of a source."
            )

    def _pick_coordinates(self) -> None:
        env, model = self.puzzles.env, self.entrant.model
        usual = model and boxes.usual_coordinates(model)
        if usual and env.task.frame.describe() in env.prompt and "coordinates" in env.task.settings_type.model_fields:
            self.env_settings["coordinates"] = usual
            self.puzzles = Puzzles(self.request.env_id, self.env_settings, self.request.balance)
            self._notes.append(
                f"Boxes are in {usual} (coordinates={usual}), as {model} was trained to give them. "
                "--set coordinates=relative asks for 0-1000."
            )


def folder_name(text: str) -> str:
    return re.sub(r"[^\w.=-]+", "-", text).strip("-.")[:150]


def _notes_on(recorded: dict[str, Any], given: dict[str, Any]) -> list[str]:
    def listed(names: Iterable[str]) -> str:
        shown = {name: str(recorded[name]) for name in names}
        return ", ".join(f"{name}={text if len(text) <= 60 else text[:59] + '…'}" for name, text in shown.items())

    notes = {
        "Settings taken from the model": listed(name for name in recorded if name not in given),
        "Settings of the model that were overridden": listed(
            name for name in recorded if given.get(name, recorded[name]) != recorded[name]
        ),
    }
    return [f"{title}: {names}" for title, names in notes.items() if names]
