import json

import pytest
from zoom_searches import apply, searches, session_at, walk

from avr_gym.core.teacher import answer, call
from avr_gym.families.zoom_search.wording import tile_box


def plain_reward(data, given):
    names, marks = walk(data)
    wanted = apply(data["rule"], *marks[-3:-1]) if data["rule"] else marks[-1]
    if tuple(given["mark"]) != wanted:
        return 0
    return 1 if given["tile"] == names[-1] else 0.25


@pytest.mark.parametrize("difficulty", range(10))
def test_a_plain_judge_agrees_on_right_answers_and_near_misses(difficulty):
    session = session_at(difficulty)
    data = session.episode.puzzle.to_dict()
    right = data["answer"]
    given = [right | {"tile": tile} for tile in (*data["path"], "A1", "Z1", "A99", "A0")]
    given += [right | {"mark": [(d + (at == place)) % 7 for at, d in enumerate(right["mark"])]} for place in range(4)]
    given += [right | {"mark": list(mark)} for mark in walk(data)[1]]
    for one in given:
        (played := session.restarted()).reply(answer(one))
        expected = plain_reward(data, one)
        assert (played.reward, played.episode.correct) == (expected, expected == 1)
        assert bool(played.episode.judgement.mistakes) == (expected < 1)


@pytest.mark.parametrize("mark", ["3052", 3052, "3 0 5 2", "3,0,5,2", "3 0 / 5 2", [[3, 0], [5, 2]], "[3, 0, 5, 2]"])
@pytest.mark.parametrize("tile", ["c4", "**C4**", "C-4"])
def test_an_answer_is_read_as_people_write_it(tile, mark):
    step = session_at(0).reply(f"<answer>{json.dumps({'tile': tile, 'mark': mark})}</answer>")
    assert step.arguments == {"tile": "C4", "mark": [3, 0, 5, 2]}


@pytest.mark.parametrize(
    "change",
    [{"mark": 352}, {"mark": "3057"}, {"mark": [1] * 5}, {"tile": 4}, {"tile": "C4 or C5"}, {"tile": " " * 9999}],
)
def test_an_unclear_answer_is_asked_for_again(change):
    assert session_at(0).reply(answer({"tile": "C4", "mark": [3, 0, 5, 2]} | change)).status == "invalid"


def test_links_seen_counts_the_chains_tiles_once():
    session, (search,) = session_at(2), searches(2, 1)
    for tile in (search.path[0], search.path[0], search.path[1]):
        session.reply(call("zoom", bbox=tile_box(search.level, tile, session.env.task.frame)))
    session.reply(call("zoom", bbox=[0, 0, 1000, 1000]))
    (metric,) = [metric for metric in session.env.task.metrics if metric.name == "links_seen"]
    assert metric.measure(session.episode) == {"links_seen": 2 / 3}
