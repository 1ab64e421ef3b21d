import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from evaluations import command, lines, start
from participants import CHOICE, go_on, play_until, request, write_study

import avr_gym
from avr_agents import Run
from avr_agents.evaluation import interactive
from avr_agents.play import study as studies
from avr_agents.play.study import Study, progress
from avr_agents.play.study_file import StudyFile
from avr_agents.reports.gallery import image_uri
from avr_agents.runs.writer import RunWriter
from avr_gym import UserError
from avr_gym.export import export

SMALL = {"layouts": ["singleton_center"]}


def asker(server, name="p001", tab="tab"):
    secret = server.study.file.secrets()[name]

    def ask(route, body):
        status, state = request(server.url, secret, route, body, tab)
        assert status == 200, state
        return state

    return ask


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Person:
    """Reloads, sends requests again, replays old ones, and tries again while the server is down."""

    def __init__(self, url, secret, number, pictures, answered):
        self.url, self.secret, self.number, self.pictures, self.answered = url, secret, number, pictures, answered
        self.rng, self.sent, self.choices, self.retries = random.Random(number), [], {}, 0

    def ask(self, route, body):
        for _ in range(1200):
            try:
                status, state = request(self.url, self.secret, route, body)
            except (OSError, HTTPException):
                self.retries += 1
                time.sleep(0.1)
                continue
            assert status == 200, state
            assert state["part"] == "practice" or not {"verdict", "right", "played"} & state.keys()
            return state
        raise AssertionError("the server did not come back")

    def send(self, route, body):
        if self.sent and self.rng.random() < 0.15:
            old = self.rng.choice(self.sent)
            assert self.ask(*old).get("stale", False) == (old[0] == "act")
        self.sent.append((route, body))
        state = self.ask(route, body)
        return self.ask(*self.rng.choice([(route, body), ("state", None)])) if self.rng.random() < 0.3 else state

    def play(self):
        state = self.ask("state", None)
        while state["part"] != "closing":
            if state["part"] != "scored" or "over" in state:
                state = go_on(self.send, state)
                continue
            index = self.pictures[state["images"][state["picture"]]]
            # Nobody else zooms on this region, so a step of another's would show.
            region, steps = [250 + 20 * self.number, 400, 350 + 20 * self.number, 500], state["steps"]
            assert state["calls_left"]["zoom"] == 1 - len(steps)
            if not steps:
                assert index not in self.choices
                self.choices[index] = self.rng.randint(1, 8)
                state = go_on(self.send, state, {"name": "zoom", "arguments": {"bbox": region}})
                self.answered.release()
                continue
            assert [(step["region"][0] + step["region"][2]) * 500 for step in steps] == pytest.approx(
                [region[0] + 50], abs=4
            )
            assert index == list(self.choices)[-1]
            state = go_on(self.send, state, {"choice": self.choices[index]})
        return state


