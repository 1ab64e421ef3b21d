"""Solved puzzles for `--shots`. None of them is a puzzle that is being evaluated."""

import json
from typing import Any, NamedTuple

from avr_agents.llm import prompts
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.imaging.images import Image
from avr_gym.registry import make, path_settings

# An evaluation counts its puzzles up from 0, also when it is run on the train split.
_FIRST_GENERATED = 10**12


class Example(NamedTuple):
    text: str
    image: Image | None
    reply: str


def solved_examples(
    evaluated: PuzzleEnv, env_id: str, env_settings: dict[str, Any], count: int, explained: bool
) -> list[Example]:
    """A source gives its train split if another split is evaluated; otherwise the examples are generated."""
    if not count:
        return []
    settings = env_settings | {"split": "train"}
    if evaluated.catalog.split in (None, "train"):
        settings = {name: value for name, value in settings.items() if name not in path_settings(env_id)}
    env = make(env_id, **settings)
    size = env.num_puzzles
    if size is not None and size < count:
        raise UserError(f"shots={count} is more than the {size} puzzles in the train split of the source")
    examples = []
    for number in range(count):
        # A source is sorted by folder, so its first puzzles would all be of one kind.
        obs, _ = env.reset(options={"index": _FIRST_GENERATED + number if size is None else number * size // count})
        puzzle = env.task.statement(env.puzzle) if number else obs["text"]
        reasoning = env.task.explain(env.puzzle) if explained else []
        reply = "\n".join([*reasoning, f"<answer>{json.dumps(env.task.solution(env.puzzle))}</answer>"])
        examples.append(Example(f"{prompts.example(number + 1, count)}\n\n{puzzle}".strip(), obs.get("image"), reply))
    return examples
