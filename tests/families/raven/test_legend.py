import numpy as np
import pytest

import avr_gym
from avr_agents import evaluate
from avr_gym import Session
from avr_gym.families.raven import legend
from avr_gym.families.raven.drawing import draw_panel
from avr_gym.families.raven.layouts import GREYS, LAYOUTS

IDS = ["RavenFair-v0", "RavenFairChoice-v0"]


@pytest.mark.parametrize("env_id", IDS)
def test_the_solver_reads_the_picture(env_id):
    summary = evaluate("solver", env_id, episodes=40, legend=True)
    assert set(summary["breakdowns"]["layout"]) == set(LAYOUTS)
    assert summary["accuracy"] == 1


@pytest.mark.parametrize("env_id", IDS)
def test_panels_are_whole_and_the_scale_is_the_same_on_every_puzzle(env_id):
    scales = []
    for layout in LAYOUTS:
        session = Session(env_id, legend=True, layouts=[layout])
        assert session.observation in session.env.observation_space
        grey = session.observation["image"][:, :, 0]
        for (rows, columns), panel in zip(legend.MATRIX_CELLS, session.episode.puzzle.context):
            assert np.array_equal(grey[rows, columns], draw_panel(panel))
            assert not grey[rows, columns.stop : columns.stop + legend.BORDER].any()
        scales.append(grey[-420:])
    assert all(np.array_equal(scale, scales[0]) for scale in scales)
    assert [scales[0][50, 27 + 44 * color] for color in range(10)] == list(GREYS)


@pytest.mark.parametrize("env_id", IDS)
def test_reflect_changes_the_last_cell_alone_and_the_id_keeps_the_legend(env_id):
    session = Session(env_id, 3, legend=True)
    episode = session.episode
    shown = session.reply({"name": "reflect", "arguments": {"draft": episode.task.solution(episode.puzzle)}}).image
    changed = np.atleast_3d(shown)[:, :, 0] != episode.picture
    assert changed.sum() == changed[legend.MATRIX_CELLS[8]].sum() > 0
    assert session.reply({"name": "zoom", "arguments": {"bbox": [0, 500, 500, 1000]}}).status == "tool"
    again = Session.from_id(session.puzzle_id, session.replies)
    assert np.array_equal(again.observation["image"], session.observation["image"])


def test_the_prompt_speaks_of_scales_only_where_they_are_shown():
    settings = [{"legend": True}, {}, {"legend": True, "view": "text"}]
    assert ["The scales" in avr_gym.make(IDS[0], **given).prompt for given in settings] == [True, False, False]
