import hashlib
import json
from collections import Counter
from functools import partial

import pytest
import scipy
from samples import first_puzzles

import avr_gym
from avr_gym.families.odd_one_out import FEATURES

EVERYTHING = {"features": "all", "difficulty": (0, 4)}


scenes = partial(first_puzzles, "OddOneOut-v0")


@pytest.mark.parametrize(
    ("settings", "golden"),
    [({}, "a44419a71549f1f6"), ({"split": "test"}, "b5a403270f23656c"), (EVERYTHING, "1eebcfd570039e8f")],
)
def test_descriptions_never_change(settings, golden):
    described = json.dumps([scene.to_dict() for scene in scenes(500, **settings)])
    assert hashlib.sha256(described.encode()).hexdigest()[:16] == golden


def test_a_scene_is_the_same_in_both_ids_and_any_frame():
    (first,), (second,) = scenes(1), first_puzzles("OddOneOutDiscrete-v0", 1)
    (third,) = scenes(1, image_size=500, coordinates="pixels")
    assert first.to_dict() == second.to_dict()
    assert third.digest() == first.digest()
    assert third.to_dict()["bbox"] == pytest.approx([side / 2 for side in first.bbox])


def test_no_content_is_in_two_splits():
    """Both generators get the same random numbers, so only the hash of the content can keep them apart."""
    task = avr_gym.make("OddOneOut-v0").task
    makers = [task.generator(split, task.controls_type()) for split in ("train", "test")]
    train, test = ({make(str(number)).content for number in range(500)} for make in makers)
    assert len(train) == len(test) == 500
    assert not train & test


def test_the_label_says_exactly_what_differs():
    for scene in scenes(3000, **EVERYTHING):
        content, form, odd = scene.content, scene.content.form, scene.content.odd_form
        x, y = scene.centres[scene.cell]
        off_line = min(abs(place % (1024 / 7) - 1024 / 14) for place in (x, y))
        differs = {
            "color": content.color != content.odd_color,
            "orientation": 5 < (odd.angle - form.angle) % 180 < 175,
            "size": odd.size != form.size,
            "shape": odd.morph and odd.toward != form.shape,
            "pattern": odd.pattern,
            "focus": odd.blur,
            "location": off_line > 25,
        }
        assert scene.features == tuple(name for name in FEATURES if differs[name])
        assert scene.cell == content.odd_cell
        assert 18 <= odd.size <= 140
        assert 0 <= min(scene.bbox) < max(scene.bbox) <= 1000
        assert len(scene.differences()) == len(scene.features)


def test_the_like_items_and_the_cell_tell_nothing_of_the_label():
    drawn = scenes(7000, feature_count=1, **EVERYTHING)
    for clue in (
        lambda scene: scene.content.form.shape,
        lambda scene: scene.content.form.angle // 45,
        lambda scene: scene.content.ground[0] // 60,
        lambda scene: scene.content.color[1] // 60,
        lambda scene: scene.cell,
    ):
        table = scipy.stats.contingency.crosstab(
            [scene.features[0] for scene in drawn], [clue(scene) for scene in drawn]
        )
        assert scipy.stats.chi2_contingency(table.count).pvalue > 1e-3
    assert scipy.stats.chisquare(list(Counter(scene.cell for scene in drawn).values())).pvalue > 1e-3


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ({}, {"color", "orientation", "size"}),
        ({"features": "Colour"}, {"color"}),
        ({"features": ["size", "focus"]}, {"size", "focus", "size+focus"}),
        ({"features": ["shape+color", "focus"]}, {"color+shape", "focus"}),
        ({"features": "all", "feature_count": 1}, set(FEATURES)),
        ({"features": "all", "feature_count": 7}, {"+".join(FEATURES)}),
        ({"exclude": "size"}, {"color", "orientation"}),
        ({"feature_count": 2, "exclude": ["size+color"]}, {"color+orientation", "orientation+size"}),
    ],
)
def test_controls_give_just_these_labels(settings, labels):
    drawn = scenes(200, **settings)
    assert {"+".join(scene.features) for scene in drawn} == labels
    assert avr_gym.replay(drawn[7].id, []).puzzle == drawn[7]


def test_difficulty_is_a_level_or_a_range():
    assert {scene.difficulty for scene in scenes(50)} == {0, 1}
    assert {scene.difficulty for scene in scenes(50, difficulty=range(2, 5))} == {2, 3, 4}
    assert scenes(1, difficulty=3)[0].traits()["difficulty"] == ["3"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": ["smell"]}, "'smell'.*color, orientation"),
        ({"features": []}, "no scene meets"),
        ({"features": "color", "exclude": "color"}, "no scene meets"),
        ({"exclude": {"color": 1}}, "list of features"),
        ({"difficulty": 5}, "0, 1, 2, 3, 4"),
        ({"image_size": 8}, "image_size"),
        ({"masks": "P3"}, "generated scenes"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(avr_gym.UserError, match=message):
        avr_gym.make("OddOneOut-v0", **settings)
