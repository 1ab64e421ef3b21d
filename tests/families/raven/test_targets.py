from dataclasses import replace

import numpy as np
import pytest

import avr_gym
from avr_gym.core.task import NO_TARGET
from avr_gym.export import export
from avr_gym.families.raven.layouts import LAYOUTS
from avr_gym.families.raven.targets import targets_of

ID = "RavenFairDiscrete-v0"


def names_of(data, item):
    """The item's targets as the names of their classes, with None where there is no target."""
    named = {}
    for name, array in item["targets"].items():
        assert array.dtype == np.int64
        classes = np.array([*data.target_classes[name], None])
        named[name] = np.asarray(classes[np.where(array == NO_TARGET, len(classes) - 1, array)]).tolist()
    return named


@pytest.mark.parametrize("env_id", [ID, "RavenFair-v0"])
def test_the_targets_say_what_the_description_says(env_id):
    data, env = avr_gym.dataset(env_id, size=60, targets=True), avr_gym.make(env_id)
    shapes, layouts = set(), set()
    for item in data:
        env.reset(options={"index": item["index"]})
        puzzle, named = env.puzzle.to_dict(), names_of(data, item)
        shapes.add(tuple(array.shape for array in item["targets"].values()))
        layouts.add(named["layout"])
        assert named["layout"] == puzzle["layout"]
        panels = puzzle["context"] + (puzzle["choices"] if env_id == ID else [puzzle["answer"]])
        assert len(named["position"]) == len(panels)
        components = [part.positions for part in LAYOUTS[puzzle["layout"]].components] + [()]
        for row, panel in enumerate(panels):
            for number, positions in enumerate(components[:2]):
                objects = {one["position"]: one for one in panel["objects"] if one["position"] in positions}
                absent = [None] * (9 - len(positions))
                assert (
                    named["position"][row][number]
                    == ["filled" if p in objects else "empty" for p in positions] + absent
                )
                assert named["number"][row][number] == (str(len(objects)) if objects else None)
                for name in ("shape", "size", "color"):
                    values = [str(objects[p][name]) if p in objects else None for p in positions]
                    assert named[f"object_{name}"][row][number] == values + absent
                    distinct = set(values) - {None}
                    assert named[name][row][number] == (distinct.pop() if len(distinct) == 1 else None)
        rules = [dict.fromkeys(("position", "number", "shape", "size", "color")) for _ in range(2)]
        for label in puzzle["rules"]:
            rules[label["component"]][label["attribute"]] = label["rule"]
            if label["attribute"] in ("position", "number") and label["rule"] == "constant":
                rules[label["component"]] |= {"position": "constant", "number": "constant"}
        assert named["rule"] == [list(component.values()) for component in rules]
    assert (len(shapes), layouts) == (1, set(LAYOUTS))


def test_official_files_give_the_attributes_with_and_without_their_xml(tmp_path):
    export(ID, tmp_path, size=3, split="train", layouts="left_right")
    wanted = ["shape", "size", "color", "layout"]
    generated = [item["targets"] for item in avr_gym.dataset(ID, size=3, layouts="left_right", targets=wanted)]
    np.testing.assert_equal(
        [item["targets"] for item in avr_gym.dataset(ID, source=tmp_path, targets=wanted)], generated
    )
    for file in tmp_path.rglob("*.xml"):
        file.unlink()
    np.testing.assert_equal(
        [item["targets"] for item in avr_gym.dataset(ID, source=tmp_path, targets=wanted)], generated
    )


def test_what_is_not_known_is_no_target():
    env = avr_gym.make(ID, layouts="singleton_center")
    env.reset(seed=0)
    puzzle = env.puzzle
    known = targets_of(puzzle, True)
    for name, array in targets_of(None, True).items():
        assert array.shape == known[name].shape
        assert (array == NO_TARGET).all()
    packed = targets_of(replace(puzzle, packed=True), True)
    assert (packed["position"] == NO_TARGET).all()
    assert (packed["number"] == known["number"]).all()
    odd = puzzle.answer._replace(objects=(puzzle.answer.objects[0]._replace(shape=5, size=0.5),))
    off_scale = targets_of(replace(puzzle, answer=odd), False)
    assert [off_scale[name][8, 0] for name in ("shape", "size", "color")] == [
        NO_TARGET,
        NO_TARGET,
        odd.objects[0].color,
    ]


def test_targets_are_made_only_when_asked_for(monkeypatch):
    assert list(avr_gym.dataset(ID, size=1, targets="rule, color")[0]["targets"]) == ["rule", "color"]
    with pytest.raises(avr_gym.UserError, match="unknown target"):
        avr_gym.dataset(ID, size=1, targets=["rules"])
    with pytest.raises(avr_gym.UserError, match="no rule or attribute targets"):
        avr_gym.dataset("OddOneOut-v0", size=1, targets=True)
    monkeypatch.delattr("avr_gym.families.raven.targets.targets_of")
    assert "targets" not in avr_gym.dataset(ID, size=1)[0]
