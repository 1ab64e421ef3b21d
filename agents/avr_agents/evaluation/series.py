"""What the suite and the ablation share: several runs under one folder, one budget and one estimate of their cost."""

import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.resuming import folder_name, settings_for
from avr_agents.evaluation.runner import run_plan
from avr_agents.runs import fingerprints
from avr_gym.core.errors import UserError


class Cost(NamedTuple):
    """What is still to be played. Each call of a model is taken to be as long as its episode's first."""

    episodes: int = 0
    calls: int = 0
    input_tokens: int = 0


def total(costs: Collection[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs)))


def cost_of_episode(plan: EvalPlan, folder: Path) -> Cost:
    """Also refuses a folder in which the run could not go on. It makes no call and writes no file."""
    settings_for(plan, folder)
    agent, env_id = plan.agent, plan.options.env_id
    if agent.llm is None:
        return Cost(1)
    from avr_agents import llm

    session = plan.puzzles.start(0)
    briefing = session.briefing(env_id)
    first = llm.first_request(agent.name, agent.llm, env_id, plan.env_settings, briefing, session.observation)
    return Cost(1, first["calls"], first["calls"] * first["input_tokens"])


def times(cost: Cost, count: int) -> Cost:
    return Cost(*(number * max(count, 0) for number in cost))


class TokenBudget:
    """Plays runs one after another, until together they have spent `tokens`. None is no limit."""

    def __init__(self, tokens: int | None, progress: bool) -> None:
        self._left, self._progress = tokens, progress

    def play(self, plan: EvalPlan, folder: Path, indices: Collection[int] | None = None) -> None:
        """Play what the folder lacks, as far as the tokens last."""
        if self._left is not None and self._left <= 0:
            return
        plan.options = plan.options.model_copy(update={"budget": self._left})
        summary = run_plan(plan, folder, indices=indices, progress=self._progress).summary
        if self._left is not None:
            usage = summary["usage"]
            self._left -= int(usage["input_tokens"] + usage["output_tokens"]) + summary["service_failures"]["tokens"]


def split_options(given: Mapping[str, Any], refused: Collection[str], command: str) -> dict[str, Any]:
    """Keyword arguments as the fields of `EvalOptions`: what is no option is a setting of the environment."""
    options = {name: value for name, value in given.items() if name in EvalOptions.model_fields}
    settings = options.get("env_settings", {}) | {name: value for name, value in given.items() if name not in options}
    for name in refused:
        if name in options or name in settings:
            raise UserError(f"{command} takes no {name}; use eval for that")
    return options | {"env_settings": settings}


def default_root(title: str, plan: EvalPlan, asked: object) -> Path:
    """A folder under runs/ that the same agent finds again if `asked` is the same."""
    agent, model, agent_settings = plan.settings["agent"], plan.settings["model"], plan.settings["agent_settings"]
    words = folder_name("_".join(filter(None, (title, agent, model))))
    return Path("runs", f"{words}_{fingerprints.of_text(repr((agent_settings, asked)))[:6]}")


@contextmanager
def root_or_scratch(out: str | os.PathLike[str] | None) -> Iterator[Path]:
    if out is not None:
        yield Path(out).expanduser()
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
