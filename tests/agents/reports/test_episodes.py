import base64
import io
import json
import shutil

import numpy as np
import PIL.Image
import pytest

import avr_gym
from avr_agents.reports.boards import Standings
from avr_agents.reports.episodes import episode_view
from avr_agents.reports.gallery import Gallery, image_uri
from avr_agents.reports.report import write_page
from avr_agents.reports.viewer import MOST_TEXT_CHARS, viewer_data
from avr_gym.families.raven import render_panel


def pixels(uri):
    return np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))))


def view_of(run, row, source=None):
    gallery = Gallery()
    return episode_view(run, next(run.episodes({row})), gallery, source), [pixels(uri) for uri in gallery.uris]


@pytest.mark.parametrize("name", ["good", "odd"])
def test_a_view_holds_the_very_images_that_the_agent_saw(study, name):
    view, images = view_of(study[name], 0)
    episode = study[name].replay(next(study[name].episodes()))
    places = [view["picture"], *(step["image"] for step in view["steps"][:2])]
    for place, turn in zip(places, episode.turns[:3], strict=True):
        assert np.array_equal(images[place], turn.image)


def test_a_wrong_panel_stands_beside_a_valid_one(study):
    view, images = view_of(study["bare"], 1)
    record = next(study["bare"].episodes({1}))
    episode = study["bare"].replay(record)
    assert np.array_equal(images[view["answer"]["image"]], render_panel(record["answer"]))
    assert np.array_equal(images[view["reference"]["image"]], render_panel(episode.puzzle.to_dict()["answer"]))
    assert {"shape" in mistake for mistake in view["mistakes"]} == {True}
    assert view["why"] == episode.task.explain(episode.puzzle)


def test_only_photos_lose_detail():
    photo = np.random.default_rng(0).integers(256, size=(400, 400, 3), dtype=np.uint8)
    assert image_uri(photo, exact=False).startswith("data:image/jpeg")
    assert np.array_equal(pixels(image_uri(photo)), photo)


def test_a_run_whose_source_has_moved_still_reports(write_run, tmp_path):
    env, source = avr_gym.make("RavenFair-v0"), tmp_path / "data" / "puzzles.jsonl"
    env.reset(seed=0)
    source.parent.mkdir()
    source.write_text(json.dumps(env.puzzle.to_dict()) + "\n")
    run = write_run(tmp_path / "run", "W", settings={"source": str(source), "split": "all"})
    # In a new process, no environment that has read the source is at hand.
    avr_gym.registry._shared.clear()
    shutil.move(source.parent, tmp_path / "moved")
    view, images = view_of(run, 0)
    assert (images, "no such file" in view["missing"], "heptagon" in view["steps"][0]["reply"]) == ([], True, True)
    assert "heptagon" in view["answer"]["lines"][0]
    assert write_page(Standings([run]), tmp_path / "report.html") == 1
    assert len(view_of(run, 0, tmp_path / "moved" / source.name)[1]) == 3


def test_a_small_viewer_holds_every_kind_of_outcome_for_all_runs_alike(write_run, tmp_path):
    runs = [write_run(tmp_path / "a", "R" * 58 + "WN"), write_run(tmp_path / "b", "R" * 60, "other")]
    data = viewer_data(Standings(runs), 0.3, 0, None)
    first, second = (set(run["held"]) for run in data["runs"])
    assert {58, 59} <= first & second
    assert len(first ^ second) <= 1
    assert len(first) < 30
    assert [len(run["marks"]) for run in data["runs"]] == [60, 60]


def test_the_page_keeps_to_its_size_whatever_the_replies_hold(write_run, tmp_path):
    run = write_run(tmp_path / "run", "R" * 30, say="<'&" * MOST_TEXT_CHARS)
    assert 0 < write_page(Standings([run]), tmp_path / "report.html", megabytes=1) < 30
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(page) < 1.2e6
    assert "characters are left out" in page
