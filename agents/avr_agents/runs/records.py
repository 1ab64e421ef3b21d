"""One line of episodes.jsonl. docs/evaluation.md lists its keys."""

from dataclasses import asdict
from typing import Any

from avr_agents.analysis.conventions import box_readings
from avr_agents.analysis.metrics import measure
from avr_gym import Episode
from avr_gym.core.agent import Usage

Record = dict[str, Any]


def episode_record(
    episode: Episode, index: int, run: int = 0, usage: Usage | None = None, seconds: float = 0.0
) -> Record:
    """A finished episode as JSON. It holds no image: `Run.replay` draws them again."""
    return {
        "index": index,
        "run": run,
        "puzzle_id": episode.puzzle_id,
        "split": episode.puzzle.split,
        "correct": bool(episode.correct),
        "reward": episode.reward,
        "error": episode.error,
        "answer": None if episode.answer is None else episode.steps[-1].arguments,
        "mistakes": list(episode.judgement.mistakes) if episode.judgement else [],
        "metrics": _floats(episode.metrics),
        "reward_terms": episode.reward_terms,
        "figures": measure(episode),
        "box_readings": box_readings(episode),
        "traits": episode.puzzle.traits(),
        "statement": episode.task.statement(episode.puzzle),
        "steps": [
            {name: getattr(step, name) for name in ("reply", "action", "arguments", "status", "text")}
            for step in episode.steps
        ],
        "usage": asdict(usage or Usage()),
        "seconds": round(seconds, 6),
    }


def _floats(values: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items()}
