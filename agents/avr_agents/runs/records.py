"""What a run folder holds, as typed dicts. docs/evaluation.md describes the files."""

from typing import Any, Literal, NotRequired, TypedDict

from avr_agents.analysis.metrics import StoredDeclarations
from avr_gym.core.episode import Status

Order = Literal["sampled", "natural"]
"""How a source is played: as a sample of all of it or, as in format 1, from its first file on, copies included."""


class StepRecord(TypedDict):
    """A reply, what it was understood to be, and the text that came of it. Format 1 has no `arguments`."""

    reply: str
    action: str
    arguments: NotRequired[dict[str, Any]]
    status: Status
    text: str


class UsageRecord(TypedDict):
    """The fields of `Usage`. Runs of earlier releases lack some."""

    input_tokens: int
    output_tokens: int
    calls: int
    service_errors: int
    refusals: int
    cut_off: int
    malformed: int
    unreadable_ratings: NotRequired[int]
    notes: NotRequired[list[str]]
    model_version: str
    exchanges: list[dict[str, str]]
    cache_read_tokens: NotRequired[int]
    cache_write_tokens: NotRequired[int]
    reasoning_tokens: NotRequired[int]
    dollars: NotRequired[dict[str, float]]
    unpriced_calls: NotRequired[int]


class JudgeRecord(TypedDict, total=False):
    """A judge model's labels, which are absent if it gave none that could be read, and its own words."""

    cot_score: float
    hallucination: bool
    misquote: bool
    reply: str


class Record(TypedDict):
    """One episode: a line of episodes.jsonl. It holds no image, since `Run.replay` draws them again."""

    index: int
    run: int
    puzzle_id: str
    split: NotRequired[str]
    correct: bool
    reward: float
    error: str
    answer: dict[str, Any] | None
    mistakes: list[str]
    metrics: dict[str, float]
    """The environment's `info["metrics"]`."""
    reward_terms: dict[str, float]
    figures: dict[str, float]
    """The metrics that are measured after the episode."""
    box_readings: NotRequired[dict[str, float]]
    traits: dict[str, list[str]]
    prompt: NotRequired[str]
    """That of the episode's level. It is stored only if it is not the run's `prompt`."""
    statement: str
    steps: list[StepRecord]
    usage: UsageRecord
    seconds: float
    judge: NotRequired[JudgeRecord]


class RunSettings(TypedDict):
    """The content of run.json."""

    format: int
    env_id: str
    agent: str
    model: str | None
    episodes: int
    runs: int
    start: NotRequired[int]
    """The index of the first puzzle, if it is not 0."""
    seed: int
    order: Order
    env_settings: dict[str, Any]
    """What `gym.make` takes to make the environment again."""
    code_folders: NotRequired[list[str]]
    """Where the modules of a user's own task, tools and reward were found."""
    setup: dict[str, Any]
    """The environment with defaults written out, and with files and code as hashes. Comparable runs have the same."""
    agent_settings: dict[str, Any]
    shows_choices: bool
    metrics: NotRequired[StoredDeclarations]
    prompt: str
    """That of the lowest level."""
    other_prompts: NotRequired[list[str]]
    notes: list[str]
    avr_gym_version: str
    versions: dict[str, str]
    created: str
    prices: NotRequired[dict[str, float]]
    """Dollars for a million tokens, as the user last stated them. They hold for every episode of the folder."""
    judge: NotRequired[str]
    judge_prices: NotRequired[dict[str, float]]
    begun_in_format_1: NotRequired[bool]
