"""Replays a trace through the environment, and says why it is unfit to learn from."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from avr_gym import Episode, Session
from avr_gym.replies import REFLECT, SUBMIT, format_action

_ACTION = re.compile(r"<tool_call>.*?(?:</tool_call>|\Z)", re.S)
_WORD = re.compile(r"[a-z_]\w*|\d+(?:\.\d+)?")
_TELLING_WORDS = 4


class Trace(NamedTuple):
    episode: Episode
    flaw: str
    """Why the trace is dropped; empty if it is kept."""

    @property
    def replies(self) -> list[str]:
        return [step.reply for step in self.episode.steps]

    @property
    def actions(self) -> list[str]:
        """What each reply was understood to do, in the one plain form."""
        return [format_action({"name": step.action, "arguments": step.arguments}) for step in self.episode.steps]

    @property
    def uses_tools(self) -> bool:
        return len(self.episode.steps) > 1

    @property
    def corrected(self) -> bool:
        """Whether it checked a draft that was wrong."""
        task, puzzle = self.episode.task, self.episode.puzzle
        drafts = [step.arguments["draft"] for step in self.episode.steps if step.action == REFLECT and step.arguments]
        return not all(task.judge(puzzle, task.answer_type.model_validate(draft)).correct for draft in drafts)


def replayed(session: Session, replies: Sequence[str], actions: Sequence[str] | None = None) -> Trace:
    """Play a trace to its end.

    Args:
        session: One in which no step has been taken.
        replies: What the teacher said.
        actions: What each reply was understood to do, if that is known. They are played in the replies' place.
    """
    episode = session.episode
    for reply, action in zip(replies, actions or replies, strict=True):
        if session.done:
            return Trace(episode, "goes on after its end")
        step = session.reply(action)
        if actions:
            episode.steps[-1] = step._replace(reply=reply)
    return Trace(session.give_up(), _flaw(episode))


def _flaw(episode: Episode) -> str:
    statuses = {step.status for step in episode.steps}
    if "invalid" in statuses or any(step.ignored for step in episode.steps):
        return "breaks the format"
    if statuses & {"refused", "late"}:
        return "breaks a limit"
    if not episode.correct:
        return "ends wrong"
    return "gives the answer before it has looked" if _tells_early(episode) else ""


def _tells_early(episode: Episode) -> bool:
    """Whether the reasoning before the first look already holds the answer's values, which makes the look a show.

    A short answer, such as a choice's number, could stand there by chance, so it counts only with its key.
    """
    first, last = episode.steps[0], episode.steps[-1]
    if first.action in (REFLECT, SUBMIT):
        return False
    said = _words(_ACTION.sub("", first.reply))
    parts = [_words(json.dumps(last.arguments)), *(_words(json.dumps(value)) for value in last.arguments.values())]
    return parts[0] in said or any(part in said for part in parts if len(part.split()) >= _TELLING_WORDS)


def _words(text: str) -> str:
    return f" {' '.join(word.removesuffix('.0') for word in _WORD.findall(text.lower()))} "