def test_twenty_play_at_once_through_reloads_repeats_and_a_kill(tmp_path):
    settings = SMALL | {"tools": {"zoom": 1}}
    path = write_study(tmp_path, participants=20, env_settings=settings, completion="Code {participant}")
    sessions = [avr_gym.Session(CHOICE, index, split="test", **settings) for index in range(3)]
    pictures = {image_uri(session.episode.picture): index for index, session in enumerate(sessions)}
    answered, servers = threading.Semaphore(0), [start("play", path, "--port", 0)]
    try:
        url = servers[0].stdout.readline().split()[-1]
        secrets = StudyFile(path).secrets()
        people = [Person(url, secret, number, pictures, answered) for number, secret in enumerate(secrets.values())]
        with ThreadPoolExecutor(20) as pool:
            playing = [pool.submit(person.play) for person in people]
            for _ in range(30):
                assert answered.acquire(timeout=60), [one.exception() for one in playing if one.done()]
            servers[0].kill()
            servers[0].wait()
            servers.append(start("play", path, "--port", url.split(":")[-1].strip("/")))
            assert [one.result()["text"] for one in playing] == [f"Code {name}" for name in secrets]
    finally:
        printed = ""
        for server in servers:
            with server:
                server.kill()
                printed += server.stdout.read()
    assert sum(person.retries > 0 for person in people) >= 10
    for name, person in zip(secrets, people):
        stored = lines(tmp_path / "runs/people" / name)
        assert [(line["index"], line["answer"]["choice"]) for line in stored] == list(person.choices.items())
        for line in stored:
            assert [(step["action"], step["status"]) for step in line["steps"]] == [
                ("zoom", "tool"),
                ("submit", "answer"),
            ]
            assert line["steps"][0]["arguments"]["bbox"][0] == 250 + 20 * person.number
            assert line["correct"] == (line["answer"]["choice"] == sessions[line["index"]].episode.puzzle.target + 1)
        assert Run(tmp_path / "runs/people" / name).summary["finished"]
    assert len({tuple(person.choices) for person in people}) > 3
    shared = b"".join(contents(tmp_path / "runs").values()).decode()
    assert not any(word in shared + printed for word in ("Telltale", "Traceback", *secrets.values()))
    assert "127.0.0.1" not in b"".join(contents(tmp_path).values()).decode()


def test_nothing_is_stored_or_shown_before_consent_or_without_a_link(tmp_path, serve_study):
    server = serve_study(write_study(tmp_path))
    ask, before = asker(server), contents(tmp_path)
    for route, body in [("state", None), ("pass", {"page": "start"}), ("next", {"turn": ""}), ("preview", {"a": 1})]:
        assert ask(route, body) == {"part": "consent", "text": "May we?"}
    assert ask("act", {"turn": "", "action": "1"})["part"] == "consent"
    for secret in ("", "p001", server.study.file.secrets()["p001"][:-1]):
        assert request(server.url, secret, "pass", {"page": "consent"})[0] == 403
    assert contents(tmp_path) == before
    assert server.server_address[0] == "127.0.0.1"


def test_one_participants_turn_is_worth_nothing_with_anothers_link(tmp_path, serve_study):
    server = serve_study(write_study(tmp_path, practice=0, feedback=True, shuffle=False))
    first, second = asker(server), asker(server, "p002")
    mine, theirs = play_until(first, "scored"), play_until(second, "scored")
    assert second("act", {"turn": mine["turn"], "action": "1"}) == theirs | {"stale": True}
    assert "verdict" in go_on(first, mine)
    assert second("state", None) == theirs
    assert asker(server, tab="another")("state", None).keys() == {"turn", "total", "index", "puzzle", "over", "part"}


def test_without_feedback_a_right_and_a_wrong_answer_get_the_same_replies(tmp_path, serve_study):
    server, seen = serve_study(write_study(tmp_path, practice=0, shuffle=False, episodes=2)), []
    targets = [avr_gym.Session(CHOICE, index, split="test").episode.puzzle.target for index in range(2)]
    for shift, name in enumerate(("p001", "p002")):
        ask = asker(server, name)
        states = [play_until(ask, "scored")]
        for target in targets:
            states.append(go_on(ask, states[-1], {"choice": (target + shift) % 8 + 1}))
            states.append(go_on(ask, states[-1]))
        seen.append([state | {"turn": None, "puzzle": None} for state in states])
    assert (seen[0], seen[0][-1]["part"]) == (seen[1], "closing")
    assert [row.right for row in progress(server.study.file)] == [2, 0]


