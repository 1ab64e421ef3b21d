"""What the suite plays: environments, levels, views, counts and the stopping rule. A preset is a file of these."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, PositiveInt

from avr_agents.analysis.ladders import Tally
from avr_gym.core.errors import UserError, unknown
from avr_gym.core.family import FAMILIES
from avr_gym.core.settings import Settings, Span, as_list
from avr_gym.registry import task_type
from avr_gym.runtime.yaml_files import read_yaml

DEFAULT_PRESET = "standard-v1"
_PRESETS = Path(__file__).with_name("presets")

View = Literal["image", "text"]


class Counts(Settings):
    """How many puzzles each level gets."""

    episodes: PositiveInt
    """At a level within the agent's reach."""
    probes: PositiveInt
    """At a level above it. They keep the score unbiased, and let an agent that recovers be played in full again."""
    window: PositiveInt
    floor: float
    """A level is above the agent's reach if it got at most this share right on the `window` levels just below."""

    def next(self, below: Sequence[Tally]) -> int:
        """The count for the level above these. It depends on nothing that is played at that level."""
        last = below[-self.window :]
        right, played = sum(tally.right for tally in last), sum(tally.played for tally in last)
        out_of_reach = len(last) == self.window and right / played <= self.floor
        return min(self.probes, self.episodes) if out_of_reach else self.episodes


class Scope(Settings):
    """What is played of one environment."""

    levels: Span
    views: tuple[View, ...]


class Protocol(Settings):
    counts: Counts
    envs: dict[str, Scope]


class Choices(Settings):
    """What a user may choose of a protocol. `avr_agents.suite` describes each."""

    preset: str | None = None
    envs: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)] | None = None
    levels: Span | None = None
    views: Annotated[tuple[View, ...], BeforeValidator(as_list), Field(min_length=1)] | None = None
    episodes: PositiveInt | None = None


def read_preset(name: str) -> Protocol:
    files = {path.stem: path for path in sorted(_PRESETS.glob("*.yaml"))}
    if name not in files:
        raise unknown("preset of the suite", name, files)
    return Protocol.read(read_yaml(files[name]))


def whole_scope(env_id: str) -> Scope:
    """Every level and view that an environment's task declares."""
    task = task_type(env_id)
    view = task.settings_type.model_fields.get("view")
    declared = get_args(view.annotation) if view else ("image",)
    views = [name for name in get_args(View) if name in declared]
    return Scope.read({"levels": (0, len(task.ladder.rows) - 1 if task.ladder else 0), "views": views})


def choose(choices: Choices) -> Protocol:
    """The preset, or with none every installed family in whole, narrowed by the other choices."""
    preset = read_preset(choices.preset or DEFAULT_PRESET)
    fixed = preset.envs if choices.preset else {}
    installed = [next(iter(family.tasks)) for family in FAMILIES.values()]
    envs = {}
    for env_id in choices.envs or fixed or installed:
        scope = fixed.get(env_id) or whole_scope(env_id)
        lowest, highest = choices.levels or scope.levels
        lowest, highest = max(lowest, scope.levels[0]), min(highest, scope.levels[1])
        views = tuple(view for view in scope.views if view in (choices.views or scope.views))
        if views and lowest <= highest:
            envs[env_id] = Scope(levels=(lowest, highest), views=views)
        elif choices.envs:
            raise UserError(f"{env_id} has none of what was asked for; it has {_worded(scope)}")
    if not envs:
        raise UserError("no family has these levels and views")
    counts = preset.counts.model_copy(update={"episodes": choices.episodes or preset.counts.episodes})
    return Protocol(counts=counts, envs=envs)


def differences(protocol: Protocol, preset: Protocol) -> Iterator[str]:
    """Each way in which a protocol is not the preset's, in words."""
    if left_out := [env_id for env_id in preset.envs if env_id not in protocol.envs]:
        yield f"left out: {', '.join(left_out)}"
    if added := [env_id for env_id in protocol.envs if env_id not in preset.envs]:
        yield f"added: {', '.join(added)}"
    narrowed: dict[str, list[str]] = {}
    for env_id, scope in protocol.envs.items():
        if preset.envs.get(env_id, scope) != scope:
            narrowed.setdefault(_worded(scope), []).append(env_id)
    yield from (f"{words} for {', '.join(env_ids)}" for words, env_ids in narrowed.items())
    if protocol.counts != preset.counts:
        yield f"{protocol.counts.episodes} puzzles a level, not {preset.counts.episodes}"


def _worded(scope: Scope) -> str:
    return f"levels {scope.levels[0]} to {scope.levels[1]} as {' and '.join(scope.views)}"
