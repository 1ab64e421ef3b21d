import json
import re

import pytest

import avr_gym
from avr_gym.core.teacher import Habits
from avr_training.traces.cleaning import replayed
from avr_training.traces.stream import built_in_teacher

ALWAYS = {"tools": "always", "reflect": 0.8, "corrected": 0.5}


def written(env_id, count, habits=ALWAYS, **settings):
    env = avr_gym.make(env_id, **settings)
    teacher = built_in_teacher(env, Habits(**habits))
    for index in range(count):
        session = avr_gym.Session(env, index)
        yield replayed(session, teacher.write(session.episode, teacher.needs_tools(session.episode.puzzle)))


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        ("RavenFair-v0", {}),
        ("RavenFair-v0", {"view": "text"}),
        ("RavenFair-v0", {"coordinates": "pixels", "max_steps": 2}),
        ("RavenFairChoice-v0", {}),
        ("OddOneOut-v0", {"image_size": 112, "features": "all", "difficulty": (0, 4)}),
        ("OddOneOut-v0", {"image_size": 112, "coordinates": "pixels", "tools": {"zoom": 1, "reflect": 1}}),
        ("OddOneOut-v0", {"image_size": 112, "max_steps": 1}),
    ],
)
def test_every_trace_is_clean(env_id, settings):
    assert {trace.flaw for trace in written(env_id, 100, ALWAYS | {"box_step": 10}, **settings)} == {""}


def test_raven_is_right_where_objects_carry_their_own_values():
    traces = list(written("RavenFair-v0", 1500, {}, tools=[], layouts=["grid_2x2", "grid_3x3", "out_in_grid"]))
    assert all(trace.episode.correct for trace in traces)
    assert sum("keeps its own" in trace.replies[0] for trace in traces) > 100


def test_raven_is_right_on_the_official_puzzles(reference):
    source = reference / "data/raven-fair/puzzles.jsonl.gz"
    assert {trace.flaw for trace in written("RavenFair-v0", 700, {}, source=source, tools=[])} == {""}


def test_raven_reasoning_states_the_panels_and_the_rules():
    for trace in written("RavenFair-v0", 50, {}, tools=[], layouts=["singleton_center"]):
        puzzle, said = trace.episode.puzzle.to_dict(), trace.replies[0]
        for name in ("shape", "size", "color"):
            eight, rule, ninth = re.search(rf"{name.title()}: (.*); (\w+).*, so ([\w.]+)", said).groups()
            assert eight.replace(",", "").split() == [str(panel["objects"][0][name]) for panel in puzzle["context"]]
            assert ninth == str(puzzle["answer"]["objects"][0][name])
            if len(set(eight.replace(",", "").split())) > 3:
                assert {"component": 0, "attribute": name, "rule": rule} in puzzle["rules"]


@pytest.mark.parametrize("env_id", ["RavenFair-v0", "RavenFairChoice-v0", "OddOneOut-v0"])
def test_a_trace_says_that_it_mends_its_draft_exactly_when_the_draft_is_wrong(env_id):
    traces = list(written(env_id, 40))
    assert 0 < sum(trace.corrected for trace in traces) < len(traces)
    for trace in traces:
        assert trace.corrected == bool(re.search("breaks|draft is wrong", "".join(trace.replies)))


def test_the_last_zoom_shows_the_odd_item():
    for trace in written("OddOneOut-v0", 60, image_size=112):
        left, top, right, bottom = [step for step in trace.episode.steps if step.action == "zoom"][-1].arguments["bbox"]
        x1, y1, x2, y2 = trace.episode.puzzle.bbox
        assert left <= x1 < x2 <= right
        assert top <= y1 < y2 <= bottom


def test_the_habits_set_how_often_tools_are_used():
    traces = written("OddOneOut-v0", 200, {"tools": "always", "share": 0.3}, image_size=112)
    assert 40 < sum(trace.uses_tools for trace in traces) < 80


def test_hard_scenes_call_for_every_tool():
    traces = written("OddOneOut-v0", 60, {}, image_size=112, difficulty=4)
    assert {step.action for trace in traces for step in trace.episode.steps} == {
        *("zoom", "canny", "color"),
        "reflect",
        "submit",
    }


class TestCleaning:
    env = avr_gym.make("OddOneOut-v0", image_size=112, tools={"zoom": 1})
    puzzle_id, puzzle = env.catalog.get(0)
    right = f"<answer>{json.dumps(env.task.solution(puzzle))}</answer>"
    zoom = f'<tool_call>{{"name": "zoom", "arguments": {{"bbox": {puzzle.bbox}}}}}</tool_call>'

    @pytest.mark.parametrize(
        ("replies", "flaw"),
        [
            ([right], ""),
            ([f"Something is there. {zoom}", right], ""),
            ([f"<think>It is at {puzzle.bbox}.</think>{zoom}", right], "gives the answer before it has looked"),
            (['<answer>{"bbox": [0, 0, 20, 20], "features": ["size"]}</answer>'], "ends wrong"),
            ([zoom], "ends wrong"),
            (["Hmm.", right], "breaks the format"),
            ([zoom + right], "breaks the format"),
            ([zoom, zoom, right], "breaks a limit"),
            ([right, right], "goes on after its end"),
        ],
    )
    def test_flaws(self, replies, flaw):
        assert replayed(avr_gym.Session.from_id(self.puzzle_id, env=self.env), replies).flaw == flaw


@pytest.mark.parametrize("difficulty", [0, 1, 4])
def test_the_search_for_the_clue_names_each_tile_with_its_number_up_to_the_start(difficulty):
    for trace in written("ZoomSearch-v0", 5, {"reflect": 0}, difficulty=difficulty):
        search = trace.episode.puzzle
        board, name = search.board, search.level.layout.name
        named = [
            (row + column, f"{shape} {board.clue.number}")
            for row, tiles in re.findall(r"Row (\w): (.*)", "\n".join(trace.replies))
            for column, shape in re.findall(r"column (\d+) (\w+)", tiles)
        ]
        passed = enumerate(board.looks[: search.path[0] + 1])
        assert named == [(name(tile), str(look)) for tile, look in passed if look.number == board.clue.number]


@pytest.mark.parametrize("difficulty", [0, 1])
def test_the_table_of_a_plain_logic_rule_shows_the_panels_and_then_the_answer(difficulty):
    from avr_gym.families.logic_matrix.lattice import mask_of

    for trace in written("LogicMatrix-v0", 20, {}, difficulty=difficulty, tools=[]):
        puzzle = trace.episode.puzzle
        tables = re.findall(
            r"The (\w+) in the three panels of each full (\w+)(.*?)(?=\nThe |<)", trace.replies[0], re.S
        )
        assert [layer for layer, _, _ in tables] == list(puzzle.rules)
        for layer, noun, table in tables:
            marks = {}
            for member, triples in re.findall(r"^(\S+) ([xo ]+)$", table, re.M):
                marks[member] = marks.get(member, "") + triples.replace(" ", "")
            said = [mask_of([member for member in marks if marks[member][at] == "x"], layer, 3) for at in range(9)]
            panels = [*puzzle.matrix.panels[layer], mask_of(puzzle.answer()[layer], layer, 3)]
            assert said == (panels if noun == "row" else [*panels[::3], *panels[1::3], *panels[2::3]])