@pytest.mark.parametrize("stored", [False, True])
def test_practice_has_feedback_and_is_neither_scored_nor_among_the_scored(tmp_path, serve_study, stored):
    if stored:
        export(CHOICE, tmp_path / "data.jsonl", size=5)
    path = write_study(tmp_path, practice=2, env_settings={"source": "data.jsonl"} if stored else {})
    ask, pictures = asker(serve_study(path)), {"practice": [], "scored": []}
    state = ask("state", None)
    while state["part"] != "closing":
        if "form" in state and "over" not in state:
            pictures[state["part"]].append(state["images"][state["picture"]])
        assert ("verdict" in state) == (state["part"] == "practice" and "over" in state)
        state = go_on(ask, state)
    assert (len(set(pictures["practice"])), len({*pictures["practice"], *pictures["scored"]})) == (2, 5)
    assert sorted(line["index"] for line in lines(tmp_path / "runs/people/p001")) == [0, 1, 2]
    assert len(list(tmp_path.rglob("run.json"))) == 1
    if stored:
        with pytest.raises(UserError, match="too many"):
            Study(StudyFile(write_study(tmp_path, practice=3, env_settings={"source": "data.jsonl"})))


def test_a_puzzles_time_runs_from_its_first_showing_through_reloads_and_restarts(tmp_path, serve_study, monkeypatch):
    class Clock:
        now = 1000.0
        time = classmethod(lambda cls: cls.now)

    monkeypatch.setattr(interactive, "time", Clock)
    path = write_study(tmp_path, practice=0)
    ask = asker(serve_study(path))
    state = play_until(ask, "scored")
    for seconds, action in [(5, {"name": "canny", "arguments": {}}), (7, None)]:
        Clock.now += seconds
        ask = asker(serve_study(path))
        assert ask("state", None) == state
        state = go_on(ask, state, action)
    Clock.now += 600  # A break between two puzzles.
    state = go_on(ask, state)
    Clock.now += 3
    go_on(asker(serve_study(path)), state)
    assert [line["seconds"] for line in lines(tmp_path / "runs/people/p001")] == [12, 3]


def test_an_answer_that_a_kill_kept_from_its_run_is_saved_at_the_next_start(tmp_path, serve_study, monkeypatch):
    path = write_study(tmp_path, practice=0)
    ask = asker(serve_study(path))
    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "add", lambda *_: None)
        go_on(ask, play_until(ask, "scored"))
    assert next(progress(StudyFile(path))).answered == 0
    serve_study(path)
    assert next(progress(StudyFile(path))).answered == 1


def test_those_whose_files_were_closed_go_on_where_they_were(tmp_path, serve_study, monkeypatch):
    monkeypatch.setattr(studies, "MOST_OPEN", 1)
    server = serve_study(write_study(tmp_path, practice=0))
    first, second = asker(server), asker(server, "p002")
    state = go_on(first, play_until(first, "scored"), {"name": "canny", "arguments": {}})
    play_until(second, "scored")
    assert first("state", None) == state


def test_links_last_and_more_are_added_while_the_study_is_served(tmp_path, serve_study):
    questions = [
        {"name": "age", "text": "Age?", "choices": [18, "adult"], "required": True},
        {"name": "a", "text": "?"},
    ]
    path = write_study(tmp_path, questions=questions)
    server, before = serve_study(path), command("play", path, "--links").splitlines()
    write_study(tmp_path, questions=questions, participants=3, address="https://lab.example/puzzles")
    after = command("play", path, "--links").splitlines()
    assert [row.partition("#")[2] for row in after[:3]] == [row.partition("#")[2] for row in before]
    assert (before[1][:-32], after[3][:-32]) == ("p001,http://127.0.0.1:8400/#", "p003,https://lab.example/puzzles/#")
    ask, secret = asker(server, "p003"), after[3][-32:]
    play_until(ask, "questions")
    for answers in ({}, {"age": "17"}, {"age": "18", "a": "x" * 1001}, []):
        assert request(server.url, secret, "pass", {"page": "questions", "answers": answers})[0] == 400
    ask("pass", {"page": "questions", "answers": {"age": "adult", "unasked": "Ada"}})
    assert server.study.file.enrolment("p003")["answers"] == {"age": "adult", "a": None}
    go_on(ask, play_until(ask, "scored"))
    *_, row, _, tally = command("play", path, "--progress").splitlines()
    assert (row.split()[:5], row.split()[-1]) == (["p003", "playing", "1", "of", "3"], "adult")
    assert tally == "0 finished, 1 under way, 2 not begun."
    assert b"adult" not in b"".join(contents(tmp_path / "runs").values())


