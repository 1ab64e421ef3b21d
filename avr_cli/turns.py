"""What `avr-gym turn` does and prints. Until the run has ended, it shows only what an agent would see."""

import json
import shlex
from pathlib import Path
from typing import Any

from avr_agents.evaluation.interactive import InteractiveRun
from avr_agents.runs import fingerprints
from avr_agents.runs.reader import REPLIES, SETTINGS, Run
from avr_agents.runs.replay import import_recorded
from avr_cli.summaries import format_summary
from avr_gym import UserError
from avr_gym.core.task import DiscreteTask
from avr_gym.imaging.images import Image
from avr_gym.imaging.png import to_png

_PLAYER = "avr-gym turn"
_STOPPED, _SHOWN = ".stopped", ".shown"


def begin(
    folder: Path,
    env_id: str,
    env_settings: dict[str, Any],
    name: str,
    episodes: int | None,
    balance: str | None,
    start: int,
) -> InteractiveRun:
    """Begin a run, or go on with the one in the folder if it has these settings."""
    return InteractiveRun(
        env_id,
        env_settings,
        name=name,
        player=_PLAYER,
        episodes=episodes,
        out=folder,
        balance=balance,
        start=start,
        hide_verdicts=True,
    )


def reopen(folder: Path) -> InteractiveRun:
    """Go on with a run, under the settings that it has recorded."""
    if not (folder / SETTINGS).exists():
        raise UserError(f"{folder} holds no run; begin one with --env")
    run = Run(folder).settings
    if run["agent_settings"].get("played_by") != _PLAYER:
        raise UserError(f"{folder} holds a run that avr-gym turn did not begin")
    settings = run["env_settings"]
    for reference in (run["env_id"], settings.get("reward", ""), *settings.get("tools", ())):
        import_recorded(reference, run, folder)
    balance, start = run["setup"]["balance"], run.get("start", 0)
    opened = begin(folder, run["env_id"], settings, run["agent"], run["episodes"], balance, start)
    # The player has been thinking since the last call wrote to the folder.
    opened.shown_at = max(path.stat().st_mtime for path in (folder / SETTINGS, folder / REPLIES) if path.exists())
    return opened


def stop(run: InteractiveRun) -> None:
    """End the run for good, since its verdicts are shown from here on."""
    if not any(run.has_ended(index) for _, index in run.writer.missing()) and not run.writer.count:
        raise UserError("no puzzle has ended yet, so there is nothing to keep")
    (run.folder / _STOPPED).touch()


def take_step(run: InteractiveRun, reply: str | None, move: int | None) -> str:
    """Play a reply, or with None give the puzzle up, and return what the player sees next."""
    if _has_ended(run):
        how = "with its last puzzle" if run.index is None else "by --stop"
        raise UserError(f"the run in {run.folder} has ended {how}, so no step was taken")
    if move is not None and move != run.moves + 1:
        raise UserError(
            f"this is move {run.moves + 1} and not {move}, so no step was taken; {_command(run)} repeats it"
        )
    if not (run.folder / _SHOWN).exists() or (run.folder / _SHOWN).read_text() != _hash_of_puzzle(run):
        raise UserError(f"the puzzle in hand is not the one last shown, so no step was taken; {_command(run)} shows it")
    if reply is None:
        run.give_up()
    else:
        run.reply(reply)
    episode = run.session.episode
    said = "" if reply is None else _result(run, len(episode.steps))
    if not episode.done:
        return _paragraphs(said, _how_to_go_on(run))
    ended = f"{said} Puzzle {_number(run)} has ended.".strip()
    run.advance()
    return _paragraphs(ended, where_it_stands(run, known_prompt=episode.conditions.prompt))


def where_it_stands(run: InteractiveRun, known_prompt: str | None = None) -> str:
    """The puzzle in hand with its steps so far or, once the run has ended, the summary."""
    if _has_ended(run):
        run.save()
        ended = "The run has ended." if run.index is None else "The run has ended, since it was stopped with --stop."
        return _paragraphs(ended, format_summary(run.writer.summarize()), f"Saved in {run.folder}")
    episode, task = run.session.episode, run.env.task
    text, picture, actions = episode.prompt, episode.picture if task.shows_image else None, ""
    if episode.conditions.prompt == known_prompt:
        text = "The instructions are those of the previous puzzle." + text.removeprefix(known_prompt)
    if isinstance(task, DiscreteTask):
        picture = task.picture_of(run.session.restarted().observation)
        if known_prompt is None:
            listed = (f"{number}: {json.dumps(action)}" for number, action in enumerate(task.actions()))
            actions = "\n".join(["Reply with the number of an action:", *listed])
    steps = [
        f"Your reply {number}: {step.reply}\n{_result(run, number)}" for number, step in enumerate(episode.steps, 1)
    ]
    (run.folder / _SHOWN).write_text(_hash_of_puzzle(run))
    title = f"=== Puzzle {_number(run)} of {run.writer.settings['episodes']} ==="
    return _paragraphs(title, text, actions, _picture_line(run, picture, 0), *steps, _how_to_go_on(run))


def _has_ended(run: InteractiveRun) -> bool:
    return run.index is None or (run.folder / _STOPPED).exists()


def _hash_of_puzzle(run: InteractiveRun) -> str:
    """A kill or an edit of the task between two calls must not make a reply count for a puzzle that was never seen."""
    episode = run.session.episode
    return fingerprints.of_text(repr((run.index, episode.puzzle.digest(), episode.prompt)))


def _number(run: InteractiveRun) -> int:
    """The place of the puzzle in hand in this run, from 1."""
    assert run.index is not None
    return run.index - run.writer.settings.get("start", 0) + 1


def _result(run: InteractiveRun, number: int) -> str:
    """What came of a step of the episode in hand. They are counted from 1."""
    step = run.session.episode.steps[number - 1]
    return "\n".join(filter(None, [step.text, _picture_line(run, step.image, number)]))


def _picture_line(run: InteractiveRun, image: Image | None, step: int) -> str:
    """Write a picture under a name of its own, since a viewer may go on showing a file that it has seen before."""
    if image is None:
        return ""
    name = f"puzzle-{_number(run)}-step-{step}.png" if step else f"puzzle-{_number(run)}.png"
    path = run.folder.absolute() / "pictures" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(to_png(image))
    return f"Picture: {path}"


def _how_to_go_on(run: InteractiveRun) -> str:
    hints = "--reply - reads stdin; or --give-up; --move keeps a reply from counting twice"
    return f"Next: {_command(run)} --move {run.moves + 1} --reply 'TEXT'   ({hints})"


def _command(run: InteractiveRun) -> str:
    return f"avr-gym turn {shlex.quote(str(run.folder))}"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
