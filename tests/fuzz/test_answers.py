"""The answers of the seven families with ten levels, Zendo's scenes, and every shared kind of answer."""

import json
import random

import pytest
from fuzzing import FORMS, SPECIAL, Tally, garbled, nudged, restructured, retyped, tries
from plain_answers import CELLS, PLAIN, check_pay, check_text, fuzzed_reply, piece_of, random_pieces, without_pictures
from plain_zendo import plainly

import avr_gym
from avr_gym import Session
from avr_gym.core.limits import MAX_ACTION_CHARS


def sessions_of(env_id, levels, **settings):
    """Each with its puzzle as a dict, and its right answer."""
    sessions = [Session(avr_gym.make(env_id, difficulty=level, **settings), level) for level in levels]
    return [(one, one.episode.puzzle.to_dict(), one.env.task.solution(one.episode.puzzle)) for one in sessions]


@pytest.mark.parametrize("env_id", PLAIN)
def test_fuzzed_answers_never_raise_echo_or_earn_unfairly(env_id):
    rng, tally = random.Random(env_id), Tally()
    drawn, quick = sessions_of(env_id, [1]), sessions_of(env_id, range(4), **without_pictures(env_id))
    for session, _, _ in quick:
        # Drawing a wrong answer takes most of a step, so only some are drawn.
        session.env.task.picture_metrics = lambda *_: {"iou": 0.0}
    for _ in range(tries(0.06)):
        first, puzzle, right = rng.choice(drawn if rng.random() < 0.02 else quick)
        session, (reply, meant) = first.restarted(), fuzzed_reply(rng, env_id, right)
        try:
            step = session.reply(reply)
            check_text(step.text)
            read = step.arguments if step.status == "answer" else None
            tally[check_pay(env_id, puzzle, meant, read, session.episode.correct, session.reward)] += 1
        except Exception as error:
            error.add_note(ascii(reply))
            raise
    tally.report(f"answers of {env_id}")
    assert min(tally[outcome] for outcome in ("right", "wrong", "no answer")) > tally.total() / 20


def test_fuzzed_scenes_get_the_label_of_the_scene_that_was_sent():
    rng, tally = random.Random(0), Tally()
    drawn, quick = sessions_of("Zendo-v0", [1]), sessions_of("Zendo-v0", [0, 2, 4, 7], view="text")
    slips = ["a1", "d4 small red circle", "b2 small large red circle", SPECIAL]
    for _ in range(tries(0.07)):
        first, puzzle, _ = rng.choice(drawn if rng.random() < 0.01 else quick)
        session, sent = first.restarted(), random_pieces(rng, rng.choice([*range(len(CELLS)), 1, 2, 3, 4]))
        sent += [rng.choice([*slips, *sent])] if rng.random() < 0.15 else []
        scene = rng.choice([sent, [text.upper() for text in sent], [", ".join(text.split()[::-1]) for text in sent]])
        if rng.random() < 0.2 and len({text[:2] for text in sent}) == len(sent):
            scene = {text[:2]: text[2:] for text in sent}
        reply = json.dumps({"name": "test", "arguments": {"scene": scene}})
        if rng.random() < 0.4:
            broken = json.dumps({"name": "test", "arguments": restructured(rng, {"scene": scene})})
            reply, sent = rng.choice([broken, garbled(rng, reply)]), None
        step = session.reply(reply)
        check_text(step.text)
        assert (session.reward, session.done) == (0, False), reply
        tally[step.status] += 1
        if step.status != "tool":
            assert " the rule." not in step.text, reply
            continue
        assert sent is None or sorted(step.arguments["scene"]) == sorted(sent), reply
        pieces = [piece_of(text) for text in {*step.arguments["scene"], *session.episode.puzzle.dealt(0).to_json()}]
        cells = {(piece["x"], piece["y"]) for piece in pieces}
        assert puzzle["level"]["fewest"] <= len(cells) == len(pieces) <= puzzle["level"]["most"], reply
        assert ("It follows the rule." in step.text) == plainly(puzzle["answer"]["rule"], pieces), reply
    tally.report("scenes of Zendo-v0")
    assert tally["tool"] > tally.total() / 5


def test_fuzzed_values_of_every_kind_are_read_as_they_were_sent():
    rng, tally, first = random.Random(0), Tally(), Session("kinds_task:SurveyTask")
    right = first.env.task.solution(first.episode.puzzle)
    for _ in range(tries(0.05)):
        session, meant = (
            first.restarted(),
            nudged(rng, right, [["dark_red", "red", "Round"]]) if rng.random() < 0.5 else right,
        )
        in_words = {
            "half": f"Option {meant['half']}",
            "number": f"**{meant['number']}**",
            "where": str(meant["where"]),
            "tags": meant["tags"][0].upper(),
            "sides": "".join(str(int(side)) for side in meant["sides"]),
            "steps": "{}, {}".format(*meant["steps"]),
            "values": "size: {Size}; type: {Type}".format(**meant["values"]),
        }
        sent = retyped(rng, meant) | dict(rng.sample(list(in_words.items()), 2))
        reply = rng.choice(FORMS) % json.dumps(sent)
        if rng.random() < 0.6:
            reply, meant = rng.choice([json.dumps(restructured(rng, sent)), garbled(rng, reply)]), None
        step = session.reply(reply)
        check_text(step.text)
        read = step.arguments | {"remark": ""} if step.status == "answer" else None
        assert None in (meant, read) or read == meant | {"remark": ""}, reply
        assert not session.reward or read == right | {"remark": ""}, reply
        tally["no answer" if read is None else "right" if session.reward else "wrong"] += 1
    tally.report("answers of every kind")
    assert min(tally["right"], tally["wrong"]) > tally.total() / 10


@pytest.mark.parametrize(
    ("env_id", "answer"),
    [("LongMatrix-v0", {"values": {"A": 1, SPECIAL: "x"}}), ("LogicMatrix-v0", {"dots": ["a1", SPECIAL]})],
)
def test_a_bad_name_is_not_quoted_to_the_model(env_id, answer):
    step = Session(env_id, view="text").reply(answer)
    assert step.status == "invalid"
    assert "image_pad" not in step.text


@pytest.mark.parametrize(
    "form",
    [
        '{"name": "test", "arguments": {"scene": [%s1]}}',
        "I try test(scene=[%s1])",
        "<tool_call><function=test><parameter=scene>[%s1]</parameter></function></tool_call>",
    ],
)
def test_an_action_past_the_limit_is_not_checked_item_by_item(form):
    step = Session("Zendo-v0", view="text").reply(form % ("1,".ljust(100) * (MAX_ACTION_CHARS // 100)))
    assert "longer than the limit of 300,000 characters" in step.text


def test_the_largest_grid_is_within_the_limit_however_it_is_indented():
    call = {"name": "reflect", "arguments": {"draft": {"grid": [[1] * 100] * 100}}}
    assert Session("Arc-v0", view="text").reply(json.dumps(call, indent=4)).status == "tool"
