"""The agent `solver`, or `saliency`: it measures the items in the pixels, and uses tools on slight differences."""

import math
from collections.abc import Generator
from typing import Any

import numpy as np

from avr_gym.core.agent import Agent
from avr_gym.core.boxes import Box
from avr_gym.families.odd_one_out.perception import Suspect, filled_outlines, find_items, suspects
from avr_gym.families.odd_one_out.puzzle import GRID, cell_of
from avr_gym.imaging.images import Image

Play = Generator[dict[str, Any], Image, Any]

_FAINT = 20
_SURE = 1.3
_CLEAR = 3.0
_CLEAR_COLOR = 6.0
_AMPLIFIED_STEP = 12.0
_ZOOM_REACH = 1.8 / GRID


class SaliencyAgent(Agent):
    """For like items on a plain ground, as in generated scenes and P3. It is not made for photos."""

    env_ids: tuple[str, ...] | None = ("OddOneOut-v0", "OddOneOutDiscrete-v0")
    _steps = 0

    def act(self, obs: Any) -> Any:
        image = obs if isinstance(obs, np.ndarray) else obs["image"]
        self._steps += 1
        try:
            if self._steps == 1:
                self._play = self.play(image)
            action = next(self._play) if self._steps == 1 else self._play.send(image)
        except StopIteration as end:
            action = end.value
        if not isinstance(obs, np.ndarray):
            return action
        if action["name"] == "submit":
            return cell_of(self.briefing.frame.to_pixels(action["arguments"]["bbox"]), self.briefing.frame)
        return GRID**2 + ("canny", "color").index(action["name"])

    def play(self, image: Image) -> Play:
        """Yields tool calls, is sent their pictures, and returns the answer."""
        items = find_items(image)
        faint = len(items) < 3 or np.median([np.abs(item.look.color).max() for item in items]) < _FAINT
        ranked = suspects(items, len(image))
        if faint or not _is_clear(ranked[0]):
            amplified = yield from self.use("color")
            if amplified is not None:
                ranked = _with_amplified(ranked, amplified)
        if faint and not (ranked and ranked[0].strength >= 1):
            edges = yield from self.use("canny")
            if edges is not None:
                outlined = suspects(find_items(filled_outlines(edges)), len(image))
                if outlined and (len(ranked) < 3 or outlined[0].strength >= 1):
                    ranked = outlined
        if not ranked:
            return self._answer((0, 0, len(image), len(image)), ["color"])
        best, unseen = ranked[0], [] if _is_clear(ranked[0]) else ranked
        while unseen and (near := (yield from self._look_closer(unseen[0], ranked))):
            if near[0].strength >= _SURE:
                best = near[0]
                break
            best = max(best, near[0], key=lambda suspect: suspect.strength)
            seen = {id(suspect.item) for suspect in [unseen[0], *near]}
            unseen = [suspect for suspect in unseen if id(suspect.item) not in seen]
        return self._answer(best.item.box, best.features)

    def use(self, tool: str, **arguments: Any) -> Play:
        """The tool's picture; None if it is off, used up, or would take the last step."""
        on = any(schema["function"]["name"] == tool for schema in self.briefing.tool_schemas)
        if not on or self._steps == self.briefing.max_steps:
            return None
        image = yield {"name": tool, "arguments": arguments}
        return image if self.new_image else None

    def _look_closer(self, suspect: Suspect, ranked: list[Suspect]) -> Play:
        """Judge a suspect and its neighbours again in a zoom. Returns them with the oddest first."""
        frame, (x, y) = self.briefing.frame, suspect.item.centre
        reach = _ZOOM_REACH * frame.width
        x, y = (min(max(place, reach), frame.width - reach) for place in (x, y))
        x1, y1, x2, y2 = map(round, frame.from_pixels((x - reach, y - reach, x + reach, y + reach)))
        image = yield from self.use("zoom", bbox=[x1, y1, x2, y2])
        if image is None:
            return []
        left, top, right, _ = frame.around(frame.to_pixels((x1, y1, x2, y2)))
        scale, near = (right - left) / len(image), []
        for seen in suspects(find_items(image, cut_off=False), len(image)):
            x, y = seen.item.centre
            if before := _at(ranked, (left + x * scale, top + y * scale), frame.width):
                # A zoom shows neither the grid nor amplified colours; but in those, a fine pattern passes for a colour.
                kept = ["location"] if seen.contrasts["pattern"] >= 1 else ["location", "color"]
                earlier = {name: max(seen.contrasts[name], before.contrasts[name]) for name in kept}
                near.append(Suspect(before.item, seen.contrasts | earlier))
        return sorted(near, key=lambda suspect: -suspect.strength)

    def _answer(self, box: Box, features: list[str]) -> dict[str, Any]:
        bbox = [round(side, 1) for side in self.briefing.frame.from_pixels(box)]
        return {"name": "submit", "arguments": {"bbox": bbox, "features": features}}


def _is_clear(suspect: Suspect) -> bool:
    return any(value >= (_CLEAR_COLOR if name == "color" else _CLEAR) for name, value in suspect.contrasts.items())


def _at(among: list[Suspect], place: tuple[float, float], size: int) -> Suspect | None:
    return next((suspect for suspect in among if math.dist(suspect.item.centre, place) < size / GRID / 3), None)


def _with_amplified(ranked: list[Suspect], amplified: Image) -> list[Suspect]:
    """Amplified colours distort outlines, so their outlines are used only if the first picture showed none."""
    again = suspects(find_items(amplified), len(amplified))
    if len(ranked) < 3:
        return again or ranked
    brightest = max(again, key=lambda suspect: suspect.contrasts["color"], default=None)
    if brightest is None or brightest.contrasts["color"] < _AMPLIFIED_STEP:
        return ranked
    same = _at(ranked, brightest.item.centre, len(amplified))
    if same is None or same.contrasts["pattern"] >= 1 or same.contrasts["focus"] >= 1:
        return ranked
    found = Suspect(same.item, same.contrasts | {"color": max(same.contrasts["color"], _CLEAR)})
    return [found, *(suspect for suspect in ranked if suspect is not same)]
