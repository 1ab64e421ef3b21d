"""A study with people: each participant goes from consent through practice to a run of their own."""

import copy
import hashlib
import json
import statistics
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple, Self

from avr_agents.analysis.metrics import Declarations
from avr_agents.evaluation.interactive import InteractiveEpisodes, TimedRun, interactive_plan
from avr_agents.evaluation.plan import EvalPlan
from avr_agents.play.game import GameView, Json, NoSuchRequest, page_for
from avr_agents.play.study_file import MOST_ANSWER_CHARS, Enrolment, StudyFile
from avr_agents.runs.journal import read_lines
from avr_agents.runs.people import PARTICIPANT
from avr_agents.runs.reader import EPISODES, REPLIES, SETTINGS, Run
from avr_agents.runs.settings import decisive
from avr_gym import UserError
from avr_gym.core.randomness import stable_hash
from avr_gym.runtime.files import blame, write_json
from avr_gym.runtime.locks import locked
from avr_gym.runtime.resume import check_same

_DESIGN, _PRACTICE = "design.json", ".practice.jsonl"
MOST_OPEN = 40
"""Of so many participants the files stay open. The others' are opened again when they come back."""


class UnknownLink(Exception):
    """The request holds no participant's secret."""


class Study:
    """Serves the participants, each under a lock of their own. Use it as a context manager.

    Args:
        file: The study's file.
    """

    def __init__(self, file: StudyFile) -> None:
        self.file, self.options = file, file.options
        self.plan = _plan(file)
        self.practice_plan, self.practice_indices = _practice(file, self.plan)
        self.page = page_for(self.plan.puzzles.env, self.options.title, {"study": True})
        self._lock = threading.Lock()
        self._names: dict[bytes, str] = {}
        self._participants: dict[str, Participant] = {}
        """Those who have come since the start, the latest last."""
        file.make_secrets()
        file.out.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(locked(file.out))
            self._keep_design()
            self._save_what_a_kill_left()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._closing, self._lock:
            for participant in self._participants.values():
                # The lock is kept, so that a late request cannot open the files again.
                participant.lock.acquire()
                participant.close()

    @contextmanager
    def participant(self, secret: str) -> Iterator["Participant"]:
        """The participant with this secret, for one request.

        Args:
            secret: What follows the # of their link.
        """
        key = _key(secret)
        with self._lock:
            if key not in self._names:
                # Links may have been made since the start.
                self._names = {_key(made): name for name, made in self.file.secrets().items()}
            if key not in self._names:
                raise UnknownLink
            name = self._names[key]
            participant = self._participants.pop(name, None) or Participant(self, name)
            self._participants[name] = participant
            idle = list(self._participants.values())[:-MOST_OPEN]
        for other in idle:
            if other.lock.acquire(blocking=False):
                try:
                    other.close()
                finally:
                    other.lock.release()
        with participant.lock:
            yield participant

    def _keep_design(self) -> None:
        """Once somebody has consented, all must get the same puzzles under the same conditions."""
        options, path = self.options, self.file.out / _DESIGN
        design = decisive(self.plan.settings) | {"episodes": options.episodes}
        if path.exists() and any(map(self.file.enrolment, self.file.secrets())):
            with blame(path, "JSON"):
                earlier = json.loads(path.read_bytes())
            check_same(self.file.out, earlier, design)
        write_json(path, design)

    def _save_what_a_kill_left(self) -> None:
        """An answer is written down before its episode is, and its participant may never come back."""
        for name in self.file.secrets():
            moves, records = (read_lines(self.file.out / name / journal) for journal in (REPLIES, EPISODES))
            if sum(move["ended"] for move in moves) > sum(1 for _ in records):
                Participant(self, name).open_run().close()