@pytest.mark.parametrize("change", [{"episodes": 4}, {"feedback": True}, {"env_settings": SMALL}, {"practice": 2}])
def test_the_design_is_fixed_once_somebody_has_consented(tmp_path, change):
    with Study(StudyFile(write_study(tmp_path, **change))):
        pass
    with Study(StudyFile(write_study(tmp_path))) as study:
        with pytest.raises(UserError, match="another process"):
            Study(study.file)
        with study.participant(study.file.secrets()["p001"]) as participant:
            participant.respond("pass", {"page": "consent"}, "")
    with pytest.raises(UserError, match="other settings"):
        Study(StudyFile(write_study(tmp_path, **change)))


def test_runs_whose_links_are_lost_are_not_handed_to_others(tmp_path, serve_study):
    path = write_study(tmp_path)
    play_until(asker(serve_study(path)), "practice")
    (tmp_path / "people.private").rename(tmp_path / "elsewhere")
    with pytest.raises(UserError, match="has no consent"):
        StudyFile(path).make_secrets()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"consent": " "}, "consent"),
        ({"participant": 3}, "unknown setting 'participant'"),
        ({"out": "."}, "links would be shared"),
        ({"address": "lab.example"}, "address"),
        ({"questions": [{"name": "a", "text": "?"}] * 2}, "same name"),
    ],
)
def test_a_wrong_file_is_one_line_that_names_the_cause(tmp_path, options, message):
    with pytest.raises(UserError, match=f"people.yaml: .*{message}"):
        StudyFile(write_study(tmp_path, **options))


def test_no_practice_puzzle_shows_the_rule_of_a_scored_one(tmp_path):
    (tmp_path / "tasks").mkdir()
    for color in (1, 2, 3):
        pairs = [{"input": [[0] * width], "output": [[color] * width]} for width in (1, 2, 3, 4)]
        (tmp_path / f"tasks/{color}.json").write_text(json.dumps({"train": pairs[:1], "test": pairs[1:]}))
    options = {"env": "Arc-v0", "env_settings": {"source": "tasks"}, "practice": 3}
    file = StudyFile(write_study(tmp_path, episodes=2, **options))
    with Study(file) as study, study.participant(file.secrets()["p001"]) as participant:
        state, tasks = participant.respond("state", None, ""), {"practice": set(), "scored": set()}
        while state["part"] != "closing":
            if state["part"] in tasks:
                tasks[state["part"]].add(participant._view(state["part"]).episodes.session.episode.puzzle.task)
            state = go_on(lambda route, body: participant.respond(route, body, ""), state, {"grid": [[0]]})
    assert tasks == {"practice": {"2.json"}, "scored": {"1.json", "3.json"}}
    with pytest.raises(UserError, match=r"too many.*share no task"):
        Study(StudyFile(write_study(tmp_path, episodes=6, **options)))


def test_a_prompts_file_is_found_beside_the_studys(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/prompt.txt").write_text("The study's own.")
    (tmp_path / "prompt.txt").write_text("Another project's.")
    monkeypatch.chdir(tmp_path)
    file = StudyFile(write_study(tmp_path / "study", env_settings={"prompt": "@prompt.txt"}))
    assert file.env_settings == {"prompt": "The study's own."}


def test_texts_are_shown_as_they_are_typed(tmp_path):
    path = write_study(tmp_path)
    questions = "questions:\n  - {name: 1, text: Which, required: yes, choices: [9:00, 007, 1.50, 3, no, None]}\n"
    path.write_text(f"{path.read_text()}completion: 0123\n{questions}", encoding="utf-16")
    options = StudyFile(path).options
    assert options.questions[0].choices == ("9:00", "007", "1.50", "3", "no", "None")
    assert (options.completion, options.questions[0].required) == ("0123", True)
