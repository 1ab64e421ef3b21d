"""What runs report beside accuracy."""

from avr_gym.answers.drawn import IOU, SSIM
from avr_gym.core.episode import Episode
from avr_gym.core.metrics import Metric, Trait
from avr_gym.core.tools import RegionTool, Zoom


def links_seen(episode: Episode) -> dict[str, float]:
    """The share of the chain's marks, a missing one aside, that the zooms were aimed at closely enough."""
    puzzle = episode.puzzle
    zooms = [step.arguments for step in episode.steps if step.action == Zoom.name and step.status == "tool"]
    regions = [RegionTool.model_validate(arguments).region(episode.task.frame) for arguments in zooms]
    seen = {tile for region in regions for tile in puzzle.level.layout.legible(region)}
    links = puzzle.path[:-1] if puzzle.rule else puzzle.path
    return {"links_seen": len(seen.intersection(links)) / len(links)}


METRICS = (
    Metric("tile", "tile right", share=True),
    Metric("mark", "mark right", share=True),
    Metric("links_seen", "links seen", share=True, measure=links_seen, unanswered=links_seen),
    IOU,
    SSIM,
    Trait("difficulty"),
    Trait("kind"),
)
