"""One line of episodes.jsonl. docs/evaluation.md lists its keys."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from avr_gym import Episode
from avr_gym.core.agent import Usage
from avr_gym.core.errors import ActionError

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
        "figures": task_figures(episode),
        "box_readings": _box_readings(episode),
        "traits": episode.puzzle.traits(),
        "statement": episode.task.statement(episode.puzzle),
        "steps": [
            {name: getattr(step, name) for name in ("reply", "action", "arguments", "status", "text")}
            for step in episode.steps
        ],
        "usage": asdict(usage or Usage()),
        "seconds": round(seconds, 6),
    }


def task_figures(episode: Episode, lpips: bool = False) -> dict[str, float]:
    task, puzzle = episode.task, episode.puzzle
    if not hasattr(task, "figures"):
        return {}
    if episode.answer is not None:
        return _floats(task.figures(puzzle, episode.answer, lpips=lpips))
    # No answer is a miss wherever a right one would be a hit. Leaving it out would reward silence.
    ideal = task.figures(puzzle, task.answer_type.model_validate(task.solution(puzzle)))
    missed = {}
    if "paper_ssim" in ideal:
        missed = dict.fromkeys(["paper_ssim", "paper"] if lpips else ["paper_ssim"], 0.0)
    for name, value in ideal.items():
        if name.startswith("tp/"):
            feature = name.removeprefix("tp/")
            missed |= {name: 0.0, f"fp/{feature}": 0.0, f"fn/{feature}": float(value)}
    return missed


def _box_readings(episode: Episode) -> dict[str, float]:
    """The IoU of the answer's box as it was asked for, and under each convention that models are trained on."""
    box = getattr(episode.answer, "bbox", None)
    if not (isinstance(box, tuple) and len(box) == 4 and "iou" in episode.metrics):
        return {}
    task, readings = episode.task, {"asked": episode.metrics["iou"]}
    for coordinates in ("pixels", "relative"):
        for order, sides in (("", box), ("_y_first", (box[1], box[0], box[3], box[2]))):
            readings[coordinates + order] = 0.0
            with suppress(ActionError):
                meant = task.frame.from_pixels(task.frame._replace(coordinates=coordinates).to_pixels(sides))
                judgement = task.judge(episode.puzzle, episode.answer.model_copy(update={"bbox": meant}))
                readings[coordinates + order] = judgement.metrics["iou"]
    return {name: round(float(value), 3) for name, value in readings.items()}


def _floats(values: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in values.items()}
