"""The YAML file that describes a study with people, and the private folder beside it. See docs/play.md."""

import json
import secrets
from pathlib import Path
from typing import Any, Self, TypedDict

import yaml
from filelock import FileLock
from pydantic import Field, model_validator

from avr_gym import DataError, UserError
from avr_gym.core.settings import Settings
from avr_gym.registry import env_settings_from_yaml, with_absolute_paths
from avr_gym.runtime.files import blame, write_json
from avr_gym.runtime.yaml_files import read_yaml

MOST_PARTICIPANTS = 10_000
MOST_ANSWER_CHARS = 1000
_TEXTS = {"name", "title", "consent", "questions", "instructions", "completion"}


class Question(Settings):
    """Asked once, after consent."""

    name: str = Field(min_length=1)
    text: str = Field(min_length=1)
    choices: tuple[str, ...] = ()
    required: bool = False

    def checked(self, answer: Any) -> str | None:
        """The answer as it is stored; None if it was left out."""
        text = answer.strip() if isinstance(answer, str) else ""
        if not text and self.required:
            raise UserError(f"Please answer this question: {self.text}")
        if len(text) > MOST_ANSWER_CHARS or (text and self.choices and text not in self.choices):
            raise UserError(f"That answer does not fit this question: {self.text}")
        return text or None


class StudyOptions(Settings):
    """The content of the file."""

    env: str
    env_settings: dict[str, Any] = Field(default_factory=dict)
    balance: str | None = None
    episodes: int = Field(20, ge=1, le=10_000)
    practice: int = Field(2, ge=0, le=100)
    participants: int = Field(ge=1, le=MOST_PARTICIPANTS)
    shuffle: bool = True
    feedback: bool = False
    name: str = Field("people", min_length=1)
    title: str = "Visual puzzles"
    consent: str = Field(pattern=r"\S")
    questions: tuple[Question, ...] = ()
    instructions: str = ""
    completion: str = ""
    address: str | None = Field(None, pattern=r"^https?://[^\s#?]+$")
    out: Path | None = None

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        if len({question.name for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name")
        return self


class Enrolment(TypedDict):
    """What is kept of a participant outside their run. It exists from their consent on."""

    consented: str
    consent_text: str
    answers: dict[str, str | None]
    passed: list[str]
    """The pages that they have gone on from."""


class StudyFile:
    """A study's options and places. Paths in the file count from its own folder.

    Args:
        path: The YAML file.

    Attributes:
        out: The folder of the participants' runs, which can be shared.
        private: The folder of the links, consents and answers to questions, which must not be.
    """

    def __init__(self, path: Path) -> None:
        self.path, given = path, read_yaml(path)
        if not isinstance(given, dict):
            raise DataError(path, "a study is a mapping with at least env, participants and consent")
        # Texts are taken as they are typed. YAML would make 7 of the choice 007, and a switch of "no".
        typed = yaml.load(path.read_bytes(), yaml.BaseLoader)
        given |= {name: typed[name] for name in _TEXTS & typed.keys() if given[name] is not None}
        with blame(path):
            self.options = StudyOptions.read(given)
        self.out = path.parent / (self.options.out or Path("runs", path.stem)).expanduser()
        self.private = path.with_suffix(".private")
        if self.private.resolve().is_relative_to(self.out.resolve()):
            raise DataError(path, f"out must not hold {self.private}, or the links would be shared with the runs")

    @property
    def env_settings(self) -> dict[str, Any]:
        """As `gym.make` takes them."""
        folder = self.path.parent
        return with_absolute_paths(self.options.env, env_settings_from_yaml(self.options.env_settings, folder), folder)

    def secrets(self) -> dict[str, str]:
        """The secret of each participant who has been given a link, by name."""
        return self._read("links.json") or {}

    def make_secrets(self) -> dict[str, str]:
        """Give a secret to each participant who has none yet, and return them all. None is ever changed."""
        if strangers := [path for path in sorted(self.out.glob("p[0-9]*")) if not self.enrolment(path.name)]:
            raise UserError(
                f"{strangers[0]} has no consent in {self.private}, so another person could get its link. "
                "Put that folder back, or give the study another out"
            )
        self.private.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.private / ".lock"):
            (self.private / ".gitignore").write_text("*\n", encoding="utf-8")
            made = self.secrets()
            for number in range(1, self.options.participants + 1):
                made.setdefault(f"p{number:03}", secrets.token_hex(16))
            write_json(self.private / "links.json", made)
        return made

    def enrolment(self, name: str) -> Enrolment | None:
        """None until the participant has consented."""
        enrolment: Enrolment | None = self._read(f"{name}.json")
        return enrolment

    def save_enrolment(self, name: str, enrolment: Enrolment) -> None:
        write_json(self.private / f"{name}.json", enrolment)

    def _read(self, name: str) -> Any:
        path = self.private / name
        with blame(path, "JSON"):
            return json.loads(path.read_bytes()) if path.exists() else None