class Participant:
    """One person's way through a study. All of it is on the disk, so closing this loses nothing."""

    def __init__(self, study: Study, name: str) -> None:
        self.lock = threading.Lock()
        self._study, self._options, self._name = study, study.options, name
        self._folder = study.file.out / name
        self._views: dict[str, GameView] = {}
        self._closing = ExitStack()

    def close(self) -> None:
        self._views.clear()
        self._closing.close()

    def respond(self, route: str, body: Any, tab: str) -> Json:
        """Answer a request of the page. The arguments are those of `GameView.respond`."""
        part, state = self._part(), None
        match route, body:
            case "pass", {"page": str(page)}:
                if page == part and part in self._pages():
                    self._pass(page, body.get("answers"))
            case _ if part in ("practice", "scored"):
                state = self._view(part).respond(route, body, tab)
                if "finished" not in state:
                    return state | {"part": part}
            case (("state" | "act" | "next" | "preview"), _):
                pass
            case _:
                raise NoSuchRequest
        part = self._part()
        state = self._view(part).state(tab) if part in ("practice", "scored") else self._page(part)
        return state | {"part": part} | ({"stale": True} if route == "act" else {})

    def _pages(self) -> list[str]:
        """Those that are left with a button, in their order."""
        wanted = {"consent": True, "questions": self._options.questions, "briefing": self._options.practice}
        return [*(page for page, is_wanted in wanted.items() if is_wanted), "start"]

    def _part(self) -> str:
        """Where the participant stands."""
        enrolment = self._study.file.enrolment(self._name)
        passed = enrolment["passed"] if enrolment else []
        if "start" in passed:
            return "closing" if self._view("scored").episodes.index is None else "scored"
        page = next(page for page in self._pages() if page not in passed)
        is_practising = page == "start" and self._view("practice").episodes.index is not None
        return "practice" if is_practising else page

    def _page(self, part: str) -> Json:
        options = self._options
        if part == "consent":
            return {"text": options.consent}
        if part == "questions":
            return {"questions": [one.model_dump() for one in options.questions], "longest": MOST_ANSWER_CHARS}
        if part == "closing":
            return {"text": options.completion.replace("{participant}", self._name)}
        text = options.instructions if part == "briefing" or not options.practice else ""
        return {"text": text, "practice": options.practice, "episodes": options.episodes, "feedback": options.feedback}

    def _pass(self, page: str, answers: Any) -> None:
        file = self._study.file
        enrolment = file.enrolment(self._name) or Enrolment(
            consented=_now(), consent_text=self._options.consent, answers={}, passed=[]
        )
        if page == "questions":
            given = answers if isinstance(answers, dict) else {}
            enrolment["answers"] = {one.name: one.checked(given.get(one.name)) for one in self._options.questions}
        enrolment["passed"].append(page)
        file.save_enrolment(self._name, enrolment)

    def _view(self, part: str) -> GameView:
        if part not in self._views:
            self._folder.mkdir(exist_ok=True)
            episodes = self._closing.enter_context(self.open_run() if part == "scored" else self._practice())
            self._views[part] = GameView(episodes, feedback=part == "practice" or self._options.feedback)
        return self._views[part]

    def _practice(self) -> InteractiveEpisodes:
        return InteractiveEpisodes(self._study.practice_plan, self._folder / _PRACTICE, self._study.practice_indices)

    def open_run(self) -> TimedRun:
        plan, name = copy.copy(self._study.plan), f"{self._options.name} {self._name}"
        plan.settings = plan.settings | {"agent": name, "created": _now()}
        order = list(range(self._options.episodes))
        if self._options.shuffle:
            order.sort(key=lambda index: stable_hash(f"{name}/{index}"))
        return TimedRun(plan, self._folder, order)


class Progress(NamedTuple):
    """Where one participant stands."""

    name: str
    status: str
    answered: int
    right: int
    median_seconds: float | None
    answers: dict[str, str | None]


def progress(file: StudyFile) -> Iterator[Progress]:
    """Of each participant who has a link. It only reads, so it works while the study is served.

    Args:
        file: The study's file.
    """
    for name in file.secrets():
        enrolment, folder = file.enrolment(name), file.out / name
        records = list(Run(folder).episodes()) if (folder / SETTINGS).exists() else []
        if enrolment is None:
            status = "not begun"
        elif len(records) >= file.options.episodes:
            status = "finished"
        else:
            status = {"start": "playing", "briefing": "practising"}.get(enrolment["passed"][-1], "consented")
        seconds = statistics.median(record["seconds"] for record in records) if records else None
        right = sum(record["correct"] for record in records)
        yield Progress(name, status, len(records), right, seconds, enrolment["answers"] if enrolment else {})


def _plan(file: StudyFile) -> EvalPlan:
    """That of the scored puzzles."""
    options, settings = file.options, file.env_settings
    plan = interactive_plan(options.env, settings, options.name, PARTICIPANT, options.episodes, options.balance)
    conditions = options.model_dump(include={"practice", "shuffle", "feedback"})
    plan.settings["agent_settings"] |= {"study": options.name, **conditions}
    return plan


def _practice(file: StudyFile, scored: EvalPlan) -> tuple[EvalPlan, Sequence[int]]:
    """The plan and the indices of the practice puzzles, whose solutions give away no scored puzzle."""
    options, puzzles = file.options, scored.puzzles
    if puzzles.size is None:
        # A generator may make one puzzle twice, but never in two splits.
        other = file.env_settings | {"split": "val" if scored.env_settings["split"] == "train" else "train"}
        plan = interactive_plan(options.env, other, options.name, PARTICIPANT, balance=options.balance)
        return plan, range(options.practice)
    # A trait that only serves a metric groups puzzles that belong together, as the tests of one task share its rule.
    bonds = [name for name, shown in Declarations.of(puzzles.env.task.metrics).traits.items() if not shown]

    def groups_of(index: int) -> set[tuple[str, str]]:
        traits = puzzles.start(index).episode.puzzle.traits() if bonds else {}
        return {(name, group) for name in bonds for group in traits.get(name, ())}

    taken = {group for index in range(min(options.episodes, puzzles.size)) for group in groups_of(index)}
    unrelated = (index for index in range(options.episodes, puzzles.size) if taken.isdisjoint(groups_of(index)))
    indices = list(islice(unrelated, options.practice))
    if options.episodes > puzzles.size or len(indices) < options.practice:
        apart = f", and practice may share no {' or '.join(bonds)} with a scored one" if bonds else ""
        raise UserError(
            f"{options.episodes:,} episodes and {options.practice:,} for practice are too many: the source has "
            f"{puzzles.size:,} puzzles with these settings{apart}"
        )
    return scored, indices


def _key(secret: str) -> bytes:
    """Secrets are looked up by their hashes, so the time of a look-up tells nothing about them."""
    return hashlib.sha256(secret.encode()).digest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
